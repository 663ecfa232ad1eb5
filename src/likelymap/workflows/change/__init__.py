"""likelymap change fit, simulate and compare"""
