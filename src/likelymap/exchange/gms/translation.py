"""Rules in the user's own units and number formats."""

import re
from functools import partial

from likelymap.exchange.gms.rule_file import Rules
from likelymap.exchange.gms.variables import REAL, Variable

_NUMBER = r"-?\d+(?:\.\d+)?"
_RANGE = rf"below {_NUMBER}|{_NUMBER} or more|from {_NUMBER} to under {_NUMBER}"


def translate(rules: Rules) -> list[str]:
    lines = []
    for row in rules.table.itertuples():
        text = row.rule
        for variable in rules.predictors:
            if variable.kind == REAL:
                condition = rf"(?<![^\s(])({re.escape(variable.name)} is )({_RANGE})"
                text = re.sub(condition, partial(_with_units, variable), text)
        lines.append(f"{row.order}. {text}")
        if row.formula:
            lines.append(f"   {row.formula}")
        lines.append(
            f"   {row.type} rule: right for {row.correct} of {row.matched} records, "
            f"prior {row.prior:.2f}, posterior {row.posterior:.2f}, z {row.significance:.1f}"
        )
    return lines if lines else ["No rule was significant, so every cell is unpredicted."]


def _with_units(variable: Variable, condition: re.Match[str]) -> str:
    def printed(number: re.Match[str]) -> str:
        return f"{variable.printed(float(number[0]))} {variable.units}".strip()

    return condition[1] + re.sub(_NUMBER, printed, condition[2])
