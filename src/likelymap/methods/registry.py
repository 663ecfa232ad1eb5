"""Methods by name. Importing this costs nothing."""

from collections import ChainMap
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from likelymap.methods.contract import Method

# Each is imported only when it is used. The names are part of the model file.
METHODS = {
    "forest": "forest.Forest",
    "boosting": "boosting.Boosting",
    "ensemble": "ensemble.PresenceEnsemble",
    "maxent": "maxent.maxent.Maxent",
    "bioclim": "bioclim.Bioclim",
    "garp": "garp.garp.Garp",
    "weights": "weights.weights_of_evidence.WeightsOfEvidence",
    "belief": "belief.dempster_shafer.DempsterShafer",
}
STORED = ChainMap(METHODS, {"foreign": "foreign.Foreign"})
PACKAGE = "likelymap.methods."


def method_class(name: str) -> type[Method]:
    module, _, kind = STORED[name].rpartition(".")
    return getattr(import_module(PACKAGE + module), kind)
