"""The NCEAS species: presences for training, and independent surveys for testing."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.inputs import DATA

FOLDER = DATA / "nceas"


@dataclass(frozen=True)
class Species:
    region: str
    name: str
    group: str
    variables: list
    classes: dict
    presences: pd.DataFrame
    backgrounds: dict  # "random" and "target group"

    def table(self, rows):
        return rows[self.variables].astype(self.classes).reset_index(drop=True)

    def training(self, background):
        rows = pd.concat([self.presences, self.backgrounds[background]])
        return self.table(rows), (np.arange(len(rows)) < len(self.presences)) * 1

    def survey(self):
        """The test sites' table, and where the species was found."""
        found = pd.read_parquet(
            FOLDER / self.region / "test_pa.parquet", filters=[("spid", "==", self.name)]
        )
        sites = found.merge(
            pd.read_parquet(FOLDER / self.region / "test_env.parquet"), on=["group", "siteid"]
        )
        return self.table(sites), sites["present"].to_numpy()


def all_species(variable_set="valavi_variables"):
    """With the variables of Valavi et al. (2022), or with all "variables"."""
    listed = pd.read_csv(FOLDER / "species.csv")
    for region, about in json.loads((FOLDER / "regions.json").read_text()).items():
        variables = about[variable_set]
        classes = {name: "category" for name in about["categorical"] if name in variables}
        presences, random = (
            pd.read_parquet(FOLDER / region / f"{name}.parquet")
            for name in ("presences", "background")
        )
        here = listed[listed["region"] == region]
        for species in here.itertuples():
            kin = here.loc[here["target_group"] == species.target_group, "spid"]
            sites = presences[presences["spid"].isin(kin)].drop_duplicates(["x", "y"])
            own = presences[presences["spid"] == species.spid]
            backgrounds = {"random": random, "target group": sites}
            yield Species(region, species.spid, species.group, variables, classes, own, backgrounds)
