"""Work on a real Dask cluster, started here."""

import os
import shutil
import signal
import socket

import dask.array
import numpy as np
import pandas as pd
import pytest
import xarray
from distributed import Client, LocalCluster

import likelymap as lm
from likelymap.mapping import cluster
from tests.helpers import likelymap, read_raster, read_summary, refusal


@pytest.fixture(scope="module")
def client():
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "dashboard_address": None,
        "host": "127.0.0.1",
    }
    with LocalCluster(**settings) as workers, Client(workers, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def model(site):
    return lm.fit(
        site.presences,
        site.layers,
        categorical="rock",
        background=500,
        settings={"n_estimators": 5, "runs": 3},
    )


@pytest.fixture
def small_windows(monkeypatch):
    monkeypatch.setattr(lm.Layers, "windows", lambda layers: list(layers.grid.windows(16, 30)))


def test_the_cluster_gives_the_same_maps_also_when_a_worker_is_killed(
    site, model, client, tmp_path, small_windows
):
    in_flight = []

    def kill(task, done, _):
        in_flight.append(len(client.cluster.scheduler.tasks))
        if (task, done) == ("Mapping", 3):
            os.kill(client.cluster.workers[0].pid, getattr(signal, "SIGKILL", signal.SIGTERM))

    here = model.map(site.layers, tmp_path / "here")
    there = model.map(site.layers, tmp_path / "there", scheduler=client, progress=kill)
    for name, path in here.items():
        assert there[name].read_bytes() == path.read_bytes()
    assert max(in_flight) < 10  # of 15 windows


def test_noise_tests_and_species_run_there(site, client, tmp_path):
    records = pd.read_csv(site.presences).assign(species=["a", "b"] * 40)
    records.to_csv(tmp_path / "two.csv", index=False)
    options = ["--method", "weights", "--background", 300, "--noise-test", 3]
    for name, more in {"here": [], "there": ["--scheduler", client.scheduler.address]}.items():
        likelymap(
            "run", site.presences, site.layers, "-o", tmp_path / name / "one", *options, *more
        )
        likelymap(
            "run",
            tmp_path / "two.csv",
            site.layers,
            "-o",
            tmp_path / name,
            "--by",
            "species",
            *options,
            *more,
        )
    for part in ("one", "a", "b"):
        here, there = (tmp_path / name / part for name in ("here", "there"))
        assert read_summary(here)["noise_test"] == read_summary(there)["noise_test"]
        np.testing.assert_array_equal(
            read_raster(here / "prediction.tif"), read_raster(there / "prediction.tif")
        )


def test_dask_arrays_give_lazy_maps(site, model, client):
    layers = lm.open_layers(site.layers)
    expected = model.map(layers)
    stack = xarray.Dataset(
        {name: (("y", "x"), values) for name, values in site.values.items()}, expected.coords
    )
    lazy = model.map(stack.rio.write_crs(layers.grid.crs).chunk({"x": 40, "y": 32}))
    assert all(isinstance(one.data, dask.array.Array) for one in lazy.data_vars.values())
    for scheduler in ("threads", client):
        xarray.testing.assert_equal(lazy.compute(scheduler=scheduler), expected)


def test_files_that_the_workers_cannot_see_are_named(site, model, client, tmp_path):
    shutil.copytree(site.layers, tmp_path / "local")

    def hide(folder):
        from pathlib import Path

        exists = Path.exists
        Path.exists = lambda path, **options: folder not in str(path) and exists(path, **options)

    client.run(hide, str(tmp_path / "local"))
    with pytest.raises(lm.InputError, match=r"cannot see .*heat\.tif.*same path"):
        model.map(tmp_path / "local", tmp_path / "out", scheduler=client)


def test_a_scheduler_that_does_not_answer(site, model, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    model.save(tmp_path / "model")
    with socket.socket() as ours:  # held, but not listening
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        message = refusal(
            "predict",
            tmp_path / "model",
            site.layers,
            "-o",
            tmp_path / "out",
            "--scheduler",
            address,
        )
    assert f"No Dask scheduler answers at {address}" in message
