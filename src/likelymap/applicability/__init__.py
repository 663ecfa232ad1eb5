"""Where a model applies: how unlike its training rows each place is."""
