"""Autocorrelation in series and in space: statistics, random series and null models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from likelymap.autocorrelation.correlograms import correlogram as correlogram
    from likelymap.autocorrelation.effective_sizes import dutilleul as dutilleul
    from likelymap.autocorrelation.effective_sizes import effective_size as effective_size
    from likelymap.autocorrelation.experiment import noise_experiment as noise_experiment
    from likelymap.autocorrelation.indices import geary as geary
    from likelymap.autocorrelation.indices import local_moran as local_moran
    from likelymap.autocorrelation.indices import moran as moran
    from likelymap.autocorrelation.indices import residual_moran as residual_moran
    from likelymap.autocorrelation.long_memory import farima as farima
    from likelymap.autocorrelation.long_memory import fit_long_memory as fit_long_memory
    from likelymap.autocorrelation.long_memory import periodogram_d as periodogram_d
    from likelymap.autocorrelation.matched_series import fractional_noise as fractional_noise
    from likelymap.autocorrelation.matched_series import simulate_series as simulate_series
    from likelymap.autocorrelation.neighbours import distance_weights as distance_weights
    from likelymap.autocorrelation.neighbours import nearest_weights as nearest_weights
    from likelymap.autocorrelation.places import earth_under as earth_under
    from likelymap.autocorrelation.series import acf as acf
    from likelymap.autocorrelation.series import fit_ar as fit_ar
    from likelymap.autocorrelation.series import pacf as pacf
    from likelymap.autocorrelation.series import running_mean as running_mean
    from likelymap.autocorrelation.shifts import shift_points as shift_points
    from likelymap.autocorrelation.skill import skill_scores as skill_scores
    from likelymap.autocorrelation.surrogates import field_at as field_at
    from likelymap.autocorrelation.surrogates import field_surrogate as field_surrogate
    from likelymap.autocorrelation.surrogates import point_surrogates as point_surrogates
    from likelymap.autocorrelation.surrogates import spectral_surrogate as spectral_surrogate
    from likelymap.autocorrelation.variograms import VariogramModel as VariogramModel
    from likelymap.autocorrelation.variograms import fit_variogram as fit_variogram
    from likelymap.autocorrelation.variograms import variogram as variogram
    from likelymap.simulation.fields import gaussian_field as gaussian_field

# Names are imported on first use, so that a run that needs a variogram loads no scipy.signal.
_MODULES = {
    ".correlograms": ["correlogram"],
    ".effective_sizes": ["dutilleul", "effective_size"],
    ".experiment": ["noise_experiment"],
    ".indices": ["geary", "local_moran", "moran", "residual_moran"],
    ".long_memory": ["farima", "fit_long_memory", "periodogram_d"],
    ".matched_series": ["fractional_noise", "simulate_series"],
    ".neighbours": ["distance_weights", "nearest_weights"],
    ".places": ["earth_under"],
    ".series": ["acf", "fit_ar", "pacf", "running_mean"],
    ".shifts": ["shift_points"],
    ".skill": ["skill_scores"],
    ".surrogates": ["field_at", "field_surrogate", "point_surrogates", "spectral_surrogate"],
    ".variograms": ["VariogramModel", "fit_variogram", "variogram"],
    "likelymap.simulation.fields": ["gaussian_field"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
