"""How wrong the map is: scores, importance, the null and the verdict."""
