"""likelymap demo"""

from pathlib import Path

import likelymap.defaults as defaults
from likelymap.cli import options
from likelymap.cli.console import print_results, say, working


def demo(
    output: options.Folder = Path("demo"),
    seed: options.Seed = defaults.SEED,
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Map a simulated species, and compare the estimated error with the true one.

    Example: likelymap demo -o demo/
    """
    with working(threads, quiet) as workers:
        from likelymap.report.wording import DEMO_ERRORS
        from likelymap.workflows.demo import run_demo

        summary = run_demo(output, seed, workers, overwrite)
    if not quiet:
        print_results(summary, output)
        say("\nThe survey is simulated, so the true error is known (RMSE, in percent cover):")
        for key, label in DEMO_ERRORS.items():
            say(f"  {label:<30}{summary['demo'][key]:5.1f}")
