"""Choosing what to tune, and checking the result."""

import math
import warnings
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from gpcore._arguments import AccuracyWarning, Seed, generator, instance, integer, one_of
from gpcore.fitting.objective import Objective, Optimum, optimise
from gpcore.kernels.random_walk import RandomWalk
from gpcore.models import GP, check_model
from gpcore.spaces.base import Space

LONGEST_WALK = 256


def fit(
    space: Space,
    model: GP,
    x: Any,
    y: Any,
    *,
    fixed: str | Collection[str] = (),
    fit_mean: bool = False,
    restarts: int = 4,
    seed: Seed = None,
) -> GP:
    """The model with the parameters that maximise the evidence of the labels y at inputs x::

        log P(y) = -½ (y - μ)ᵀ K⁻¹ (y - μ) - ½ log det 2πK

    It tunes ``"variance"``, ``"noise_var"`` and the kernel's ``"lengthscale"`` or, for a
    ``RandomWalk``, its ``"p"`` (up to 256; ``a`` stays, since mostly p/a matters). Those named in
    ``fixed`` are held. Labels that are not centred need ``fit_mean=True``, which tunes μ too.

    The search starts from ``model`` and from ``restarts`` random points. It warns if a
    parameter would do as well at the edge of its range, since the data then do not settle it.
    """
    check_model(space, model)
    instance("fit_mean", fit_mean, (bool, np.bool_), "True or False")
    instance("fixed", fixed, Collection, '["noise_var"]')
    restarts, rng = integer("restarts", restarts, at_least=0), generator(seed)
    held, kernel = {fixed} if isinstance(fixed, str) else set(fixed), model.kernel
    if "mean" in held:
        raise ValueError("fixed need not name the mean, which is held unless fit_mean=True")
    whole = ("p", "a") if isinstance(kernel, RandomWalk) else ()

    def tuned(start: GP, restarts: int) -> Optimum:
        objective = Objective(space, start, x, y, fit_mean)
        for name in held:
            one_of("each name in fixed", name, *objective.ranges, *whole)
        for name in held.difference(whole):
            objective.hold(name)
        return optimise(objective, restarts, rng)

    best = tuned(model, restarts)
    if isinstance(kernel, RandomWalk) and "p" not in held:
        start, walk = best.model, replace(kernel, variance=best.model.kernel.variance)
        at_length = cache(lambda p: tuned(replace(start, kernel=replace(walk, p=p)), 1))
        p = _best_length(lambda p: at_length(p).cost, kernel.p)
        best = min(best, at_length(p), key=lambda found: found.cost)
        if p >= LONGEST_WALK:
            best.unsettled.append("p")
    if best.cost == math.inf:
        raise ValueError("K is singular at every starting point; raise noise_var, or let it vary")
    for name in best.unsettled:
        message = f"these data do not settle {name}: it does as well at the edge of its range"
        warnings.warn(message, AccuracyWarning, stacklevel=2)
    return best.model


def _best_length(cost: Callable[[int], float], p: int) -> int:
    """Walk downhill by factors of two, then by ever smaller ones."""
    for factor in (2, 1.4, 1.2, 1.1, 1.05, 1):
        while True:
            up, down = max(p + 1, round(p * factor)), min(p - 1, round(p / factor))
            best = min(p, max(down, 0), min(up, max(p, LONGEST_WALK)), key=cost)
            if best == p:
                break
            p = best
    return p
