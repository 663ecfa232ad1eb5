"""The report, as a browser shows it."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from affine import Affine
from pyproj import CRS, Geod
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

import likelymap as lm
from likelymap.data.grid import LON_LAT, Grid
from likelymap.report.advice import advice
from likelymap.report.atlas import Atlas, Dots, fold_dots
from likelymap.report.methods_text import model_methods
from likelymap.report.page import Page, write_page
from likelymap.report.previews import View
from tests.helpers import TRANSFORM, UTM, likelymap, read_raster, read_summary

HOSTILE = "</script><img src=x onerror=alert(1)><b>&amp;"
SUMMARY = {"version": "0", "notes": []}


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("chromium and chromedriver are not both on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in ("headless", "disable-background-networking", "disable-dev-shm-usage"):
        options.add_argument(f"--{flag}")
    if os.name == "posix" and os.geteuid() == 0:  # Chromium has no sandbox for root
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as started:
        yield started


@pytest.fixture(scope="module")
def zinc(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("zinc")
    options = "--response", "zinc", "--categorical", "rock", "--set", "n_estimators=20"
    likelymap("run", site.records, site.layers, *options, "-o", folder)
    return folder


def visit(browser, folder, width=1000):
    """Open a report, which must log nothing and fetch nothing."""
    screen = {"width": width, "height": 1400, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    browser.get_log("performance")
    browser.get(address := (folder / "report.html").as_uri())
    WebDriverWait(browser, 30, 0.05).until(lambda _: find(browser, ".scale").text)
    events = [json.loads(one["message"])["message"] for one in browser.get_log("performance")]
    asked = {
        event["params"]["request"]["url"]
        for event in events
        if event["method"] == "Network.requestWillBeSent"
    }
    assert {url for url in asked if not url.startswith("data:")} == {address}
    assert browser.get_log("browser") == []


def find(browser, selector):
    return browser.find_element("css selector", selector)


def press(browser, label):
    browser.find_element("xpath", f"//*[@class='controls']/*[.='{label}']").click()


def settle(browser):
    """The browser handles the mouse and lays out the map once a frame."""
    browser.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")


def picture_box(browser):
    settle(browser)
    return browser.execute_script(
        "return document.querySelector('.window img:not(.veil)').getBoundingClientRect()"
    )


def value_at(browser, row, column, shape, gesture="mouseMoved"):
    box = picture_box(browser)
    x = box["x"] + box["width"] * (column + 0.5) / shape[1]
    y = box["y"] + box["height"] * (row + 0.5) / shape[0]
    if gesture == "tap":
        for kind, fingers in ("touchStart", [{"x": x, "y": y}]), ("touchEnd", []):
            browser.execute_cdp_cmd(
                "Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers}
            )
        WebDriverWait(browser, 10, 0.05).until(lambda _: find(browser, ".place").text)
    else:
        browser.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": gesture, "x": x, "y": y})
    settle(browser)
    return find(browser, ".value").text


def test_the_value_under_the_pointer_is_the_geotiffs(browser, zinc):
    visit(browser, zinc)
    maps = {
        name: read_raster(zinc / f"{name.lower()}.tif") for name in ("Prediction", "Dissimilarity")
    }
    maps["Uncertainty"] = read_raster(zinc / "interval_upper.tif") - read_raster(
        zinc / "interval_lower.tif"
    )
    for title, values in maps.items():
        press(browser, title)
        assert value_at(browser, 3, 11, values.shape) == "No data"
        step = float(np.nanmax(values) - np.nanmin(values)) / 127
        for cell in (3, 12), (30, 41), (69, 89), (55, 7):
            shown = float(value_at(browser, *cell, values.shape))
            assert shown == pytest.approx(values[cell], abs=step)
    press(browser, "Applicability")
    inside = read_raster(zinc / "applicable.tif")
    for code, name in enumerate(("outside", "inside")):
        assert value_at(browser, *np.argwhere(inside == code)[-1].tolist(), inside.shape) == name


def test_the_controls_work(browser, zinc):
    visit(browser, zinc)
    box, veils = picture_box(browser), ("css selector", ".window .veil")
    assert box["width"] / box["height"] == pytest.approx(90 / 70, rel=0.01)
    assert browser.find_elements(*veils)
    press(browser, "Veil")
    assert not browser.find_elements(*veils)

    drawn = "return document.querySelector('.window canvas').toDataURL()"
    before = browser.execute_script(drawn)
    press(browser, "Folds")
    WebDriverWait(browser, 10, 0.05).until(lambda _: browser.execute_script(drawn) != before)
    assert "fold 5" in find(browser, ".chosen").text

    find(browser, ".leaflet-control-zoom-in").click()
    assert picture_box(browser)["width"] == pytest.approx(2 * box["width"], abs=3)
    left = picture_box(browser)["x"]
    webdriver.ActionChains(browser, 50).click_and_hold(find(browser, ".window")).move_by_offset(
        20, 0
    ).move_by_offset(40, 0).pause(0.2).release().perform()
    assert picture_box(browser)["x"] > left + 30
    press(browser, "Whole map")
    assert picture_box(browser)["width"] == pytest.approx(box["width"], abs=1)
    assert browser.get_log("browser") == []


def test_a_phone_scrolls_only_down_and_taps_for_values(browser, zinc):
    browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": True})
    try:
        visit(browser, zinc, width=360)
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
        assert "pan-y" in find(browser, ".window").value_of_css_property("touch-action")
        values = read_raster(zinc / "prediction.tif")
        shown = float(value_at(browser, 30, 41, values.shape, "tap"))
        assert shown == pytest.approx(values[30, 41], abs=0.2)
    finally:
        browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": False})


def test_maps_show_in_print_and_without_scripts(browser, zinc):
    def pictures():
        found = browser.find_elements("css selector", ".plate")
        shown = [
            one.find_element("css selector", ".picture") for one in found if one.is_displayed()
        ]
        return [one.get_dom_attribute("href")[:14] for one in shown]

    visit(browser, zinc)
    assert pictures() == []
    try:
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
        assert pictures() == ["data:image/png"] * 4
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
        browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
        browser.refresh()
        assert pictures() == ["data:image/png"]
    finally:
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
        browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})


def test_shape_and_scale_are_true_at_sixty_north(browser, tmp_path):
    grid = Grid(Affine(0.1, 0, 10, 0, -0.1, 61), 40, 20, LON_LAT)
    atlas = Atlas(grid, [View("a", "A", np.zeros((20, 40)))])
    write_page(tmp_path / "report.html", Page("", "", atlas), SUMMARY)
    visit(browser, tmp_path)
    box, bar = picture_box(browser), find(browser, ".scale")
    assert box["width"] / box["height"] == pytest.approx(1, rel=0.01)
    metres = 1000 * float(bar.text.removesuffix(" km")) * box["width"] / bar.rect["width"]
    assert metres == pytest.approx(Geod(ellps="WGS84").inv(10, 60, 14, 60)[2], rel=0.02)


def test_hostile_names_stay_text(browser, site, tmp_path):
    table = pd.read_csv(site.records)
    table[HOSTILE] = table["cover"] + HOSTILE
    table.to_csv(tmp_path / "records.csv", index=False)
    options = "--response", HOSTILE, "--set", "n_estimators=10", "-o", tmp_path / "out"
    likelymap("run", tmp_path / "records.csv", site.layers, *options)
    visit(browser, tmp_path / "out", width=360)
    assert HOSTILE in find(browser, "h1").text and f"bog{HOSTILE}" in find(browser, ".chosen").text
    codes = read_raster(tmp_path / "out" / "prediction.tif")
    name = ("bog", "heath", "wood")[int(codes[30, 41]) - 1]
    assert value_at(browser, 30, 41, codes.shape) == name + HOSTILE
    assert not browser.find_elements("css selector", "b, img[src=x]")
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("count", [4, 40])
def test_noise_on_many_maps_stays_under_ten_megabytes(tmp_path, count):
    random = np.random.default_rng(0)
    noise, classes = random.random((1000, 1000), np.float32), {n: f"class {n}" for n in range(3000)}
    views = [View("a", "A", noise, veiled=noise < 0.5)] * count
    views[1] = View("b", "B", np.floor(3000 * noise), classes=classes)
    x, y = random.uniform(0, 1e5, (2, 50_000))
    points = pd.DataFrame({"x": 5e5 + x, "y": 5.2e6 + y, "fold": np.arange(50_000)})
    dots = [Dots("Records", points), fold_dots(points, False)]
    atlas = Atlas(Grid(TRANSFORM, 1000, 1000, CRS(UTM)), views, dots)
    write_page(tmp_path / "report.html", Page("", "", atlas), SUMMARY)
    assert (tmp_path / "report.html").stat().st_size < 10_000_000


def test_each_weakness_gets_its_advice(zinc):
    sound = read_summary(zinc)
    sound["applicability"]["share_inside"] = 0.95
    sound["validation"] |= {"residual_correlogram": {}, "random_folds": {}}
    assert advice(sound) == []
    sound["records"]["dropped_codes"] = {"species is not a": "where"}
    sound["records"]["dropped"] = {"species is not a": 5000}
    assert advice(sound) == []
    weaknesses = {
        "do not predict": ("validation", {"verdict": "no skill", "layers_verdict": "unproven"}),
        "could be luck": ("validation", {"verdict": "unproven", "layers_verdict": "unproven"}),
        "Try another method": ("validation", {"verdict": "no skill"}),
        "do not carry it": ("validation", {"layers_verdict": "unproven"}),
        "only 20 records": ("records", {"used": 20}),
        "unknown on 70%": ("applicability", {"share_inside": 0.3}),
        "folds='knndm'": ("validation", {"scheme": "random"}),
        "would flatter": ("validation", {"random_folds": {"r2": 1.0}}),
        "err alike": ("validation", {"residual_correlogram": {"moran": [0.5], "high": [0.2]}}),
        "90 of 290": ("records", {"dropped": {"no data": 90}}),
    }
    for words, (part, change) in weaknesses.items():
        (sentence,) = advice(sound | {part: sound[part] | change})
        assert words in sentence


def test_the_page_says_how_to_cite_and_repeat_the_run(zinc):
    summary, page = read_summary(zinc), (zinc / "report.html").read_text(encoding="utf-8")
    methods = model_methods(summary, lm.load(zinc / "model.likelymap").options)
    assert "zinc from 200 records, with 4 predictors" in methods.paragraph
    assert "n_estimators = 20" in methods.paragraph
    assert [work.split()[0] for work in methods.references] == ["Linnenbrink", "Meyer"]
    assert len(summary["repeat"]["sha256"]) == 5
    for text in methods.paragraph, *summary["repeat"]["sha256"].values(), "likelymap run":
        assert text in page


def test_reports_need_no_matplotlib():
    code = (
        "import sys, likelymap as lm; lm.run, lm.describe_points, lm.fit_change; "
        "sys.exit('matplotlib' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
