"""Columns are known by whole words, in any case and spacing."""

import pandas as pd
import pytest

from likelymap.data import vocabulary
from likelymap.data.dates import parse_dates, range_notes
from likelymap.data.species import species_names


@pytest.mark.parametrize(
    "name",
    [
        "SCIENTIFIC NAME",
        "scientificName",
        "scientific_name",
        "Scientific.Name",
        "dwc:scientificName",
    ],
)
def test_case_and_spacing_do_not_matter(name):
    assert vocabulary.SPECIES.columns(["species_richness", name]) == [name]


@pytest.mark.parametrize(
    "pair",
    [
        ("LONGITUDE", "LATITUDE"),
        ("site_lon", "site_lat"),
        ("GPS Longitude E", "GPS Latitude N"),
        ("UTM Easting", "UTM Northing"),
        ("X_UTM", "Y_UTM"),
        ("decimalLon", "decimalLat"),
    ],
)
def test_coordinates(pair):
    assert vocabulary.coordinate_pair(["plot", *reversed(pair), "length"]) == pair


@pytest.mark.parametrize(
    "names", [["name.x", "name.y"], ["start_lon", "start_lat", "end_lon", "end_lat"], ["E", "N"]]
)
def test_coordinates_in_doubt_are_not_guessed(names):
    assert vocabulary.coordinate_pair(names) is None


@pytest.mark.parametrize(
    ("judge", "yes", "no"),
    [
        (vocabulary.is_identifier, "gbifID SOURCEID plot_no taxonKey", "humid grid wetness_index"),
        (vocabulary.is_concentration, "Cu_ppm zinc SiO2 K_pct As", "log_zinc d13C cl_mt_1 pH"),
        (vocabulary.is_depth, "depth_cm UpperDepth Horizon", "snow_depth depth_to_rock"),
        (vocabulary.is_uncertainty, "gps_error accuracy_km", "uncertainty age_error"),
        (vocabulary.names_classes, "soil soiltype zone_no LandUse", "ozone county soil_zinc"),
    ],
)
def test_names_mean_what_their_words_say(judge, yes, no):
    assert [name for name in f"{yes} {no}".split() if judge(name)] == yes.split()


@pytest.mark.parametrize(
    "other",
    [
        "bradypus  VARIEGATUS",
        "Bradypus_variegatus",
        "Bradypus variegatus Schinz, 1825",
        "Bradypus variegatus (Schinz, 1825)",
        "Bradypus variegatus Schinz",
        "Bradypus variegatus L.",
        "Bradypus variegatus boliviensis",
        "Bradypus variegatus subsp. gorgon",
        "Bradypus (Scaeopus) variegatus",
        "Bradypus variegatus caribou",
        "B. variegatus",
        "Bradypus variegata",
        "Bradypus varigatus",
    ],
)
def test_names_of_one_species(other):
    names = species_names({"Bradypus variegatus": 20, other: 2}, "species")
    assert set(names.values()) == {"Bradypus variegatus"}


@pytest.mark.parametrize(
    "names",
    [
        ("Eucalyptus macrocarpa", "Eucalyptus microcarpa"),
        ("Great spotted woodpecker", "Great spotted cuckoo"),
        ("Little blue heron", "Little blue penguin"),
        ("Lesser Spotted Eagle", "Lesser Spotted Woodpecker"),
        ("Common blue dove", "Common blue skipper"),
        ("Carex sp. 1", "Carex sp. 2"),
        ("Species A", "Species B"),
        ("Anas platyrhynchos", "Anas platyrhynchos x rubripes"),
        ("awt01", "awt02"),
    ],
)
def test_names_of_two_species(names):
    assert len(set(species_names(dict(zip(names, (20, 2), strict=True)), "species").values())) == 2


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("1991-05-01/1991-05-31", "1991-05-01"),
        ("2007-11-13/15", "2007-11-13"),
        ("2007-11-13T10:00Z/2007-11-14T08:30Z", "2007-11-13 10:00"),
        ("2007-11/12", "2007-11-01"),
        ("1990/1991", "1990-01-01"),
    ],
)
@pytest.mark.parametrize("other", ["2001-06-15", "2001"])
def test_a_range_of_dates_is_its_start(text, start, other):
    column = pd.Series([other, "1999", text, other], name="eventDate")
    expected = [pd.Timestamp(one) for one in (other, "1999", start, other)]
    assert parse_dates(column).tolist() == expected
    assert range_notes(column)[0].startswith("1 dates in eventDate")


def test_slashes_in_one_date_are_no_range():
    column = pd.Series(["2007/11/13", "2008/01/02"])
    assert parse_dates(column).tolist() == [pd.Timestamp("2007-11-13"), pd.Timestamp("2008-01-02")]
    assert range_notes(column) == []
