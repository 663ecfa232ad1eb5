"""Checks of an install with no extras. .ci/install runs this where it has just run the demo."""

import subprocess
import sys
from importlib import metadata
from pathlib import Path

import likelymap as lm
from likelymap.errors import InputError

MODEL, LAYERS = "demo/model.likelymap", "demo/layers.tif"


def check_files(checkout: str) -> None:
    """The package holds all that git tracks in it, such as templates, and nothing else."""
    listing = ["git", "-C", f"{checkout}/src", "ls-files", "-z", "likelymap"]
    tracked = set(subprocess.check_output(listing, text=True).split("\0")[:-1])
    installed = {
        file.as_posix()
        for file in metadata.files("likelymap")
        if file.parts[0] != ".." and not file.parts[0].endswith(".dist-info")
    }
    assert installed == tracked, f"Missing: {tracked - installed}. Stray: {installed - tracked}."


def check_scheduler_names_its_extra() -> None:
    # Dask is missing, so the address is never tried.
    command = ["predict", MODEL, LAYERS, "-o", "cluster", "--scheduler", "unused"]
    result = subprocess.run(
        [sys.executable, "-m", "likelymap", *command], capture_output=True, text=True
    )
    assert result.returncode == 2 and "likelymap[dask]" in result.stderr, result.stderr


def check_arrays_name_their_extra() -> None:
    try:
        lm.load(MODEL).map(lm.open_layers(LAYERS))
    except InputError as error:
        assert "likelymap[xarray]" in str(error), error
    else:
        raise AssertionError("Model.map returned arrays, so this environment is not bare.")


if __name__ == "__main__":
    assert Path(lm.__file__).is_relative_to(sys.prefix), lm.__file__
    assert Path("demo/report.html").stat().st_size > 0
    check_files(sys.argv[1])
    check_scheduler_names_its_extra()
    check_arrays_name_their_extra()
