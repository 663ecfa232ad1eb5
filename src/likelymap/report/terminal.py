"""What the terminal shows of a model's results."""

from likelymap.report import wording
from likelymap.report.advice import advice
from likelymap.report.wording import SCORES, number
from likelymap.summary import ChangeSummary, Summary


def result_lines(summary: Summary, is_carried: bool = False) -> list[str]:
    records, validation = summary["records"], summary["validation"]
    scores = ", ".join(
        f"{SCORES[key][0]} {number(one)}" for key, one in validation["scores"].items()
    )
    lines = [
        *wording.headlines(summary, is_carried),
        *wording.finding_sentences(summary),
        "",
        f"Map:     {wording.subject(summary)}, by {summary['method']}",
        f"Scores:  {scores} ({wording.scheme_name(validation['scheme'])} folds)",
    ]
    score = validation["interval"]["score"]
    rivals = summary.get("comparison", [])
    for row in rivals:
        place = "mapped" if row is rivals[0] else wording.standing(row, summary["method"])
        lines.append(
            f"Compare: {row['method']} {SCORES[score][0]} {number(row['scores'][score])}, {place}"
        )
    lines.append(f"Records: {records['used']:,} used of {records['read']:,}")
    lines += [f"         {count:,} dropped: {why}" for why, count in records["dropped"].items()]
    return lines + [f"Advice:  {sentence}" for sentence in advice(summary, is_carried)]


def transition_lines(summary: ChangeSummary) -> list[str]:
    lines = [
        f"{one['from']} to {one['to']}: {wording.transition_verdicts(one['validation'])}, "
        f"AUC {number(one['validation']['scores']['auc'])} "
        f"({one['changed']:,} of {one['cells']:,} cells changed)"
        for one in summary["transitions"]
    ]
    return [*lines, wording.change_applicability_sentence(summary)]
