"""The two whole jobs: from records to a results folder, and from a model to one."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import rasterio

from likelymap.data.layers import Layers, open_layers
from likelymap.errors import InputError
from likelymap.mapping.engine import Progress, Workers
from likelymap.mapping.staging import check_free
from likelymap.study.fitting import fit
from likelymap.study.maps import BASELINE, MODEL_TAG
from likelymap.study.model import Model, load
from likelymap.study.results import RUN_FILES, write_results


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
    folder = Path(folder)
    given = (
        getattr(one, "file", one)
        for one in (records, options.get("target_group"), options.get("effort"))
    )
    inputs = [Path(one) for one in given if isinstance(one, str | Path)]
    check_free(folder, RUN_FILES, overwrite, inputs)
    model = fit(records, layers, response, **options)
    assert model.origin
    return write_results(
        model,
        model.origin.layers and model.match(model.origin.layers),
        folder,
        Workers(options.get("threads"), options.get("progress")),
        overwrite=overwrite,
        outputs=outputs,
        inputs=inputs,
    )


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
    workers, layers = Workers(threads, progress), model.match(layers, carry_over)
    if not ignore_ranges:
        model.check_units(layers, workers)
    if baseline is not None:
        layers = _with_baseline(model, layers, Path(baseline))
    elif path and outputs is None and path.parent.resolve() != Path(folder).resolve():
        with suppress(InputError):
            layers = _with_baseline(model, layers, path.parent)
    return write_results(
        model,
        layers,
        Path(folder),
        workers,
        overwrite=overwrite,
        outputs=outputs,
        inputs=[path] if path else [],
    )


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
    return layers.beside(replace(earlier, name=BASELINE))
