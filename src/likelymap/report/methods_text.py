"""A methods paragraph for a paper, and the works that it cites."""

from dataclasses import dataclass

from likelymap.report import wording
from likelymap.report.wording import Summary, counted, number, percent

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
        return " ".join(filter(None, self.sentences))

    @property
    def references(self) -> list[str]:
        return [work for citation, work in WORKS.items() if citation in self.paragraph]


def model_methods(summary: Summary) -> Methods:
    response, used = summary["response"], f"{summary['records']['used']:,}"
    data = {
        "presence-only": f"relative suitability from {used} presence records and "
        f"{summary['background']:,} background points",
        "presence-absence": f"the probability of presence ({response}) from {used} records of "
        "presence or absence",
        "classes": f"{len(summary['classes'])} classes of {response} from {used} records",
        "quantity": f"{response} from {used} records",
    }[summary["task"]]
    given = wording.given(summary)
    binary, rivals = summary.get("binary"), summary.get("comparison", [])[1:]
    return Methods(
        [
            f"We modelled {data}, with {_predictors(summary)}, using {_method(summary)}.",
            *(note for note in summary["notes"] if note.startswith("The background")),
            f"Settings were {_pairs(given['set'])}." if given.get("set") else "",
            f"Tuning, repeated within each fold, chose {_pairs(summary['tuned'])}."
            if summary.get("tuned")
            else "",
            "Predictors were chosen by forward selection (Meyer et al. 2018) within each fold."
            if given.get("select")
            else "",
            *_validation(summary),
            *(
                f"On the same folds, {row['method']} was "
                f"{wording.standing(row, summary['method'])}."
                for row in rivals
            ),
            f"Scores were made binary at {binary['threshold']:.3g}, "
            f"{wording.THRESHOLDS[binary['rule']]}."
            if binary
            else "",
            _applicability(summary),
        ]
    )


def _validation(summary: Summary) -> list[str]:
    validation = summary["validation"]
    interval, scheme, scores = validation["interval"], validation["scheme"], validation["scores"]
    folds = FOLDS.get(scheme, f"{wording.scheme_name(scheme)} folds")
    others = ", ".join(
        f"{wording.SCORES[key][0].replace('Accuracy', 'accuracy')} {number(scores[key])}"
        for key in ("rmse", "mae", "boyce", "tss", "accuracy")
        if scores.get(key) is not None
    )
    sentences = [
        f"The model was cross-validated on {validation['folds']:,} {folds}, and scores were pooled "
        "over the held-out predictions.",
        *(note for note in summary["notes"] if "kNNDM chose random folds" in note),
        f"{wording.SCORES[interval['score']][0]} was {scores[interval['score']]:.2f} (95% interval "
        f"{interval['low']:.2f} to {interval['high']:.2f}, by a jackknife over spatial clusters; "
        f"{others}).",
    ]
    test, p = summary.get("noise_test"), validation["null_p"]
    if test:
        sentences.append(
            f"As a null model, the whole procedure was repeated on {len(test['null'])} sets of "
            f"unrelated surrogate predictors (p = {test['p']:.2g})."
        )
    elif p is not None:
        sentences.append(
            "As a null model, an additive ridge regression on the predictors was ranked among "
            f"fits to at least 99 sets of unrelated surrogate predictors (p = {p:.2g})."
        )
    return sentences


def change_fit_methods(summary: Summary) -> Methods:
    transitions = summary["transitions"]
    commonest, scheme = (
        max(transitions, key=lambda one: one["changed"]),
        summary["validation"]["scheme"],
    )
    tested = {
        "spatial blocks": "Transitions were cross-validated on spatial blocks.",
        "not held out": "The weights were given, and were scored without holding cells out.",
        "none": "Too few cells changed for validation.",
    }[scheme]
    return Methods(
        [
            f"We cross-tabulated the land maps {summary['before']} and {summary['after']}, and "
            f"modelled {counted(len(transitions), 'transition')} with {_predictors(summary)}, "
            f"using {_method(summary)}.",
            "Changed cells were compared with "
            + (
                "all other cells of their class."
                if summary["non_events"] == "all"
                else "those that stayed in their class."
            ),
            tested,
            f"For the commonest transition ({commonest['from']} to {commonest['to']}; "
            f"{commonest['changed']:,} cells), AUC was {wording.auc_text(summary['validation'])}."
            if scheme != "none"
            else "",
            _applicability(summary),
        ]
    )


def change_simulation_methods(summary: Summary) -> Methods:
    renewed = ", ".join(summary["distances"])
    return Methods(
        [
            f"Starting from {summary['start']}, we simulated {counted(summary['steps'], 'step')} "
            f"of land change in {counted(summary['replicates'], 'replicate')} with "
            f"{_program(summary)}.",
            "In each step, a transition's demand was its rate times the cells then in its class.",
            "Change was allocated by the modelled transition probabilities, partly by expanding "
            "existing patches and partly by starting new ones.",
            f"Distances ({renewed}) were computed anew before each step." if renewed else "",
        ]
    )


def change_comparison_methods(summary: Summary) -> Methods:
    ours, distance, chance = (
        number(summary["scores"][name]["figure_of_merit"])
        for name in ("simulated", "distance", "random")
    )
    return Methods(
        [
            f"We compared simulated with observed change on {summary['cells']:,} cells with "
            f"{_program(summary)}.",
            "The figure of merit (hits over the sum of hits, misses, wrong hits and false alarms) "
            f"was {ours}, against {distance} for the same amount of change placed nearest to each "
            f"new class, and {chance} for random placing.",
            "Near misses were measured by reciprocal fuzzy similarity in windows of rising size.",
            "Probability maps were assessed by the total operating characteristic (Pontius and Si "
            "2014)." * bool(summary["toc"]),
        ]
    )


def _applicability(summary: Summary) -> str:
    share = summary["applicability"]["share_inside"]
    if share is None:
        return ""
    return (
        f"The area of applicability (Meyer and Pebesma 2021) covered {percent(share)} of the "
        "study area."
    )


def _predictors(summary: Summary) -> str:
    names = summary["layers"]
    return counted(len(names), "predictor") + f" ({', '.join(names)})" * (len(names) <= MOST_NAMED)


def _method(summary: Summary) -> str:
    return f"{METHODS.get(summary['method'], summary['method'])} in {_program(summary)}"


def _program(summary: Summary) -> str:
    return f"likelymap {summary['version']}"


def _pairs(settings: Summary) -> str:
    return ", ".join(f"{name} = {value}" for name, value in settings.items())
