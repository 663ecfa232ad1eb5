"""Maxent (Phillips et al. 2006), with the regularisation of Phillips and Dudík (2008)."""
