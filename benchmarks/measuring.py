"""Clocks and tables."""

import subprocess
import sys
import time


def best_time(work, repeats=3, clock=time.process_time):
    """The least of a few timings, in CPU seconds unless another clock is given."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def wall_time(work, repeats=3):
    return best_time(work, repeats, time.perf_counter)


def command(*arguments, **options):
    line = [sys.executable, "-m", "likelymap", *map(str, arguments)]
    return subprocess.run(line, check=True, capture_output=True, text=True, **options)


def header(*names):
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)
