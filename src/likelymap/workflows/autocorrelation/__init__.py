"""likelymap autocorrelation"""
