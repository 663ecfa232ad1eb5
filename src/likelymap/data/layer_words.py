"""What a layer's name says of its values, by whole words."""

import re

from likelymap.data.vocabulary import Term

CLASSES = Term(
    "class, classes, type, types, code, codes, category, categories, land cover, land use, lulc",
    "nlcd, corine, clc, world cover, geology, lithology, biome, biomes, ecoregion, ecoregions",
    "koppen, soiltype, landform, landforms, geomorphon, geomorphons",
)
# With one of these, a layer measures something about classes.
OF_CLASSES = Term("percent, pct, perc, share, fraction, density, count, dist, distance, diversity")
HEIGHTS = Term(
    "dem, dtm, dsm, dgm, mnt, mde, elev, elevation, elevacion, alt, altitude, height, heights",
    "hohe, topo, topography, srtm, gtopo, gmted, gdem, nasadem, astgtm, astgtmv, fabdem",
    "srtmgl, eudem, demnas, alpsmlc, aw3d, cop 30, cop 90, terrain, relief, hoogte, quota, cota",
)
# Heights of something else, or something else made from heights.
NOT_GROUND = Term(
    "canopy, tree, trees, veg, vegetation, forest, building, buildings, wave, snow, crop, above",
    "relative, diff, difference, change, slope, aspect, tpi, tri, twi, curvature, roughness, sd",
    "range, dist, distance, ruggedness, wetness",
)
MEASURES = Term(
    "depth, thickness, age, year, days, slope, ph, population, pop, income, price, clay, sand",
    "temp, temperature, rain, rainfall, prec, precipitation, bio, score, rank, index, mean, number",
    "silt, ppm, mm, cm, km, precip, ppt, biomass, ndvi, npp, lights, frost, yield, effort",
)
COVER = Term("cover")  # a share or classes, but no heights
DIRECTIONS = Term(
    "aspect, asp, azimuth, bearing, direction, dir, winddir, wdir, exposition, orientation, heading"
)
# These have been made into something that does run along a line.
OF_DIRECTIONS = Term(
    "sin, cos, sine, cosine, northness, eastness, beers, folded, ratio, index, sd, std, radiation",
    "dist, distance",
)
SRTM_TILE = re.compile(r"[ns]\d\d_?[ew]\d\d\d", re.IGNORECASE)


def is_named_as_classes(name: str) -> bool:
    return CLASSES.is_in(name) and not OF_CLASSES.is_in(name)


def is_named_as_measure(name: str) -> bool:
    return any(term.is_in(name) for term in (MEASURES, HEIGHTS, OF_CLASSES))


def says_what_it_is(name: str) -> bool:
    """Whether it is plain from the name that its zeros are no sea, or that they are."""
    return is_named_as_measure(name) or NOT_GROUND.is_in(name) or COVER.is_in(name)


def is_named_as_direction(name: str) -> bool:
    return DIRECTIONS.is_in(name) and not OF_DIRECTIONS.is_in(name)


def is_named_as_heights(*names: str) -> bool:
    is_named = any(HEIGHTS.is_in(name) or SRTM_TILE.fullmatch(name) for name in names)
    return is_named and not any(map(NOT_GROUND.is_in, names))
