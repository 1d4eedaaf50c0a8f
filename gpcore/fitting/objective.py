"""Climbing the evidence in a model's continuous parameters."""

import copy
import math
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize
from tqdm import tqdm

from gpcore._arguments import (
    Array,
    require_memory,
    settle,
)
from gpcore._linalg import diagonal, inverse_factor
from gpcore.models import GP
from gpcore.regression import merge_repeats
from gpcore.spaces.base import Space

LEAST_NOISE = 1e-9  # of the prior variance; below it, K is close to singular
STEP = 1e-5  # for the central difference of C in a log-parameter


class Objective:
    """Minus the log evidence, as a function of the logarithms of the free parameters.

    A free noise level is measured relative to the variance, so that a box keeps K invertible.
    """

    def __init__(self, space: Space, model: GP, x: Any, y: ArrayLike, fit_mean: bool) -> None:
        self.space, self.model, self.fit_mean = space, model, fit_mean
        self.x, self.counts, self.labels, self.scatter = merge_repeats(space, x, y)
        self.n = int(self.counts.sum())
        require_memory(8 * len(self.x) ** 2, f"a fit to {len(self.x)} inputs", "use fewer")
        if self.n < 2:
            raise ValueError(f"y must hold at least 2 labels to fit, not {self.n}")
        centre = self.counts @ self.labels / self.n if fit_mean else model.mean
        power = (self.counts @ (self.labels - centre) ** 2 + self.scatter) / self.n
        if power <= 1e-28 * centre**2:
            raise ValueError("every label in y equals the mean, so there is nothing to fit")
        unit = space._prior_variance(model.kernel, self.x).mean() / model.kernel.variance
        if unit == 0:
            raise ValueError("the kernel is zero at every input in x, so there is nothing to fit")
        variance = power / unit
        self.ranges = space._shape_ranges(model.kernel, self.x) | {
            "variance": (1e-8 * variance, 0.1 * variance, 3 * variance, 1e8 * variance),
            "noise_var": (LEAST_NOISE * unit, 1e-3 * unit, unit, 1e8 * unit),
        }

    def hold(self, name: str) -> None:
        least_ratio = self.ranges.pop(name)[0]
        if name == "noise_var" and "variance" in self.ranges and self.model.noise_var:
            most = self.model.noise_var / least_ratio
            low, start, end, high = np.minimum(self.ranges["variance"], most)
            self.ranges["variance"] = (low, start, end, high)

    def point_of(self, model: GP) -> Array:
        ratio = max(model.noise_var / model.kernel.variance, 1e-300)
        values: list[float] = [getattr(model.kernel, name, ratio) for name in self.ranges]
        return np.fromiter(map(math.log, values), np.float64)

    def model_at(self, point: Array) -> GP:
        values = dict(zip(self.ranges, np.exp(point).tolist(), strict=True))
        ratio = values.pop("noise_var", None)
        kernel = copy.copy(self.model.kernel)  # skips the checks, which for a matrix are slow
        settle(kernel, **values)
        noise_var = self.model.noise_var if ratio is None else ratio * kernel.variance
        return GP(kernel, noise_var, self.model.mean)

    def signal(self, model: GP) -> Array:
        if "lengthscale" not in self.ranges:
            return self.unit_signal * model.kernel.variance
        return (
            self.space.gram(model.kernel, self.x, self.x)
            * np.outer(self.counts, self.counts) ** 0.5
        )

    @cached_property
    def unit_signal(self) -> Array:
        kernel, roots = self.model.kernel, np.sqrt(self.counts)
        signal: Array = self.space.gram(kernel, self.x, self.x) * np.outer(
            roots, roots / kernel.variance
        )
        return signal

    def evaluate(self, point: Array) -> tuple[float, Array, GP]:
        """The cost per label, its gradient ½ tr[(K⁻¹ - ααᵀ) ∂K] with α = K⁻¹y, and the model."""
        model = self.model_at(point)
        noise_var, repeats = model.noise_var, self.n - len(self.x)
        signal = self.signal(model)
        whitener = inverse_factor(signal + noise_var * np.eye(len(signal)))
        if whitener is None or (repeats and noise_var == 0):
            return math.inf, np.zeros(len(point)), model
        ones, labels = np.array([np.ones(len(signal)), self.labels]) * self.counts**0.5 @ whitener.T
        if self.fit_mean:
            model = replace(model, mean=float(ones @ labels / (ones @ ones)))
        residual = labels - model.mean * ones
        cost = residual @ residual - 2 * np.log(diagonal(whitener)).sum()
        alpha = residual @ whitener
        pull = whitener.T @ whitener - np.outer(alpha, alpha)
        by_noise = noise_var * np.trace(pull)
        if repeats:
            cost += repeats * math.log(noise_var) + self.scatter / noise_var
            by_noise += repeats - self.scatter / noise_var
        gradient = []
        for name, step in zip(self.ranges, STEP * np.eye(len(point)), strict=True):
            if name == "noise_var":
                gradient.append(by_noise)
            elif name == "variance":
                gradient.append(np.vdot(pull, signal) + by_noise * ("noise_var" in self.ranges))
            else:
                up, down = (self.signal(self.model_at(point + s)) for s in (step, -step))
                gradient.append(np.vdot(pull, up - down) / (2 * STEP))
        return float(cost) / (2 * self.n), np.array(gradient) / (2 * self.n), model


def _descend(objective: Objective, start: Array, bounds: Any) -> tuple[float, Array]:
    # The first step is as long as the gradient. Unscaled, it can leap the peak onto a flat.
    scale = max(1.0, 2 * float(np.linalg.norm(objective.evaluate(start)[1])))

    def scaled(point: Array, /, *_: Any, **__: Any) -> tuple[float, Array]:
        cost, gradient, _model = objective.evaluate(point)
        return cost / scale, gradient / scale

    options: Any = {"ftol": 1e-11 / scale, "gtol": 1e-7 / scale}
    run = optimize.minimize(
        scaled, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return float(run.fun) * scale, run.x


class Optimum(NamedTuple):
    cost: float
    model: GP
    unsettled: list[str]  # the parameters that would do as well at the edge of their range


def optimise(objective: Objective, restarts: int, rng: np.random.Generator) -> Optimum:
    low, first, last, high = np.log(list(objective.ranges.values())).reshape(-1, 4).T
    best = np.clip(objective.point_of(objective.model), low, high)
    if best.size:
        starts = [best, *rng.uniform(first, last, (restarts, best.size))]
        progress = tqdm(starts, desc="fit", unit=" starts", delay=2, leave=False)
        runs = [_descend(objective, start, optimize.Bounds(low, high)) for start in progress]
        best = min(runs, key=lambda run: run[0])[1]
    cost, _, model = objective.evaluate(best)
    unsettled = []
    for index, name in enumerate(objective.ranges):
        edge = best.copy()
        edge[index] = min(low[index], high[index], key=lambda end: abs(end - best[index]))
        if math.isfinite(cost) and objective.n * (objective.evaluate(edge)[0] - cost) < 1e-3:
            unsettled.append(name)
    return Optimum(cost, model, unsettled)
