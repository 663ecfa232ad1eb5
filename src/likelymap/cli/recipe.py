"""A TOML file in place of a command's arguments."""

import json
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from likelymap.cli.command import Command
from likelymap.cli.console import refusing
from likelymap.errors import InputError
from likelymap.options import UnusedOptions
from likelymap.recipes import Recipe, as_arguments, read_recipe
from likelymap.spelling import flag

# The file's keys that are not the library's keywords.
KEYS = {"settings": "set", "tune": "try"}
# Giving one of these after the file replaces the other too.
RIVALS = {"tune": "candidates", "candidates": "tune"}


@dataclass
class RecipeFile:
    """The file that a command's options came from, if any."""

    path: Path | None = None
    recipe: Recipe = field(default_factory=dict)  # the part that no later option replaced
    notes: list[str] = field(default_factory=list)

    def without_unused(self, keywords: dict[str, Any], error: UnusedOptions) -> dict[str, Any]:
        """A file that likelymap wrote must repeat, so what it wrote there is dropped, not refused.

        Any other unused option is the user's, and is raised again.
        """
        kept = dict(keywords)
        written = self._as_written()
        for name in error.names:
            option, _, setting = name.partition(".")
            key = KEYS.get(option, option)
            is_ours = key in written and self.recipe.get(key) == written[key]
            if not is_ours or kept.get(option) is None or (setting and setting not in kept[option]):
                raise error
            values = kept.pop(option)
            if setting:
                kept[option] = {one: value for one, value in values.items() if one != setting}
            self.notes.append(
                f"In {self.path}, {setting or key} changes nothing, so it was left out. Remove it."
            )
        return kept

    def _as_written(self) -> Recipe:
        if self.path is None:
            return {}
        try:
            summary = json.loads(self.path.with_name("summary.json").read_bytes())
            return dict(summary["repeat"]["settings"])
        except OSError, ValueError, LookupError, TypeError:
            return {}


class TakesRecipe(Command):
    """Options beside the file replace the file's. The command finds it as ``context.obj``."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.values_in(ctx, args)
        first = given.pop("records", None) or ""
        ctx.obj = RecipeFile()
        if first.lower().endswith(".toml"):
            with refusing():
                ctx.obj = self._read(Path(first), set(given) - {"layers"})
            rest = list(args)
            rest.remove(first)
            args = [*as_arguments(ctx.obj.recipe), *rest]
        return super().parse_args(ctx, args)

    def _read(self, path: Path, given: set[str]) -> RecipeFile:
        given |= {RIVALS[name] for name in given & RIVALS.keys()}
        by_flag: dict[str, Any] = {word: one for one in self.params for word in one.opts}
        found = RecipeFile(path)
        for key, value in read_recipe(path).items():
            parameter = by_flag.get(key, by_flag.get(flag(key)))
            if parameter is None:
                keys = [word.lstrip("-").replace("-", "_") for word in by_flag]
                guess = "".join(f"write {one}, or " for one in get_close_matches(key, keys, 1))
                raise InputError(
                    f"{path} has the key {key}, which is no option of {self.name}. To mend it, "
                    f"{guess}remove that line."
                )
            is_flag = getattr(parameter, "is_flag", False)
            if is_flag != isinstance(value, bool):
                wanted = (
                    "true or false, without quotes" if is_flag else "a value, not true or false"
                )
                raise InputError(f"In {path}, {key} takes {wanted}. Correct that line.")
            if parameter.name not in given:
                found.recipe[key] = value
            elif key != "output":
                found.notes.append(f"The command's options replace {key} in {path}.")
        return found
