"""What the recipient of a results folder can do to find the records' cells."""

import base64
import io
import json
import re

import numpy as np
import rasterio
from PIL import Image
from scipy import ndimage


def pictures(folder):
    """Each picture and hatching in the report, by title, with NaN for no data."""
    page = (folder / "report.html").read_text(encoding="utf-8")
    data = re.search(r'<script type="application/json">(.*?)</script>', page, re.DOTALL)
    views = json.loads(data[1])["views"] if data else []
    found = {}
    for title, view in zip(re.findall(r'name="view"[^>]*>([^<]*)', page), views, strict=True):
        levels = np.array(_image(view["levels"]), float)
        found[title] = np.where(levels == 0, np.nan, levels)
        if view["veil"]:
            veil = np.array(_image(view["veil"]).resize(levels.shape[::-1], Image.NEAREST))
            found[f"{title}, hatching"] = np.where(levels == 0, np.nan, veil > 0)
    return found


def _image(address):
    return Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2])))


def bands(folder):
    """Each band of each GeoTIFF, with NaN for no data."""
    found = {}
    for path in folder.glob("*.tif"):
        with rasterio.open(path) as dataset:
            for number, band in enumerate(dataset.read(masked=True), 1):
                found[f"{path.name}:{number}"] = band.astype(float).filled(np.nan)
    return found


def clues(values):
    """Ways to rank a map's cells: its extremes, its sharpest peaks and pits, and its outline."""
    known = np.isfinite(values)
    plain = np.where(known, values, 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        peaks = values - ndimage.uniform_filter(plain) / ndimage.uniform_filter(known * 1.0)
    depth = ndimage.distance_transform_edt(np.pad(known, 1))[1:-1, 1:-1]
    centres = np.where(known, depth - ndimage.uniform_filter(depth), np.nan)
    return {"high": values, "low": -values, "peak": peaks, "pit": -peaks, "centre": centres}


def share_found(clue, cells):
    """The share of the cells to expect among as many best guesses, with ties drawn by lot."""
    scores = np.nan_to_num(clue.ravel(), nan=-np.inf)
    last = np.sort(scores)[-len(cells)]
    luck = (len(cells) - np.sum(scores > last)) / np.sum(scores == last)
    return np.mean(scores[cells] > last) + luck * np.mean(scores[cells] == last)


def best_recovery(maps, cells):
    """The largest share of the cells that any clue in any of the maps finds, and which that is."""
    return max(
        (share_found(clue, cells), f"{name}, {way}")
        for name, values in maps.items()
        for way, clue in clues(values).items()
    )
