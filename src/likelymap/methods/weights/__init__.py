"""Weights of evidence (Bonham-Carter 1994), for point events and for transitions alike."""
