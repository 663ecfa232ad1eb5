"""The one door: files become Layers and Records here, and formats go no further."""
