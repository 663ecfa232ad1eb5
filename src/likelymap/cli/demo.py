"""likelymap demo"""

from dataclasses import dataclass
from pathlib import Path

from likelymap.cli.arguments import Folder, Seed
from likelymap.cli.console import say
from likelymap.cli.groups import Running
from likelymap.options import SEED


@dataclass
class RunningHere(Running):
    output: Folder = Path("demo")


def demo(running: RunningHere, seed: Seed = SEED) -> None:
    """Map a simulated species, and compare the estimated error with the true one.

    Example: likelymap demo -o demo/
    """
    from likelymap.report.terminal import result_lines
    from likelymap.report.wording import DEMO_ERRORS
    from likelymap.workflows.demo import run_demo

    with running.working() as keywords:
        summary = run_demo(seed=seed, **keywords)
    running.report(result_lines(summary), summary)
    if not running.quiet:
        say("\nThe survey is simulated, so the true error is known (RMSE, in percent cover):")
        for key, label in DEMO_ERRORS.items():
            say(f"  {label:<30}{summary['demo'][key]:5.1f}")
