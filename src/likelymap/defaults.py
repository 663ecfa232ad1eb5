"""Defaults that the library and the command line share. Importing this costs nothing."""

SEED = 0
METHOD = "auto"
FOLD_SCHEME = "knndm"
FOLD_COUNT = 5
BACKGROUND = 10_000
THRESHOLD = "max-tss"
