"""Land change: transitions, their allocation, and comparing maps."""
