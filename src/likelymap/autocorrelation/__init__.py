"""Autocorrelation in series and in space."""
