"""A species' names are one in a batch, and hidden results do not quote them."""

import pandas as pd

import likelymap as lm

QUICK = {"method": "bioclim", "background": 200, "outputs": "prediction"}
NAMES = ["Lynx lynx (Linnaeus, 1758)", "Lynx lynx carpathicus", "Lynx pardinus", "lynx pardinus"]


def test_a_batch_has_one_run_for_each_species(site):
    table = pd.read_csv(site.presences).assign(scientificName=NAMES * 20)
    runs = lm.run_each(table, site.layers, by="scientificName", **QUICK)
    assert runs[["value", "records"]].to_numpy().tolist() == [
        ["Lynx lynx", 40],
        ["Lynx pardinus", 40],
    ]


def test_hidden_results_name_no_subspecies(site, tmp_path):
    table = pd.read_csv(site.presences).assign(scientificName=NAMES[:2] * 40)
    lm.run(table, site.layers, tmp_path, hide_records=True, **QUICK)
    for name in ("summary.json", "report.html"):
        text = (tmp_path / name).read_text(encoding="utf-8")
        assert "taken as one species" in text
        assert "carpathicus" not in text
