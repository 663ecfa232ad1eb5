"""A methods paragraph for a paper, and the works that it cites."""

from collections.abc import Mapping
from dataclasses import dataclass

from likelymap.options import FitOptions
from likelymap.report import wording
from likelymap.report.wording import counted, number, percent
from likelymap.summary import ChangeSummary, LayersSummary, Notes, Summary, notes_of

# By how each is cited. These are all the details that the project has checked.
WORKS = {
    "Bonham-Carter 1994": "Bonham-Carter (1994), chapter 9. On weights of evidence.",
    "Linnenbrink et al. 2024": "Linnenbrink et al. (2024). On kNNDM cross-validation.",
    "Meyer and Pebesma 2021": "Meyer and Pebesma (2021). On the area of applicability.",
    "Meyer et al. 2018": "Meyer et al. (2018). On forward selection of predictors.",
    "Milà et al. 2022": "Milà et al. (2022). On NNDM cross-validation.",
    "Nix 1986": "Nix (1986). On BIOCLIM.",
    "Phillips et al. 2006": "Phillips et al. (2006). On Maxent.",
    "Pontius and Si 2014": "Pontius and Si (2014). On the total operating characteristic.",
    "Stockwell and Peters 1999": "Stockwell and Peters (1999). IJGIS 13:143. On GARP.",
}
METHODS = {
    "forest": "a random forest",
    "boosting": "gradient-boosted trees",
    "ensemble": "an ensemble of a forest of randomised trees, GARP (Stockwell and Peters 1999), "
    "Maxent (Phillips et al. 2006) and two smooth logistic regressions",
    "maxent": "Maxent (Phillips et al. 2006)",
    "bioclim": "a BIOCLIM envelope (Nix 1986)",
    "garp": "GARP rule sets (Stockwell and Peters 1999)",
    "weights": "weights of evidence (Bonham-Carter 1994)",
    "belief": "Dempster-Shafer belief functions",
}
FOLDS = {
    "knndm": "folds chosen by k-fold nearest neighbour distance matching (kNNDM; Linnenbrink et "
    "al. 2024)",
    "nndm": "leave-one-out folds with nearest neighbour distance matching (NNDM; Milà et al. 2022)",
}
MOST_NAMED = 20


@dataclass(frozen=True)
class Methods:
    sentences: list[str]

    @property
    def paragraph(self) -> str:
        return " ".join(self.sentences)

    @property
    def references(self) -> list[str]:
        return [work for citation, work in WORKS.items() if citation in self.paragraph]


def model_methods(summary: Summary, options: FitOptions) -> Methods:
    data = wording.rules_of(summary).modelled.format(
        response=summary["response"],
        records=f"{summary['records']['used']:,}",
        background=f"{summary['background']:,}",
        classes=len(summary["classes"]),
    )
    sentences = [f"We modelled {data}, with {_predictors(summary)}, using {_method(summary)}."]
    sentences += _preparation(summary, options)
    sentences += _validation(summary)
    for row in summary.get("comparison", [])[1:]:
        standing = wording.standing(row, summary["method"])
        sentences.append(f"On the same folds, {row['method']} was {standing}.")
    if binary := summary.get("binary"):
        rule = wording.THRESHOLDS[binary["rule"]]
        sentences.append(f"Scores were made binary at {binary['threshold']:.3g}, {rule}.")
        if binary.get("km2") is not None:
            sentences.append(f"The suitable area was {wording.suitable_area(binary)}.")
    share = summary["applicability"]["share_inside"]
    if share is not None:
        sentences.append(_applicability(share, "points" if "points" in summary else "study area"))
    return Methods(sentences)


