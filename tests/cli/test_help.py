"""The commands' help."""

import pytest
from typer.main import get_command

from likelymap.cli import app
from tests.helpers import likelymap


def commands(group, words=()):
    for name, command in group.commands.items():
        yield from (
            commands(command, (*words, name)) if hasattr(command, "commands") else [(*words, name)]
        )


@pytest.mark.parametrize("words", list(commands(get_command(app))), ids=" ".join)
def test_every_command_has_an_example(words):
    assert f"likelymap {' '.join(words)}" in " ".join(
        likelymap(*words, "--help").stdout.partition("Example")[2].split()
    )
