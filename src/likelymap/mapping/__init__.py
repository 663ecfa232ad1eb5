"""Work over whole rasters, one window at a time."""
