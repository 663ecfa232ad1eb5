"""How every command reads its words."""

import copy
from typing import Any

from typer.core import TyperCommand, TyperOption

from likelymap.cli.console import refusing
from likelymap.errors import InputError, listing


class Command(TyperCommand):
    """Left to itself, the parser keeps the last of two values for one option."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values = self.values_in(ctx, args)
        for option in self.params:
            if isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                distinct = dict.fromkeys(values.get(option.name or "", ()))
                if len(distinct) > 1:
                    with refusing():
                        raise InputError(
                            f"{'/'.join(option.opts)} takes one value, and was given "
                            f"{listing(distinct)}. Keep one."
                        )
        return super().parse_args(ctx, args)

    def values_in(self, ctx: Any, args: list[str]) -> dict[str, Any]:
        """For each option that the words give, all its values; for each argument, its own."""
        lenient = copy.copy(self)
        lenient.params = list(map(copy.copy, self.params))
        for option in lenient.params:
            if isinstance(option, TyperOption):
                option.multiple = True
        values, _, _ = lenient.make_parser(ctx).parse_args(list(args))
        return values
