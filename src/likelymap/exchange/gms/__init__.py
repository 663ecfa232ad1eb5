"""The files and steps of the GARP Modelling System (GMS)."""
