"""From field records and raster layers to a map that can be defended.

>>> import likelymap as lm
>>> layers = lm.open_layers("layers/")  # doctest: +SKIP
>>> model = lm.fit("sites.csv", layers, response="zinc")  # doctest: +SKIP
>>> model.map(layers, "results/")  # doctest: +SKIP
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from likelymap import autocorrelation as autocorrelation
    from likelymap.applicability.error_profile import ErrorProfile as ErrorProfile
    from likelymap.applicability.estimator import Applicability as Applicability
    from likelymap.change.comparison import compare_change as compare_change
    from likelymap.change.fitting import fit_change as fit_change
    from likelymap.change.model import load_change as load_change
    from likelymap.change.simulating import simulate_change as simulate_change
    from likelymap.data.layers import Layers as Layers
    from likelymap.data.layers import open_layers as open_layers
    from likelymap.data.records import Records as Records
    from likelymap.data.records import read_records as read_records
    from likelymap.errors import InputError as InputError
    from likelymap.methods.belief.estimator import DempsterShafer as DempsterShafer
    from likelymap.methods.belief.rules import combine_masses as combine_masses
    from likelymap.methods.bioclim import Bioclim as Bioclim
    from likelymap.methods.boosting import Boosting as Boosting
    from likelymap.methods.contract import Context as Context
    from likelymap.methods.ensemble import PresenceEnsemble as PresenceEnsemble
    from likelymap.methods.forest import Forest as Forest
    from likelymap.methods.garp.estimator import Garp as Garp
    from likelymap.methods.maxent.estimator import Maxent as Maxent
    from likelymap.methods.weights.estimator import WeightsOfEvidence as WeightsOfEvidence
    from likelymap.study.area_study import map_applicability as map_applicability
    from likelymap.study.batches import run_each as run_each
    from likelymap.study.combining import combine as combine
    from likelymap.study.fitting import fit as fit
    from likelymap.study.fold_study import write_folds as write_folds
    from likelymap.study.inspection import inspect as inspect
    from likelymap.study.model import Model as Model
    from likelymap.study.model import load as load
    from likelymap.study.running import predict as predict
    from likelymap.study.running import run as run
    from likelymap.study.series_study import describe_series as describe_series
    from likelymap.study.simulating import simulate as simulate
    from likelymap.study.space_study import describe_points as describe_points
    from likelymap.study.space_study import describe_raster as describe_raster
    from likelymap.validation.splitter import SpatialFolds as SpatialFolds

# Names are imported on first use, so that the command line starts at once.
_HOMES = {
    "Applicability": "applicability.estimator",
    "Bioclim": "methods.bioclim",
    "Boosting": "methods.boosting",
    "Context": "methods.contract",
    "DempsterShafer": "methods.belief.estimator",
    "ErrorProfile": "applicability.error_profile",
    "Forest": "methods.forest",
    "Garp": "methods.garp.estimator",
    "InputError": "errors",
    "Layers": "data.layers",
    "Maxent": "methods.maxent.estimator",
    "Model": "study.model",
    "PresenceEnsemble": "methods.ensemble",
    "Records": "data.records",
    "SpatialFolds": "validation.splitter",
    "WeightsOfEvidence": "methods.weights.estimator",
    "combine": "study.combining",
    "combine_masses": "methods.belief.rules",
    "compare_change": "change.comparison",
    "describe_points": "study.space_study",
    "describe_raster": "study.space_study",
    "describe_series": "study.series_study",
    "fit": "study.fitting",
    "fit_change": "change.fitting",
    "inspect": "study.inspection",
    "load": "study.model",
    "load_change": "change.model",
    "map_applicability": "study.area_study",
    "open_layers": "data.layers",
    "predict": "study.running",
    "read_records": "data.records",
    "run": "study.running",
    "run_each": "study.batches",
    "simulate": "study.simulating",
    "simulate_change": "change.simulating",
    "write_folds": "study.fold_study",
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
