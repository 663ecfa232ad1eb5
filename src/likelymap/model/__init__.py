"""A fitted model: its making, its file, its maps and its explanations."""
