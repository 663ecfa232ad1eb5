"""The ranges that bytes were made under. Read under others, they would stand for other values.

The original programs note none, so bytes without a note are taken as they come.
"""

import re
from collections.abc import Iterable

from likelymap.exchange.gms.lines import Input
from likelymap.exchange.gms.variables import SPECIES, Variable

NOTE = re.compile(r"# Variable (\d{1,2}) was scaled (.+)")


def ranges_note(variables: Iterable[Variable]) -> str:
    return "".join(f"# Variable {one.index} was scaled {scale_of(one)}\n" for one in variables)


def scale_of(variable: Variable) -> str:
    if variable.kind == SPECIES:  # whose min and max play no part
        return "as presence and absence"
    return f"from {variable.least:.15g} to {variable.greatest:.15g}"


def check_ranges(source: Input, variables: Iterable[Variable]) -> bool:
    """Refuse a note that the parameters contradict, and say whether there is any note."""
    by_index = {variable.index: variable for variable in variables}
    is_noted = False
    for line in source.comments():
        if match := NOTE.fullmatch(line.text):
            is_noted = True
            variable = by_index.get(int(match[1]))
            if variable and match[2] != scale_of(variable):
                raise line.fault(
                    f"{variable.name} was scaled {match[2]}, and the parameters now scale it "
                    f"{scale_of(variable)}. Put the range back, or run the steps again from "
                    "rasteriz on."
                )
    return is_noted
