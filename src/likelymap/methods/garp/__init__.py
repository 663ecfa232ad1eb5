"""GARP: ordered lists of if-then rules, found by a genetic search (Stockwell and Peters 1999)."""
