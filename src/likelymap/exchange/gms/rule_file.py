"""A rule list with the variables that it was made for: stored, and applied to bytes."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

from likelymap.errors import InputError
from likelymap.exchange.gms.files import find, read_layer
from likelymap.exchange.gms.parameters import Parameters
from likelymap.exchange.gms.presampling import BACKGROUND
from likelymap.exchange.gms.variables import (
    CLASS_KINDS,
    EMPTY,
    KINDS,
    LOWEST,
    MASKED,
    STEPS,
    Variable,
    has_value,
)
from likelymap.mapping.workers import Workers
from likelymap.methods.contract import State
from likelymap.methods.garp.garp import Garp
from likelymap.methods.state import method_from_state, method_to_state
from likelymap.model.file import read_model_file, write_model_file

PRELIMINARY, FINAL = "prelim", "rules"
CELLS_AT_ONCE = 1 << 16


def real_units(variables: Sequence[Variable], layers: Sequence[np.ndarray]) -> pd.DataFrame:
    pairs = zip(variables, layers, strict=True)
    return pd.DataFrame({variable.name: variable.to_column(layer) for variable, layer in pairs})


def as_labels(response: Variable, layer: np.ndarray) -> np.ndarray:
    """The byte that stands for each cell's class. Background takes the byte of absence."""
    return np.where(layer == EMPTY, LOWEST, response.class_bytes[response.class_of(layer)])


@dataclass(frozen=True, eq=False)
class Rules:
    garp: Garp  # its classes are bytes, from as_labels
    response: Variable
    predictors: list[Variable]
    has_background: bool
    places: np.ndarray  # x and y of the training records

    def name_of(self, label: int) -> str:
        if self.has_background and label == LOWEST:
            return BACKGROUND
        return self.response.class_names[self.response.class_of(np.array(label))]

    @property
    def table(self) -> pd.DataFrame:
        names = [f"{self.response.name} is {self.name_of(label)}" for label in self.garp.classes_]
        return self.garp.rule_table(names)

    def save(self, name: str) -> None:
        state = {
            "method": method_to_state(self.garp),
            "variables": [asdict(variable) for variable in (self.response, *self.predictors)],
            "has_background": self.has_background,
            "places": self.places,
        }
        write_model_file(Path(name), {"gms": state})

    @classmethod
    def load(cls, name: Path | None = None, folder: Path | None = None) -> Rules:
        path = find(name or FINAL, folder)
        if not path.is_file():
            step = "initial" if path.name == PRELIMINARY else "explain"
            raise InputError(f"There is no file {path}. Make it with {step}.")
        return read_model_file(path, lambda state: cls._from_state(state["gms"]))

    @classmethod
    def _from_state(cls, state: State) -> Rules:
        garp = method_from_state(state["method"])
        response, *predictors = msgspec.convert(state["variables"], list[Variable])
        if not isinstance(garp, Garp) or garp.schema_.names != [one.name for one in predictors]:
            raise ValueError("the rules do not match their variables")
        for variable in (response, *predictors):
            widest = STEPS if variable.kind in CLASS_KINDS else np.inf
            if variable.kind not in KINDS or not 0 <= variable.greatest - variable.least <= widest:
                raise ValueError(f"the type or range of {variable.name} is not sound")
        places = state["places"].reshape(-1, 2)
        rules = cls(garp, response, predictors, bool(state["has_background"]), places)
        # These fail here, where the fault is put down to the file.
        rules.conclude(predictors, [np.array([LOWEST], np.uint8)] * len(predictors))
        _ = rules.table
        return rules

    def matching(self, parameters: Parameters) -> list[Variable]:
        """The predictors as these parameters have them, perhaps with other numbers and ranges."""
        by_name = {variable.name: variable for variable in parameters.variables.values()}
        for own in self.predictors:
            alike = CLASS_KINDS if own.kind in CLASS_KINDS else (own.kind,)
            if own.name not in by_name or by_name[own.name].kind not in alike:
                raise InputError(
                    f"The rules need a variable {own.name} of type {own.kind}, and the parameters "
                    "have none. Add it, or make the rules again."
                )
        return [by_name[own.name] for own in self.predictors]

    def conclude(self, variables: list[Variable], layers: Sequence[np.ndarray]) -> np.ndarray:
        """A byte per cell: its class, EMPTY where no rule matches, or MASKED."""
        is_unmasked = np.all([has_value(layer) for layer in layers], axis=0)
        result = np.full(len(is_unmasked), MASKED, np.uint8)
        if is_unmasked.any():
            table = real_units(variables, [layer[is_unmasked] for layer in layers])
            positions = self.garp.predict_bands(table)["rule_conclusion"].astype(int)
            result[is_unmasked] = np.append(self.garp.classes_, EMPTY)[positions]
        return result

    def map(self, parameters: Parameters, workers: Workers) -> np.ndarray:
        variables = self.matching(parameters)
        layers = [read_layer(variable, parameters) for variable in variables]

        def part(start: int) -> np.ndarray:
            return self.conclude(variables, [layer[start:][:CELLS_AT_ONCE] for layer in layers])

        starts = range(0, parameters.size, CELLS_AT_ONCE)
        return np.concatenate(list(workers.each("Predicting", part, starts)))
