"""For test_every_option: each command's main modes, and a value to try for each option.

A new option needs a line in CASES, and its flag under ``refuses`` in the modes that cannot use it.
Any file that it names is made in ``option_study.py``.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Case:
    value: str = ""
    beside: str = ""  # inputs or options that it needs, which the run without it gets too
    swap: tuple[str, str] | None = None  # an input of the mode, and the one that it needs instead


@dataclass(frozen=True)
class Mode:
    command: str
    words: str
    refuses: str = ""  # every other option must change the result
    cases: dict[str, Case | str] = field(default_factory=dict)  # in place of those in CASES
    # Options that hold without changing anything here, such as a seed where nothing is random.
    holds: str = ""


# These say where and how fast, and have tests of their own.
NOT_OF_THE_RESULT = {"--output", "--overwrite", "--threads"}

PROFILE = "--observed zinc --predicted guess --outputs expected_error"
CASES: dict[str, Case | str] = {
    "--quiet": "",
    "--seed": "7",
    "--scheduler": "stand-in",
    "--outputs": "dissimilarity",
    "--response": "lead",
    "--task": "quantity",
    # Reading
    "--where": "side=west",
    "--x": Case("moved_x", "--x x --y y"),
    "--y": Case("moved_y", "--x x --y y"),
    "--crs": "EPSG:23032",
    "--sheet": Case("part", swap=("sites.csv", "sites.xlsx")),
    "--encoding": Case("cp850", "--where word=café", ("sites.csv", "dos.csv")),
    "--keep-uncertain": Case(swap=("sites.csv", "doubtful.csv")),
    "--keep-fossils": Case(swap=("sites.csv", "doubtful.csv")),
    # Opening
    "--use": "rain,rock",
    "--categorical": Case("rock", swap=("layers", "ordered")),
    "--continuous": "rock",
    "--match": "heat=noise",
    "--nodata": "rock=10",
    "--area": "west.gpkg",
    # Folding
    "--folds": "cluster",
    "--fold-count": "3",
    "--fold-size": "900",
    "--group": "plot",
    "--time": "year",
    # Fitting
    "--method": "maxent",
    "--set": "n_estimators=3",
    "--tune": "",
    "--try": "max_depth=1,2",
    "--by": "side",
    "--buffer": "250",
    "--thin": "250",
    "--background": "40",
    "--target-group": "others.csv",
    "--effort": "effort.tif",
    "--select": Case(beside="--use heat,rain,noise"),
    "--max-correlation": Case("0.01", "--use heat,rain,noise"),
    "--noise-test": "1",
    "--threshold": "10th-percentile",
    "--hide-records": "",
    # predict, explain and aoa
    "--baseline": Case("fitted", swap=("fitted/model.likelymap", "alone.likelymap")),
    "--carry-over": Case("other_units/rock.tif", swap=("layers", "layers/heat.tif")),
    "--everywhere": "",
    "--ignore-ranges": Case(swap=("layers", "other_units")),
    "--at": "501050 5299050",
    "--weights": "heat=1,rain=3,rock=0,noise=0",
    "--distance": "mahalanobis",
    "--rule": "vignette",
    "--observed": Case("lead", PROFILE),
    "--predicted": Case("lead", PROFILE),
    "--next-sites": "2",
    # simulate and combine
    "--means": "0,0",
    "--widths": "1,1",
    "--design": "regular",
    "--count": "20",
    "--clusters": "3",
    "--radius": "500",
    "--curve": "layers/heat.tif=curve.csv",
    "--reliability": "masses=0.5",
    # autocorrelation
    "--column": "lead",
    "--versus": "guess",
    "--log": "",
    "--surrogates": "2",
    "--kind": "spectral",
    "--from": "1905",
    "--to": "1930",
    "--interpolate": Case(swap=("sites.csv", "gaps.csv")),
    "--lags": "3",
    "--window": "2",
    "--experiment": Case(beside="--repeats 2"),
    "--repeats": "3",
    "--held-out": "12",
    "--neighbours": "3",
    "--permutations": "29",
    "--bands": "4",
    "--cutoff": "700",
    "--model": "exponential",
    "--sample": "30",
    "--shift-within": Case("effort.tif", "--surrogates 2"),
    # change
    "--transitions": "1:2",
    "--steps": "2",
    "--ranges": "coarse.dcf",
    "--non-events": "stayed",
    "--fix-abnormal-weights": "",
    "--like-dinamica": "",
    "--increment": "heat=0.5",
    "--minimum-delta": "40",
    "--maximum-delta": "20",
    "--tolerance-angle": "20",
    "--replicates": "2",
    "--matrix": "rates.csv",
    "--patches": "patches.csv",
    "--expander-patches": "patches.csv",
    "--expander-shares": "shares.csv",
    "--prune-factor": "1",
    "--probability": "changing",
    # gms
    "-data": Case("../elsewhere", swap=("here", "empty")),
    "-file": "prelim",
    "-all": "",
    "-layer": Case("2", swap=("points", "grid")),
    "-variable": "1",
    "-prop": "",
    "-noreplace": "",
    "-resamples": "50",
    "-pnm": "",
}

READING = "--where --x --y --crs --sheet --encoding "
KEEPING = "--keep-uncertain --keep-fossils "
FOLDING = "--folds --fold-count --fold-size --group --time "
OF_PRESENCES = "--background --target-group --effort "
OF_SERIES = "--from --to --interpolate --lags --window --experiment --repeats --held-out "
OF_SPACE = "--neighbours --distance --permutations --bands --cutoff --model --sample "
OF_WEIGHTS = "--ranges --weights --fix-abnormal-weights --like-dinamica "
OF_RANGES = "--increment --minimum-delta --maximum-delta --tolerance-angle "

FOREST = "--method forest --set n_estimators=2 --fold-count 2 "
PRESENCES = "sites.csv layers --use heat,rock --method bioclim --fold-count 2 --outputs prediction "
OF_BIOCLIM = {
    "--set": "trim=0.1",
    "--try": "trim=0.1,0.2",
    "--tune": Case(beside=FOREST + "--set n_estimators=1"),
    "--response": "found",
}
OF_FOREST = {"--method": Case("boosting", "--set max_features=0.9 --try max_iter=2")}
OF_COUNTS = {"--task": Case("quantity", "--response found")}
OF_QUANTITIES = {"--continuous": Case("rock", "--continuous heat")}
IN_SPACE = {"--distance": "500", "--time": "year"}
CHANGE = "land_0.tif land_1.tif layers --use heat,rock --fold-count 2 "
OF_CHANGE = {"--weights": "coarse.dcf", "--method": "bioclim", "--set": "prior=even"}

MODES = {
    "demo": Mode("demo", ""),
    "run on presences": Mode("run", PRESENCES, "--task", OF_BIOCLIM),
    "run on a quantity": Mode(
        "run",
        f"sites.csv layers --response zinc --use heat,rock --outputs prediction {FOREST}",
        OF_PRESENCES + "--threshold",
        OF_FOREST | OF_COUNTS,
    ),
    "run by a column": Mode(
        "run",
        PRESENCES + "--by all",
        "--task",
        OF_BIOCLIM,
    ),
    "run with no layers": Mode(
        "run",
        f"sites.csv --response zinc --use heat,rock {FOREST}",
        OF_PRESENCES + "--threshold --buffer --outputs --scheduler --nodata --area "
        "--continuous --keep-uncertain",
        OF_FOREST | OF_COUNTS | {"--crs": "EPSG:3857"},
    ),
    "predict maps": Mode("predict", "fitted/model.likelymap layers --outputs binary", READING),
    "predict at points": Mode(
        "predict",
        "fitted/model.likelymap sites.csv layers",
        "--baseline --everywhere --outputs --scheduler",
    ),
    "predict from a table": Mode(
        "predict",
        "fitted/model.likelymap sites.csv",
        "--baseline --everywhere --outputs --scheduler --carry-over --ignore-ranges --nodata "
        "--area --x --y --crs --match",
    ),
    "explain": Mode(
        "explain",
        "fitted/model.likelymap layers --at 501550 5298550",
        "",
        {"--nodata": Case("heat=none", swap=("layers", "masked"))},
    ),
    "aoa of a model": Mode(
        "aoa",
        "fitted/model.likelymap layers --outputs applicable",
        READING
        + FOLDING
        + KEEPING
        + "--continuous "
        + "--weights --distance --rule --observed --predicted --task --categorical --use",
        holds="--seed",
    ),
    "aoa of records": Mode(
        "aoa", "sites.csv layers --outputs applicable", "--everywhere --task --match"
    ),
    "folds": Mode(
        "folds",
        "sites.csv layers",
        "--task",
        {"--response": "found", "--use": Case("rain", "effort.tif")},
    ),
    "folds with no layers": Mode(
        "folds",
        "sites.csv --response found",
        "--use --categorical --continuous --nodata --area --keep-uncertain",
    ),
    "inspect both": Mode("inspect", "sites.csv layers --response found"),
    "inspect layers": Mode("inspect", "layers", READING + KEEPING + "--response --task"),
    "inspect records": Mode(
        "inspect",
        "sites.csv --response found",
        "--use --categorical --continuous --nodata --keep-uncertain",
    ),
    "simulate": Mode(
        "simulate", "layers --continuous rock --radius 800", "--design", OF_QUANTITIES
    ),
    "simulate at random": Mode(
        "simulate", "layers --continuous rock --design random", "--clusters --radius", OF_QUANTITIES
    ),
    "combine": Mode(
        "combine",
        "masses.tif --curve layers/rain.tif=curve.csv",
        "",
        {"--rule": "yager", "--outputs": "belief"},
    ),
    "combine one source": Mode(
        "combine", "masses.tif", "--rule", {"--rule": "yager", "--outputs": "belief"}
    ),
    "autocorrelation of a series": Mode(
        "autocorrelation",
        "sites.csv --column zinc --time year",
        OF_SPACE
        + "--shift-within --continuous --nodata --area --kind --repeats --held-out --x --y --crs",
        IN_SPACE | {"--time": "day"},
    ),
    "autocorrelation of points": Mode(
        "autocorrelation",
        "sites.csv --column zinc",
        OF_SERIES + "--kind --continuous --nodata --area",
        IN_SPACE,
    ),
    "autocorrelation of a raster": Mode(
        "autocorrelation",
        "layers --column rock --continuous rock --sample 60 --permutations 19",
        OF_SERIES + READING + "--kind --time --shift-within",
        IN_SPACE | OF_QUANTITIES | {"--column": "heat", "--versus": "rain"},
    ),
    "change fit": Mode("change fit", CHANGE, "", OF_CHANGE),
    "change fit by another method": Mode(
        "change fit",
        CHANGE + "--method bioclim",
        OF_WEIGHTS + OF_RANGES,
        OF_CHANGE | {"--method": "belief", "--set": "trim=0.1"},
    ),
    "change fit with given weights": Mode(
        "change fit",
        CHANGE + "--weights changing/weights.dcf",
        OF_RANGES + "--ranges --fix-abnormal-weights --method",
        OF_CHANGE | {"--use": "heat,rain,rock"},
    ),
    "change simulate": Mode(
        "change simulate", "changing land_1.tif layers", "", {"--distance": "heat=2"}
    ),
    "change compare": Mode("change compare", "land_0.tif land_1.tif land_2.tif"),
    # A step's first words are its working directory, and the file on its standard input.
    "gms rasteriz": Mode("gms rasteriz", "here points", "", {"-file": "other_points"}),
    "gms rasteriz a grid": Mode(
        "gms rasteriz", "here grid -layer 3", "-all", {"-file": "other_grid"}
    ),
    "gms describe a grid": Mode(
        "gms rasteriz",
        "here grid -layer 2",
        "-all -variable",
        {
            "-file": "other_grid",
            "-layer": "3",
            "-data": Case("../elsewhere", "-file grid", ("here", "empty")),
        },
        holds="--quiet",
    ),
    "gms presampl": Mode("gms presampl", "here points"),
    "gms initial": Mode(
        "gms initial", "here points", "", {"-data": Case("../elsewhere", swap=("here", "samples"))}
    ),
    "gms explain": Mode(
        "gms explain", "here points", "", {"-data": Case("../elsewhere", swap=("here", "samples"))}
    ),
    "gms predict": Mode("gms predict", "here points", holds="--quiet"),
    "gms verify": Mode("gms verify", "here test", "", {"-file": "train"}, holds="--quiet"),
    "gms image": Mode("gms image", "here layer00", "", {"-file": "layer01"}),
    "gms translat": Mode("gms translat", "here points", holds="--quiet"),
}
