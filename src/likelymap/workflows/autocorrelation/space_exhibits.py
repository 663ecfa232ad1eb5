"""The statistics of values at places, whether those are records or sampled cells."""

from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd

from likelymap.autocorrelation.correlograms import correlogram
from likelymap.autocorrelation.effective_sizes import dutilleul, effective_size
from likelymap.autocorrelation.indices import geary, local_moran, moran
from likelymap.autocorrelation.neighbours import distance_weights, nearest_weights
from likelymap.autocorrelation.variograms import fit_variogram, variogram
from likelymap.data.earth import Earth
from likelymap.data.grid import Grid
from likelymap.errors import InputError
from likelymap.exhibits import Chart, Exhibit
from likelymap.notes import Note
from likelymap.report.atlas import Atlas, Dots, backdrop, frame_around
from likelymap.report.wording import number
from likelymap.spelling import spelled
from likelymap.validation.verdict import FEWEST_DRAWS, SIGNIFICANT_P
from likelymap.workflows.autocorrelation.study import (
    Findings,
    StudyOptions,
    add_correlation,
    p_text,
)

CLUSTER_COLOURS = {
    "none": "#c8c8c4",
    "high among high": "#d55e00",
    "low among low": "#0072b2",
    "high among low": "#f0e442",
    "low among high": "#56b4e9",
}


@dataclass(frozen=True)
class SpaceOptions(StudyOptions):
    neighbours: int = 8
    distance: float | None = None
    permutations: int = 999
    bands: int = 15
    cutoff: float | None = None
    model: str | None = None
    sample: int = 10_000

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.distance is not None:
            self.refuse(
                ["neighbours"], f"of no use beside {spelled('distance')}, which chooses them"
            )
        if self.permutations and self.permutations < FEWEST_DRAWS:
            raise InputError(
                f"{spelled('permutations')} must be 0, or at least {FEWEST_DRAWS}: fewer could "
                "never give a significant p."
            )
        lengths = [length for length in (self.distance, self.cutoff) if length is not None]
        if self.sample < 30 or not all(length > 0 for length in lengths):
            raise InputError(
                f"{spelled('sample')} must be at least 30, and {spelled('distance')} and "
                f"{spelled('cutoff')} above 0."
            )


@dataclass(frozen=True)
class RasterOptions(SpaceOptions):
    kind: str = "field"


@dataclass(frozen=True)
class Locations:
    table: pd.DataFrame  # x and y, after anything that identifies each place
    grid: Grid  # to draw them on
    earth: Earth | None  # None on a plane with unknown units
    noun: str

    @property
    def positions(self) -> np.ndarray:
        flat = self.table[["x", "y"]].to_numpy()
        return self.earth.positions(*flat.T) if self.earth else flat

    def unit_for(self, distance: float) -> tuple[str, float]:
        """A unit that suits this distance, and its size."""
        if self.earth is None or (self.earth.is_flat and self.grid.crs is None):
            return "map units", 1
        return ("km", 1000) if distance >= 10_000 else ("m", 1)


def add_space(
    findings: Findings, places: Locations, values: pd.DataFrame, options: SpaceOptions
) -> None:
    """``values`` has a row for each place, and the variable, then any second one, as columns."""
    are_alike = _add_indices(findings, places, values.iloc[:, 0], options)
    if len(values) > options.sample:
        random = np.random.default_rng(options.seed)
        chosen = random.choice(len(values), options.sample, replace=False)
        places = replace(places, table=places.table.iloc[chosen])
        values = values.iloc[chosen]
        text = (
            f"The correlogram, the variogram and the effective sizes are of {options.sample:,} "
            f"points chosen at random. Raise {spelled('sample')} to use more."
        )
        findings.notes.append(Note("sampled-points", text))
    sentence = _add_bands(findings, places, values.iloc[:, 0], options)
    if are_alike:
        findings.sentences.append(sentence)
    else:
        text = "The variogram's range and the effective size may be due to chance."
        findings.notes.append(Note("range-by-chance", text))
    if values.shape[1] > 1:
        test = dutilleul(places.positions, values.iloc[:, 0], values.iloc[:, 1], places.earth)
        add_correlation(findings, values, test)


