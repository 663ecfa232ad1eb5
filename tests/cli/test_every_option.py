"""Every option of every command either changes the result, or is refused by name."""

import json
import re
import shutil
from contextlib import chdir
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from typer.core import TyperOption
from typer.main import get_command
from typer.testing import CliRunner

from likelymap.cli import app
from likelymap.mapping.workers import Workers
from likelymap.results import results
from likelymap.validation import quick_null
from likelymap.workflows import demo
from tests.cli.option_cases import CASES, MODES, NOT_OF_THE_RESULT, Case
from tests.cli.option_study import make_study

# These quote the options, and so would differ even if nothing came of them.
QUOTING = {"run.toml", "report.html", "model.likelymap"}


def commands(group, path=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


FLAGS = {
    name: [option.opts[0] for option in command.params if isinstance(option, TyperOption)]
    for name, command in commands(get_command(app))
}
TRIALS = [
    (name, flag)
    for name, mode in MODES.items()
    for flag in FLAGS[mode.command]
    if flag not in NOT_OF_THE_RESULT
]


class Outcome(NamedTuple):
    status: int
    said: str
    files: dict


@pytest.fixture(scope="module", autouse=True)
def study(tmp_path_factory):
    def on_cluster(workers, task, work, items, files=()):
        if workers.scheduler:
            print("The cluster was asked.")
        return workers.each(task, work, items)

    with chdir(tmp_path_factory.mktemp("study")), pytest.MonkeyPatch.context() as patch:
        patch.setattr(Workers, "spread", on_cluster)
        # For speed: a small null and demo, and no reports, which are not compared anyway.
        patch.setattr("typer.testing._get_command", cache(get_command))
        patch.setattr(quick_null, "SURROGATES", 2)
        patch.setattr(quick_null, "WITH_IMPORTANCE", 2)
        patch.setattr(demo, "SHAPE", (30, 40))
        patch.setattr(demo, "clustered_cells", lambda land, *_: np.flatnonzero(land)[::9])
        patch.setattr(results, "write_page", lambda path, *_: path.touch())
        make_study()
        yield


def merged(*texts):
    """The words of them all. An option in a later text replaces the same in an earlier one."""
    arguments, options = [], {}
    for text in texts:
        start, *parts = re.split(r"(?:^| )(?=--?[a-z])", text)
        arguments += start.split()
        options |= {part.split()[0]: part.split() for part in parts}
    return [*arguments, *(word for words in options.values() for word in words)]


def contents(folder):
    files = {}
    for path in sorted(folder.rglob("*")):
        if path.name == "summary.json":
            summary = json.loads(path.read_bytes())
            files[path] = {key: summary[key] for key in summary.keys() - {"repeat", "seed"}}
        elif path.is_file() and path.name not in QUOTING:
            files[path] = path.read_bytes()
    return files


@cache
def outcome(command, words):
    folder = Path("gms/out" if command.startswith("gms") else "out").absolute()
    shutil.rmtree(folder, ignore_errors=True)
    home, piped = Path(), None
    if command.startswith("gms"):
        start, source, *words = words
        home = shutil.copytree(f"gms/{start}", folder)
        piped = Path("gms/here", source).read_bytes()
    for flag, value in (("--output", "out"), ("--threads", "1")):
        if flag in FLAGS[command]:
            words = [*words, flag, value]
    with chdir(home):
        result = CliRunner().invoke(app, [*command.split(), *words], piped, catch_exceptions=False)
    said = re.sub(r"Compiling .*\n", "", result.output)
    return Outcome(result.exit_code, said, contents(folder))


def test_every_command_has_a_mode_and_every_case_an_option():
    assert {mode.command for mode in MODES.values()} == set(FLAGS)
    assert set(CASES) == {flag for flags in FLAGS.values() for flag in flags} - NOT_OF_THE_RESULT
    for mode in MODES.values():
        assert {*mode.refuses.split(), *mode.holds.split()} <= set(FLAGS[mode.command])


@pytest.mark.parametrize(("name", "flag"), TRIALS)
def test_an_option_changes_the_result_or_is_refused(name, flag):
    mode = MODES[name]
    case = mode.cases.get(flag, CASES[flag])
    case = case if isinstance(case, Case) else Case(case)
    swaps = dict([case.swap] if case.swap else [])

    def run(*more, beside=case.beside):
        words = merged(mode.words, beside, *more)
        return outcome(mode.command, tuple(swaps.get(word, word) for word in words))

    if flag in mode.refuses.split():
        given = run(f"{flag} {case.value}", beside="")
        assert given.status == 2, given.said
        # A setting or a task may be named without the dashes.
        assert flag.strip("-") in given.said.replace("_", "-").removeprefix("Error"), given.said
        return
    given = run(f"{flag} {case.value}")
    assert given.status == 0, given.said
    assert (given == run()) == (flag in mode.holds.split())
