"""Simulated studies of each task, whose true map scores are known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from affine import Affine
from scipy.special import expit
from sklearn import metrics

import likelymap as lm
from benchmarks.inputs import write_layer
from likelymap.simulation.fields import random_field

SIZE, LAYERS, RADIUS = 100, 5, 4
LON_LAT = {"crs": "EPSG:4326", "transform": Affine(0.4, 0, 0, 0, -0.4, 65)}
TASKS = ("quantity", "classes", "presence-absence", "presence-only")
RECORDS = 200
CLUSTERS = {"random": RECORDS, "40 clusters": 40, "30 clusters": 30, "10 clusters": 10}


@dataclass(frozen=True)
class Landscape:
    layers: lm.Layers
    land: np.ndarray  # the cells that have data
    fields: np.ndarray  # layers x land
    hidden: np.ndarray  # a smooth field that no layer shows

    def records(self, rows, **columns):
        x, y = self.layers.grid.centres(self.land[rows])
        return lm.read_records(pd.DataFrame({"x": x, "y": y, **columns}), crs=self.layers.grid.crs)

    def survey(self, clusters, random, liking=None, count=RECORDS):
        """Rows of the land. With a ``liking``, clusters and their members both follow it."""
        liking = np.ones(len(self.land)) if liking is None else liking
        down, across = np.divmod(self.land, SIZE)
        rows = centres = _draw(np.arange(len(self.land)), clusters, liking, random)
        for centre in centres:
            near = np.flatnonzero(np.hypot(down - down[centre], across - across[centre]) <= RADIUS)
            rows = np.append(rows, _draw(near, round(count / clusters) - 1, liking, random))
        return np.unique(rows)

    def cause(self, explained):
        """A field of variance 1, of which the layers explain that share."""
        first, second, third, fourth, _ = self.fields
        shown = first + np.sin(1.5 * second) + 0.4 * third * fourth
        parts = [(part - part.mean()) / part.std() for part in (shown, self.hidden)]
        return np.sqrt(explained) * parts[0] + np.sqrt(1 - explained) * parts[1]


def _draw(rows, count, liking, random):
    chances = liking[rows].astype(float)
    return random.choice(rows, min(count, len(rows)), replace=False, p=chances / chances.sum())


def landscape(folder, random, is_masked=False):
    fields = np.array([random_field((SIZE, SIZE), 12, random, 0.8) for _ in range(LAYERS + 1)])
    if is_masked:
        height = random_field((SIZE, SIZE), 15, random)
        fields[:, height < np.quantile(height, 0.45)] = np.nan
    for number, field in enumerate(fields[:-1]):
        write_layer(folder / f"layer{number}.tif", field, **(LON_LAT if is_masked else {}))
    land = np.flatnonzero(np.isfinite(fields[0]))
    on_land = fields.reshape(len(fields), -1)[:, land]
    return Landscape(lm.open_layers(folder), land, on_land[:-1], on_land[-1])


@dataclass(frozen=True)
class Study:
    place: Landscape
    task: str
    records: lm.Records
    truth: np.ndarray  # what a visit to each cell would record; for presences, their density

    def fit(self, **options):
        response = None if self.task == "presence-only" else "value"
        return lm.fit(self.records, self.place.layers, response, task=self.task, **options)

    def mapped(self, model):
        return model.predict(self.place.layers.table(self.place.fields))

    def true_scores(self, model):
        """Over every cell, each by its area, and by scikit-learn's own formulas."""
        layers = self.place.layers
        _, latitudes = layers.grid.centres(self.place.land)
        areas = np.cos(np.radians(latitudes)) if layers.grid.is_lon_lat else np.ones(len(latitudes))
        truth, predicted = self.truth, self.mapped(model)["prediction"].to_numpy(float)
        weighted = {"sample_weight": areas}
        if self.task == "quantity":
            return {
                "r2": metrics.r2_score(truth, predicted, **weighted),
                "rmse": metrics.root_mean_squared_error(truth, predicted, **weighted),
                "mae": metrics.mean_absolute_error(truth, predicted, **weighted),
            }
        if self.task == "classes":
            return {
                "kappa": metrics.cohen_kappa_score(truth, predicted, **weighted),
                "accuracy": metrics.accuracy_score(truth, predicted, **weighted),
            }
        if self.task == "presence-only":
            weighted = {"sample_weight": np.append(truth * areas, areas)}
            truth, predicted = np.repeat([1, 0], len(truth)), np.tile(predicted, 2)
        is_flagged = predicted >= model.summary["binary"]["threshold"]
        return {
            "auc": metrics.roc_auc_score(truth, predicted, **weighted),
            "omission": 1 - metrics.recall_score(truth, is_flagged, **weighted),
        }


def study(place, task, clusters, cause, random, count=RECORDS):
    """Records of that task, which follow a field of the land's cells."""
    if task == "presence-only":
        liking = expit(3 * cause - 3.5)
        rows = place.survey(clusters, random, liking, count)
        return Study(place, task, place.records(rows), liking)
    rows = place.survey(clusters, random, count=count)
    records = place.records(rows, value=_visit(task, cause[rows], random))
    return Study(place, task, records, _visit(task, cause, random))


def _visit(task, cause, random):
    if task == "presence-absence":
        return (random.random(len(cause)) < expit(2.5 * cause - 1.2)).astype(int)
    measured = cause + random.normal(0, 0.3, len(cause))
    return np.searchsorted([-0.6, 0.4], measured) if task == "classes" else measured
