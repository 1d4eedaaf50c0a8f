"""What the benchmarks share."""

import resource
import sys
import time
from collections.abc import Callable
from typing import TypeVar

import gpcore as gp

Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def best_times(*jobs: Callable[[], object], rounds: int) -> list[float]:
    """The shortest time of each job, taking turns so that all meet the same machine."""
    times = [[timed(job)[0] for job in jobs] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def figure_1(noise_var: float) -> gp.Problem:
    teacher = gp.GP(gp.RBF(10**0.5), noise_var=1.0)
    return gp.Problem(gp.Hypercube(10), gp.GP(gp.RBF(2 * 10**0.5), noise_var), teacher=teacher)


def peak_gigabytes() -> float:
    """The most memory that this process has held."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
