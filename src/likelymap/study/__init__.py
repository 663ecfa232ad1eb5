"""The main job: fit, validate, map, save and load."""
