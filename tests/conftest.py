from pathlib import Path

import pytest

import likelymap as lm
from tests.helpers import make_site

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of real data and other programs' results, which lies beside the checkout."""
    if not DATA.is_dir():
        pytest.skip(f"the real data are not at {DATA}")
    return DATA


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A small simulated study that tests may read, but not change."""
    return make_site(tmp_path_factory.mktemp("site"))


@pytest.fixture(scope="session")
def results(site, tmp_path_factory):
    """A run for classes with many options, which tests may read but not change."""
    folder = tmp_path_factory.mktemp("results")
    records = lm.read_records(site.records, where={"found": 1})
    layers = lm.open_layers(site.layers, use="heat,rock", categorical="rock", nodata={"heat": None})
    settings = {"n_estimators": 7, "max_depth": None}
    lm.run(
        records,
        layers,
        folder,
        "cover",
        method="forest",
        settings=settings,
        tune={"min_samples_leaf": [1, 4]},
        seed=3,
    )
    return folder
