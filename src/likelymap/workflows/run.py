"""The two whole jobs: from records to a results folder, and from a model to one."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import rasterio

from likelymap.data.earth import Earth
from likelymap.data.layers import Layers, open_layers
from likelymap.data.names import split_names
from likelymap.errors import InputError
from likelymap.mapping.staging import SUMMARY, Destination
from likelymap.mapping.workers import Progress, Workers
from likelymap.model.fit import fit
from likelymap.model.model import Model, load
from likelymap.model.outputs import BASELINE, MODEL_TAG
from likelymap.results.provenance import file_of, how_to_repeat, recipe_of
from likelymap.workflows.model_results import RUN_FILES, write_results


def run(
    records: Any,
    layers: Any,
    folder: str | Path,
    response: str | None = None,
    *,
    outputs: Iterable[str] | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Model:
    """Fit, validate and map, and write the maps, the report, the tables and the model.

    ``options`` are those of :func:`fit`.
    """
    given = records, options.get("target_group"), options.get("effort")
    inputs = _paths(map(file_of, given))
    destination = Destination(folder, RUN_FILES, overwrite, inputs)
    model = fit(records, layers, response, **options)
    assert model.origin
    read, opened = model.origin.records, model.origin.layers
    workers = Workers(options.get("threads"), options.get("progress"), options.get("scheduler"))
    recipe = recipe_of(fit, options) | read.recipe | (opened.recipe if opened else {})
    recipe |= {"response": response, "outputs": split_names(outputs), "seed": model.summary["seed"]}
    for key in recipe.keys() & {"target_group", "effort"}:
        # A command has no way to filter a target group, and so could not repeat this run.
        is_filtered = getattr(recipe[key], "recipe", {}).get("where")
        recipe[key] = type(recipe[key]) if is_filtered else file_of(recipe[key])
    files = [*inputs, *(opened.files if opened else ()), *_paths([recipe.get("area")])]
    repeat = how_to_repeat("run", recipe, destination.folder, files, workers)
    return write_results(
        model.with_summary(repeat=repeat),
        opened and model.match(opened),
        destination,
        workers,
        outputs,
    )


def _paths(values: Iterable[Any]) -> list[Path]:
    return [value for value in values if isinstance(value, Path)]


def predict(
    model: Model | str | Path,
    layers: Any,
    folder: str | Path,
    *,
    baseline: str | Path | None = None,
    carry_over: Any = None,
    ignore_ranges: bool = False,
    outputs: Iterable[str] | None = None,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    scheduler: Any = None,
) -> Model:
    """Map a model onto new layers, and write the maps, the report and the summary.

    Parameters
    ----------
    baseline
        This model's earlier results, against which to measure gain, loss and stable range. By
        default they are those beside the model file, if they overlap the new layers.
    carry_over
        Layers from which to take any that are missing, such as soil and slope for a future climate.
    ignore_ranges
        Go on although a layer's values barely overlap those in training.
    """
    path = None if isinstance(model, Model) else Path(model)
    model = replace(model, origin=None) if isinstance(model, Model) else load(model)
    workers, layers = Workers(threads, progress, scheduler), model.match(layers, carry_over)
    if not ignore_ranges:
        model.check_units(layers, workers)
    if baseline is not None:
        layers = _with_baseline(model, layers, Path(baseline))
    elif path and outputs is None and path.parent.resolve() != Path(folder).resolve():
        with suppress(InputError):
            layers = _with_baseline(model, layers, path.parent)
    destination = Destination(folder, [SUMMARY], overwrite, [path] if path else [])
    recipe = {
        "model": path.absolute() if path else Model,
        **layers.recipe,
        "use": None,
        "categorical": None,
    }
    recipe |= {"baseline": baseline and file_of(baseline), "ignore_ranges": ignore_ranges or None}
    recipe |= {
        "carry_over": carry_over and open_layers(carry_over).recipe["layers"],
        "outputs": split_names(outputs),
    }
    repeat = how_to_repeat(
        "predict", recipe, destination.folder, [*([path] if path else []), *layers.files], workers
    )
    return write_results(model.with_summary(repeat=repeat), layers, destination, workers, outputs)


def _with_baseline(model: Model, layers: Layers, baseline: Path) -> Layers:
    if "binary" not in model.summary:
        raise InputError("A baseline is for the range of presences. Leave it out for this model.")
    path = baseline / "prediction.tif" if baseline.is_dir() else baseline
    earlier = open_layers(path).layers[0]
    with rasterio.open(path) as dataset:
        if dataset.tags().get(MODEL_TAG) != model.maps.fingerprint:
            raise InputError(
                f"{path} is not this model's prediction. Name the folder of one that is."
            )
    if not earlier.grid.matches(layers.grid):
        # Interpolated scores would cross the threshold in other places than they did.
        is_coarser = 2 * Earth(earlier.grid).largest_cell > layers.earth.largest_cell
        note = "The earlier prediction is on another grid, which can itself look like change."
        earlier = replace(earlier, has_few_values=is_coarser, notes=(note,))
    return layers.beside(replace(earlier, name=BASELINE))
