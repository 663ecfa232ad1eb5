from pathlib import Path

import pytest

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
