"""likelymap inspect"""