def _add_indices(
    findings: Findings, places: Locations, values: pd.Series, options: SpaceOptions
) -> bool:
    """Returns whether neighbours are more alike than by chance."""
    if options.distance is None:
        weights = nearest_weights(places.positions, options.neighbours)
        among = f"the {options.neighbours} nearest {places.noun}"
    else:
        weights = distance_weights(places.positions, options.distance, places.earth)
        unit, size = places.unit_for(options.distance)
        among = f"{places.noun} within {number(options.distance / size)} {unit}"
        if alone := np.count_nonzero(weights.sum(axis=1) == 0):
            text = f"{alone:,} {places.noun} have no neighbour within {spelled('distance')}."
            findings.notes.append(Note("no-neighbours", text))
    permutations = options.permutations
    tests = [index(values, weights, permutations, options.seed) for index in (moran, geary)]
    local = local_moran(values, weights)
    clusters = local["cluster"].value_counts()
    findings.summary |= {
        "variable": str(values.name),
        "count": len(values),
        "neighbours": among,
        "moran": asdict(tests[0]),
        "geary": asdict(tests[1]),
        "clusters": clusters.to_dict(),
    }
    rows = [
        (name, test.statistic, test.expectation, test.z, test.p_permutation or test.p)
        for name, test in zip(("Moran's I", "Geary's C"), tests, strict=True)
    ]
    shown = pd.DataFrame(rows, columns=["index", "value", "by chance", "z", "p"])
    p = shown["p"][0]
    verdict = "are alike" if p <= SIGNIFICANT_P else "are no more alike than by chance"
    findings.sentences.append(
        f"Nearby values of {values.name} {verdict}: Moran's I is {tests[0].statistic:z.2f} among "
        f"{among} ({p_text(p)})."
    )
    source = f"{permutations:,} permutations" if permutations else "z"
    table = pd.concat([places.table.assign(value=values.to_numpy()), local], axis=1)
    findings.exhibits += [
        Exhibit(
            "Are neighbours alike?",
            f"If so, I is above 0 and C below 1. Neighbours are {among}, and p is from {source}.",
            shown,
        ),
        Exhibit(
            "Local clusters",
            f"The {places.noun} whose local Moran's I stands out, at a false discovery rate of 5%.",
            clusters.reset_index(name=places.noun),
            {"local_moran": table},
        ),
    ]
    caption = "Clusters of high and of low values, and outliers among them, by local Moran's I."
    points = table.assign(x=places.grid.wrap(table["x"].to_numpy()), kind=table["cluster"])
    dots = Dots("Local clusters", points, CLUSTER_COLOURS, is_shown=not findings.atlas)
    ground = findings.atlas or Atlas(
        frame_around(points, places.grid.crs), [backdrop("Local clusters", caption)]
    )
    findings.atlas = replace(ground, dots=[dots])
    return p <= SIGNIFICANT_P


def _add_bands(
    findings: Findings, places: Locations, values: pd.Series, options: SpaceOptions
) -> str:
    """Returns a sentence on the range."""
    positions, earth = places.positions, places.earth
    morans = correlogram(
        positions, values, earth, options.bands, seed=options.seed, cutoff=options.cutoff
    )
    table = variogram(positions, values, earth, bands=options.bands, cutoff=options.cutoff)
    model = fit_variogram(table, options.model)
    worth = effective_size(positions, model, earth)
    unit, size = places.unit_for(model.reach)
    derived = {"practical_range": model.practical_range, "has_sill": model.has_sill}
    findings.summary["distance_unit"] = places.unit_for(0)[0]
    findings.summary["variogram"] = asdict(model) | derived
    findings.summary["effective_size"] = worth if model.has_sill else None
    if not model.has_sill:
        sentence = f"Differences are still growing at {number(model.reach / size)} {unit}."
        text = (
            "The variogram has no sill, so its range is an extrapolation and no effective size is "
            f"given. Remove any trend from the values, or try a longer {spelled('cutoff')}."
        )
        findings.notes.append(Note("no-sill", text))
    elif model.partial_sill:
        sentence = (
            f"The variogram levels off at {number(model.practical_range / size)} {unit}. For a "
            f"mean, {len(values):,} {places.noun} are worth about {worth:,.0f} independent ones."
        )
    else:
        sentence = "The variogram is flat: any likeness ends within its first band."
    table["model"] = model(table["distance"])
    axis = f"Distance ({unit})"
    distances = table["distance"].to_numpy() / size
    envelope = {"moran": "Moran's I", "high": "most by chance", "low": "least by chance"}
    fitted = {
        "model": [model.model],
        "nugget": model.nugget,
        "sill": model.sill if model.has_sill else "not reached",
        f"range ({unit})": model.practical_range / size if model.has_sill else "not reached",
    }
    findings.exhibits += [
        Exhibit(
            "Correlogram",
            "Moran's I for pairs at each distance. Shuffled values stay between the two other "
            "lines 95% of the time.",
            files={"correlogram": morans},
            chart=Chart(morans[list(envelope)].rename(columns=envelope).set_axis(distances), axis),
        ),
        Exhibit(
            "Variogram",
            "Half the mean squared difference of pairs at each distance. Beyond the range, values "
            "are about independent, so it is a first guess for the size of blocks and buffers.",
            pd.DataFrame(fitted),
            {"variogram": table},
            Chart(table[["semivariance", "model"]].set_axis(distances), axis),
        ),
    ]
    return sentence
