"""From field records and raster layers to a map that can be defended.

>>> import likelymap as lm
>>> layers = lm.open_layers("layers/")  # doctest: +SKIP
>>> model = lm.fit("sites.csv", layers, response="zinc")  # doctest: +SKIP
>>> model.map(layers, "results/")  # doctest: +SKIP
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from likelymap.version import __version__ as __version__

if TYPE_CHECKING:
    from likelymap import autocorrelation as autocorrelation
    from likelymap.applicability.error_profile import ErrorProfile as ErrorProfile
    from likelymap.applicability.estimator import Applicability as Applicability
    from likelymap.change.model import load_change as load_change
    from likelymap.data.layers import Layers as Layers
    from likelymap.data.layers import open_layers as open_layers
    from likelymap.data.records import Records as Records
    from likelymap.data.records import read_records as read_records
    from likelymap.errors import InputError as InputError
    from likelymap.folds.splitter import SpatialFolds as SpatialFolds
    from likelymap.methods.belief.dempster_shafer import DempsterShafer as DempsterShafer
    from likelymap.methods.belief.rules import combine_masses as combine_masses
    from likelymap.methods.bioclim import Bioclim as Bioclim
    from likelymap.methods.boosting import Boosting as Boosting
    from likelymap.methods.context import Context as Context
    from likelymap.methods.ensemble import PresenceEnsemble as PresenceEnsemble
    from likelymap.methods.forest import Forest as Forest
    from likelymap.methods.garp.garp import Garp as Garp
    from likelymap.methods.maxent.maxent import Maxent as Maxent
    from likelymap.methods.weights.weights_of_evidence import WeightsOfEvidence as WeightsOfEvidence
    from likelymap.model.fit import fit as fit
    from likelymap.model.model import Model as Model
    from likelymap.model.model import load as load
    from likelymap.workflows.aoa.area import map_applicability as map_applicability
    from likelymap.workflows.autocorrelation.space import describe_points as describe_points
    from likelymap.workflows.autocorrelation.space import describe_raster as describe_raster
    from likelymap.workflows.autocorrelation.time import describe_series as describe_series
    from likelymap.workflows.batch import run_each as run_each
    from likelymap.workflows.change.compare import compare_change as compare_change
    from likelymap.workflows.change.fit import fit_change as fit_change
    from likelymap.workflows.change.simulate import simulate_change as simulate_change
    from likelymap.workflows.combine.combination import combine as combine
    from likelymap.workflows.folds import write_folds as write_folds
    from likelymap.workflows.inspect.inspection import inspect as inspect
    from likelymap.workflows.run import predict as predict
    from likelymap.workflows.run import run as run
    from likelymap.workflows.simulate import simulate as simulate

# Names are imported on first use, so that the command line starts at once.
_HOMES = {
    "Applicability": "applicability.estimator",
    "Bioclim": "methods.bioclim",
    "Boosting": "methods.boosting",
    "Context": "methods.context",
    "DempsterShafer": "methods.belief.dempster_shafer",
    "ErrorProfile": "applicability.error_profile",
    "Forest": "methods.forest",
    "Garp": "methods.garp.garp",
    "InputError": "errors",
    "Layers": "data.layers",
    "Maxent": "methods.maxent.maxent",
    "Model": "model.model",
    "PresenceEnsemble": "methods.ensemble",
    "Records": "data.records",
    "SpatialFolds": "folds.splitter",
    "WeightsOfEvidence": "methods.weights.weights_of_evidence",
    "combine": "workflows.combine.combination",
    "combine_masses": "methods.belief.rules",
    "compare_change": "workflows.change.compare",
    "describe_points": "workflows.autocorrelation.space",
    "describe_raster": "workflows.autocorrelation.space",
    "describe_series": "workflows.autocorrelation.time",
    "fit": "model.fit",
    "fit_change": "workflows.change.fit",
    "inspect": "workflows.inspect.inspection",
    "load": "model.model",
    "load_change": "change.model",
    "map_applicability": "workflows.aoa.area",
    "open_layers": "data.layers",
    "predict": "workflows.run",
    "read_records": "data.records",
    "run": "workflows.run",
    "run_each": "workflows.batch",
    "simulate": "workflows.simulate",
    "simulate_change": "workflows.change.simulate",
    "write_folds": "workflows.folds",
}
__all__ = [*_HOMES, "autocorrelation"]


def __getattr__(name: str) -> Any:
    if name == "autocorrelation":
        return import_module("likelymap.autocorrelation")
    if name not in _HOMES:
        raise AttributeError(f"module 'likelymap' has no attribute '{name}'")
    return getattr(import_module(f"likelymap.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
