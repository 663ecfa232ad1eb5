"""How wrong the map is: folds, scores, importance and the verdict."""