def _preparation(summary: Summary, options: FitOptions) -> list[str]:
    sampling = options.sampling
    learning = options.learning
    sentences = []
    if options.where:
        sentences.append(f"Only records with {' and '.join(options.where)} were used.")
    if sampling.thin:
        sentences.append(f"Records were thinned to at least {number(sampling.thin)} m apart.")
    if sampling.buffer:
        sentences.append(f"The study area reached {number(sampling.buffer)} m from the records.")
    sentences += _noted(summary, "background")
    if learning.settings:
        sentences.append(f"Settings were {_pairs(learning.settings)}.")
    if summary["tuned"]:
        sentences.append(f"Tuning, repeated within each fold, chose {_pairs(summary['tuned'])}.")
    if learning.max_correlation:
        sentences.append(
            "Within each fold, predictors were dropped until no rank correlation was above "
            f"{learning.max_correlation:g}."
        )
    if learning.select:
        sentences.append(
            "Predictors were chosen by forward selection (Meyer et al. 2018) within each fold."
        )
    return sentences


def _validation(summary: Summary) -> list[str]:
    validation = summary["validation"]
    scheme, scores = validation["scheme"], validation["scores"]
    folds = FOLDS.get(scheme, f"{wording.scheme_name(scheme)} folds")
    others = ", ".join(
        f"{wording.SCORES[key][0].replace('Accuracy', 'accuracy')} {number(scores[key])}"
        for key in ("rmse", "mae", "boyce", "tss", "accuracy")
        if scores.get(key) is not None
    )
    deciding = wording.SCORES[validation["interval"]["score"]][0]
    figures = wording.deciding_figures(validation).removesuffix(")")
    null = _quick_null(validation["null_p"])
    if test := summary.get("noise_test"):
        null = (
            f"As a null model, the whole procedure was repeated on {len(test['null'])} sets of "
            f"unrelated surrogate predictors (p = {test['p']:.2g})."
        )
    pooled = "the held-out predictions"
    if summary["background"] and "null_score" in validation:
        pooled += ", after each fold's were matched to the map's by their ranks in the study area"
    return [
        f"The model was cross-validated on {validation['folds']:,} {folds}, and scores were pooled "
        f"over {pooled}.",
        *_noted(summary, "evenly-spread"),
        f"{deciding} was {figures}, by a jackknife over spatial clusters; {others}).",
        null,
    ]


def _quick_null(p: float) -> str:
    return (
        "As a null model, a small ridge regression on the predictors was ranked among fits to "
        f"at least 99 sets of unrelated surrogate predictors (p = {p:.2g})."
    )


def change_fit_methods(summary: ChangeSummary) -> Methods:
    transitions, validation = summary["transitions"], summary["validation"]
    others = {"all": "all other cells of their class", "stayed": "those that stayed in their class"}
    tested = {
        "spatial blocks": "Transitions were cross-validated on spatial blocks.",
        "not held out": "The weights were given, and were scored without holding cells out.",
        "none": "Too few cells changed for validation.",
    }
    sentences = [
        f"We cross-tabulated the land maps {summary['before']} and {summary['after']}, and "
        f"modelled {counted(len(transitions), 'transition')} with {_predictors(summary)}, using "
        f"{_method(summary)}.",
        f"Changed cells were compared with {others[summary['non_events']]}.",
        tested[validation["scheme"]],
    ]
    if "null_p" in validation:
        commonest = max(transitions, key=lambda one: one["changed"])
        sentences += [
            f"For the commonest transition ({commonest['from']} to {commonest['to']}; "
            f"{commonest['changed']:,} cells), AUC was {wording.deciding_figures(validation)}.",
            _quick_null(validation["null_p"]),
        ]
    share = summary["applicability"]["share_inside"]
    return Methods([*sentences, _applicability(share, "study area")])


def _noted(summary: Notes, code: str) -> list[str]:
    return [note for note in notes_of(summary) if note.code == code]


def _applicability(share: float, whole: str) -> str:
    covered = f"{percent(share)} of the {whole}"
    return f"The area of applicability (Meyer and Pebesma 2021) covered {covered}."


def _predictors(summary: LayersSummary) -> str:
    names = summary["layers"]
    count = counted(len(names), "predictor")
    return f"{count} ({', '.join(names)})" if len(names) <= MOST_NAMED else count


def _method(summary: LayersSummary) -> str:
    return f"{METHODS.get(summary['method'], summary['method'])} in {_program(summary)}"


def _program(summary: Notes) -> str:
    return f"likelymap {summary['version']}"


def _pairs(settings: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in settings.items())
