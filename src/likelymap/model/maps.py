"""The maps that a model can draw, and how each follows from cells."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from likelymap.applicability.area_maps import OUTSIDE, AreaMaps
from likelymap.applicability.estimator import Applicability
from likelymap.data.cells import Cells, Places
from likelymap.data.names import Names
from likelymap.errors import InputError, listing
from likelymap.mapping.output import NO_CODE, Output, choose_outputs
from likelymap.methods.contract import Method
from likelymap.methods.predictor import Bands, Predictor
from likelymap.notes import Note
from likelymap.report import wording
from likelymap.summary import Summary
from likelymap.validation.prediction_intervals import interval_end

BASELINE = "earlier prediction"  # the layer that range change is measured against
MODEL_TAG = "LIKELYMAP_MODEL"  # says which model made a prediction
RANGE_CHANGES = {0: "absent", 1: "gain", 2: "loss", 3: "stable"}


@dataclass(frozen=True, eq=False)
class Maps:
    """All of a model that mapping needs, and so all that is sent to a cluster."""

    summary: Summary
    predictor: Predictor
    area_maps: AreaMaps
    around_presences: Applicability | None
    fingerprint: str
    training_places: Places | None  # only if the method needs places
    wanted: frozenset[str] = frozenset()  # a method works out its own maps together

    def outputs(self, names: Names = None, has_baseline: bool = False) -> list[Output]:
        """The maps asked for; "usual" stands for those made by default, and "all" for all."""
        chosen = choose_outputs(self._offered(self._own_maps, has_baseline), names)
        wanted = frozenset(output.name for output in chosen)
        offered = replace(self, wanted=wanted)._offered(self._own_maps, has_baseline)
        return [output for output in offered if output.name in wanted]

    def _offered(self, own_maps: Bands, has_baseline: bool) -> list[Output]:
        """In the order in which a report shows them."""
        summary = self.summary
        meaning = wording.rules_of(summary).band.format(response=summary["response"])
        legend = {code: name for name, code in summary["classes"].items()}
        caption = f"{wording.subject(summary)}."
        if summary["is_relative"]:
            caption += " Higher is likelier, but it is not a probability of presence."
        prediction = Output(
            "prediction",
            [meaning],
            self.prediction,
            legend=legend,
            tags={MODEL_TAG: self.fingerprint},
            caption=caption,
            veil=OUTSIDE,
        )
        where_applicable = Output(
            "prediction_applicable",
            [f"{meaning} where applicable"],
            lambda cells: np.where(self.area_maps.is_inside(cells), self.prediction(cells), np.nan),
            legend=legend,
            caption="" if "prediction" in self.wanted else caption,
        )
        outputs = [prediction, where_applicable]
        if legend:
            outputs.append(Output("probability", list(summary["classes"]), self.scores))
        if "binary" in summary:
            outputs += self._ranges(has_baseline)
        if "prediction_interval" in summary:
            outputs += [self._interval(meaning, "lower", -1), self._interval(meaning, "upper", 1)]
        about_area = self.area_maps.essentials()
        about_area += [replace(output, is_usual=False) for output in self.area_maps.details()]
        if around := self.around_presences:
            unlike = Output(
                "dissimilarity_presences",
                ["dissimilarity to the presences"],
                lambda cells: around.dissimilarity(cells.table),
                title="Unlike the presences",
                caption="How unlike the presences alone each place is.",
                locates_records=True,
            )
            about_area.append(unlike)
        taken = {output.name for output in outputs + about_area}
        return outputs + self._method_outputs(own_maps, taken) + about_area

    def _ranges(self, has_baseline: bool) -> list[Output]:
        threshold = self.summary["binary"]["threshold"]
        interval_cuts = np.array(self.summary["binary"].get("interval_cuts", ()), np.float32)
        # As it is stored, so that the binary map follows exactly from the prediction's file.
        cut = np.float32(threshold)

        def is_present(cells: Cells) -> np.ndarray:
            return self.prediction(cells).astype(np.float32) >= cut

        def cuts_reached(cells: Cells) -> np.ndarray:
            scores = self.prediction(cells).astype(np.float32)
            return np.add(scores >= interval_cuts[0], scores >= interval_cuts[1], dtype=np.uint8)

        def change(cells: Cells) -> np.ndarray:
            earlier = cells.table[BASELINE].to_numpy()
            return np.where(np.isnan(earlier), NO_CODE, is_present(cells) + 2 * (earlier >= cut))

        binary = Output(
            "binary",
            ["predicted present"],
            is_present,
            storage="uint8",
            legend={0: "absent", 1: "present"},
            tags={"THRESHOLD": repr(threshold)},
            title="Suitable area",
            caption=f"Where the score is {threshold:.3g} or more.",
            veil=OUTSIDE,
            grades=cuts_reached if len(interval_cuts) else None,
        )
        range_change = Output(
            "range_change",
            ["change of range"],
            change,
            storage="uint8",
            legend=RANGE_CHANGES,
            caption="How the suitable area differs from the baseline's.",
            veil=OUTSIDE,
        )
        return [binary, range_change] if has_baseline else [binary]

    def _interval(self, meaning: str, end: str, side: int) -> Output:
        def values(cells: Cells) -> np.ndarray:
            terms = self.summary["prediction_interval"]
            index = self.area_maps.dissimilarity(cells)
            return interval_end(terms, side, self.prediction(cells), index)

        return Output(
            f"interval_{end}",
            [f"{meaning}, {end} end of the 90% interval"],
            values,
            title=f"Interval, {end} end",
            caption="One end of the 90% interval.",
            locates_records=True,  # its width follows the dissimilarity
        )

    def _method_outputs(self, own_maps: Bands, taken: set[str]) -> list[Output]:
        method = self.predictor.estimator
        captions = method.map_captions() if isinstance(method, Method) else {}
        outputs = []
        for name in dict.fromkeys([*(name for name in captions if name in own_maps), *own_maps]):
            if not re.fullmatch(r"\w[\w-]*", name) or name.lower() in taken:
                raise InputError(
                    f"A method's map cannot be called '{name}'. Use another plain word."
                )
            example = own_maps[name]
            table = (
                example
                if isinstance(example, pd.DataFrame)
                else pd.DataFrame({name: np.ravel(example)})
            )
            output = Output(
                name,
                list(map(str, table)),
                partial(self._own_map, name),
                is_usual=name not in self.predictor.optional_maps,
                caption=captions.get(name, ""),
                coded_bands=list(map(str, table.select_dtypes(["integer", "bool"]))),
                # Such as kriging's variance, which is least at the records.
                locates_records=self.predictor.earth is not None,
            )
            outputs.append(output)
        return outputs

    @cached_property
    def _own_maps(self) -> Bands:
        """Each map that the method offers, as its answer for one cell, which shows the bands."""
        cell = self.example_cell()
        predictor = self.predictor
        return predictor.bands(cell) | predictor.bands(cell, predictor.optional_maps)

    def unseen_classes(self, met: Mapping[str, Iterable[int]]) -> list[Note]:
        """Notes on any classes, among those met in each class layer, that training lacked."""
        notes = []
        lacking = (
            "the surveyed ground lacks" if self.predictor.task.has_background else "training lacked"
        )
        for name, known in self.area_maps.area.space_.schema.classes.items():
            if unseen := listing(sorted(set(met[name]) - set(known))):
                text = (
                    f"{name} has classes that {lacking}: {unseen}. Their cells are outside "
                    "the area of applicability."
                )
                notes.append(Note("unseen-classes", text))
        return notes

    def example_cell(self) -> Cells:
        space = self.area_maps.area.space_
        places = self.training_places
        table = pd.DataFrame([space.centres], columns=space.schema.names, dtype=np.float32)
        for name, classes in space.schema.classes.items():
            table[name] = pd.Categorical(classes[:1])
        return Cells.at(table, places.take(slice(1)) if places else None)

    def _own_map(self, name: str, cells: Cells) -> np.ndarray | pd.DataFrame:
        return cells.once(self._own_bands)[name]

    def _own_bands(self, cells: Cells) -> Bands:
        if self.wanted.isdisjoint(self._own_maps):
            return {}
        return self.predictor.bands(cells, self.wanted | {"prediction"})

    def scores(self, cells: Cells) -> np.ndarray:
        # A method's own maps may bring the prediction with them at no extra cost.
        own = cells.once(self._own_bands)
        if "prediction" in own:
            return np.asarray(own["prediction"])
        return cells.once(self._predict)

    def _predict(self, cells: Cells) -> np.ndarray:
        return self.predictor.scores(cells)

    def prediction(self, cells: Cells) -> np.ndarray:
        codes = np.array(list(self.summary["classes"].values()))
        return codes[self.scores(cells).argmax(axis=1)] if len(codes) else self.scores(cells)
