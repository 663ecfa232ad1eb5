"""likelymap combine"""
