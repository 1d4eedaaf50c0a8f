"""Solving S(11) for k = σ² + ε̂::

k = σ² + Σ m Λ r,    r = k / (k + nΛ)
"""

import math

import numpy as np

from gpcore._arguments import Array
from gpcore.spaces.base import Spectrum

SMALLEST = 1e-290
TABLE = np.linspace(0, 1, 160)


def effective_noise(spectrum: Spectrum, noise_var: float, n: Array) -> Array:
    """The largest root k. It is 0 only without noise, once n reaches the rank."""
    if noise_var > 0:
        return _newton(spectrum, noise_var, n)
    k, short = np.zeros(len(n)), n < spectrum.rank
    if short.any():
        k[short] = _newton(spectrum, 0.0, n[short])
    if (lost := n[short & (k < 2 * SMALLEST)]).size:
        raise ValueError(
            f"with noise_var=0 the believed error underflows from n={lost.min():g}; "
            "use a positive noise_var or a smaller n"
        )
    return k


def _first_guess(spectrum: Spectrum, noise_var: float, n: Array) -> Array:
    """Given s = n/k, both k and n = sk are explicit, so a table over s can be read backwards."""
    top = noise_var + spectrum.trace
    # On short arrays, argmax is quicker than max.
    span = 10 * max(float(n[n.argmax()]), 1) * top / max(noise_var, 1e-30 * top)
    inverse = np.exp(TABLE * -math.log(span)) * (10 * top)  # 1/s, from n = 0.1 upwards
    totals = spectrum.eigenvalues[:, None] + inverse
    k = noise_var + inverse * spectrum.variances.dot(np.reciprocal(totals, out=totals))
    guess: Array = np.interp(n, k / inverse, k)
    return guess


def _newton(spectrum: Spectrum, noise_var: float, n: Array) -> Array:
    """The residual is convex in k, so after one step Newton's method falls to the root.

    The relative error after a step is at most the square of that step.
    """
    variances, signal = spectrum.variances, spectrum.eigenvalues[:, None] * n
    k = _first_guess(spectrum, noise_var, n)
    r = np.empty_like(signal)
    with np.errstate(all="ignore"):  # what goes wrong here is bisected below
        for done in range(60):
            np.divide(k, np.add(signal, k, out=r), out=r)
            first = variances.dot(r)  # on arrays this small, quicker than @
            second = variances.dot(np.square(r, out=r))
            slope = k - first + second  # k (1 - q)
            ratio = (noise_var + second) / slope
            k *= ratio
            if done and not np.count_nonzero((step := np.abs(ratio - 1.0)) > 1e-6):
                break
        # Near an over-fitting peak the slope cancels, and the root loses digits.
        sound = (slope > 1e-4 * k) & (step <= 1e-6) & (k > 0.0)
    if np.count_nonzero(sound) < len(n):
        k[~sound] = _bisect(spectrum, noise_var, n[~sound])
    return k


def _bisect(spectrum: Spectrum, noise_var: float, n: Array) -> Array:
    """Bisect in log k on n = nσ²/k + Σ m (1 - r), with the whole modes subtracted exactly."""
    signal = spectrum.eigenvalues[:, None] * n
    counts, variances = spectrum.multiplicities[:, None], spectrum.variances[:, None]
    low = np.full(len(n), noise_var or SMALLEST)
    high = np.full(len(n), noise_var + spectrum.trace)
    for _ in range(62):
        k = np.sqrt(low) * np.sqrt(high)
        learned = np.where(signal > k, counts, 0)
        parts = np.where(signal > k, learned * k, -n * variances) / (k + signal)
        above = (n - learned.sum(axis=0)) + parts.sum(axis=0) > n * (noise_var / k)
        low, high = np.where(above, low, k), np.where(above, k, high)
    return high
