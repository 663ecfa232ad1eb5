"""likelymap aoa"""
