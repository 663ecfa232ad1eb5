"""Made-up landscapes, species and surveys, whose truth is known."""
