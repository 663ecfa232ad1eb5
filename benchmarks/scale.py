"""`predict` of Maxent's prediction on a map, and on one ten times as large, on all cores"""

import os
import shutil
from xml.etree import ElementTree

import numpy as np
import rasterio
import rasterio.shutil

import likelymap as lm
from benchmarks.inputs import simulated_layers, simulated_records
from benchmarks.measuring import header, measured, row

SIDE = 2048
SMALL, LARGE = (2, 5), (10, 10)  # copies down and across: 42 and 419 million cells
# How each form is stored, and what its sides are divided by so that it fits on a disk.
FORMS = {
    "VRT mosaic": (None, 1),
    "VRT mosaic, every usual map": (None, 1),
    "tiled, deflate": ({"tiled": True, "compress": "deflate", "zlevel": 1}, 1),
    "striped, deflate": ({"compress": "deflate", "zlevel": 1}, 1),
    "striped": ({}, 1),
    "ASCII": ({"driver": "AAIGrid", "significant_digits": 5}, 4),
    "reprojecting": (None, 2),
    "200 layers": (None, 4),
}


def write_mosaic(source, path, shape, side, crs=None):
    down, across = shape
    root = ElementTree.Element(
        "VRTDataset", rasterXSize=str(across * side), rasterYSize=str(down * side)
    )
    with rasterio.open(source) as dataset:
        ElementTree.SubElement(root, "SRS").text = crs or dataset.crs.to_wkt()
        ElementTree.SubElement(root, "GeoTransform").text = ",".join(
            map(str, dataset.transform.to_gdal())
        )
    band = ElementTree.SubElement(root, "VRTRasterBand", dataType="Float32", band="1")
    for top, left in np.ndindex(shape):
        part, size = (
            ElementTree.SubElement(band, "SimpleSource"),
            {"xSize": str(side), "ySize": str(side)},
        )
        ElementTree.SubElement(part, "SourceFilename").text = str(source)
        ElementTree.SubElement(part, "SrcRect", size, xOff="0", yOff="0")
        ElementTree.SubElement(part, "DstRect", size, xOff=str(left * side), yOff=str(top * side))
    ElementTree.ElementTree(root).write(path)


def lay_out(form, sources, folder, shape):
    """Where files are really written, the ten layers are links to one, to spare the disk."""
    options, divisor = FORMS[form]
    folder.mkdir()
    for number in range(200 if form == "200 layers" else 10):
        # Most layers set the grid. The rest are on a meridian a tenth of a degree away.
        is_other = form == "reprojecting" and number >= 6
        crs = "+proj=tmerc +lon_0=9.1 +k=0.9996 +x_0=500000 +datum=WGS84" if is_other else None
        path = folder / f"layer{number}.vrt"
        write_mosaic(sources / f"layer{number % 10}.tif", path, shape, SIDE // divisor, crs)
        if options is not None:
            suffix = ".asc" if "driver" in options else ".tif"
            if number == 0:
                rasterio.shutil.copy(
                    path, path.with_suffix(suffix), **{"driver": "GTiff"} | options
                )
            else:
                os.link(folder / f"layer0{suffix}", path.with_suffix(suffix))
            path.unlink()
    return shape[0] * shape[1] * (SIDE // divisor) ** 2 / 1e6


def run(scratch, forms=FORMS):
    header(
        "Layers",
        "Million cells",
        "Wall s",
        "CPU s",
        "Peak MB",
        "CPU / the small map's",
        "Memory / the small map's",
    )
    sources = simulated_layers(scratch / "sources", "smooth", SIDE)
    presences = simulated_records(lm.open_layers(sources), 3000)[0].nlargest(200, "response")
    for form in forms:
        lay_out(
            form if form == "200 layers" else "VRT mosaic",
            sources,
            scratch / "one",
            (4, 4) if form == "200 layers" else (1, 1),
        )
        lm.fit(presences, scratch / "one", method="maxent").save(scratch / "model", overwrite=True)
        shutil.rmtree(scratch / "one")
        results = []
        for shape in (SMALL, LARGE):
            cells = lay_out(form, sources, scratch / "layers", shape)
            outputs = "usual" if "usual" in form else "prediction"
            results.append(
                measured(
                    "predict",
                    scratch / "model",
                    scratch / "layers",
                    "--outputs",
                    outputs,
                    "-o",
                    scratch / "out",
                )
            )
            for name in ("layers", "out"):
                shutil.rmtree(scratch / name)
        (_, cpu, peak), large = results
        row(form, cells, *large, large[1] / cpu, large[2] / peak)
