"""Results for people to read, drawn from plain data."""
