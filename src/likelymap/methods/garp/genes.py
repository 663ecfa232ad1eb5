"""How a rule is written down during the search.

A rule is a row of whole numbers and a row of coefficients. The first holds its kind, its
conclusion, and a pair for each layer: the first and last bin of a range, or 0 and a bit set of
classes, or UNUSED. The second holds a logit's intercept and cut, and a linear and a squared term
for each layer.
"""

ATOMIC, RANGE, NEGATED, LOGIT = range(4)
KINDS = ("atomic", "range", "negated", "logit")

KIND, CONCLUSION = 0, 1
INTERCEPT, CUT = 0, 1
HEAD = 2
UNUSED = -1

# A set of classes is the bits of a signed 64-bit number.
MOST_CLASS_BINS = 62
