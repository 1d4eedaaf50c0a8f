"""The variational approximation of Malzahn and Opper, on a finite space::

P = (C⁻¹ + diag t)⁻¹,    tᵢ = νᵢ / kᵢ,    kᵢ = σ² + Pᵢᵢ,    νᵢ = n ωᵢ
"""

import numpy as np

from gpcore._arguments import Array, require_memory
from gpcore._linalg import diagonal, inverse_factor
from gpcore.problem import Problem
from gpcore.spaces.finite import FiniteSpace
from gpcore.theory.eigenvalue import Prediction


def variational_prediction(
    problem: Problem, seen: FiniteSpace, true: FiniteSpace, n: Array
) -> Prediction:
    """The true error is the derivative of P in the direction of the teacher."""
    size, weights, noise_var = true.size, true.input_weights, problem.student.noise_var
    require_memory(10 * size**2, f"the variational theory on {size} inputs", "use simulate_curve")
    own = seen._covariance(problem.student.kernel).matrix
    k, rows, learned = noise_var + diagonal(own), [], []
    sizes, order = np.unique(n, return_inverse=True)
    for examples in sizes:  # each k lies above the next
        k, t, posterior, slope = _newton(own, noise_var, examples * weights, k)
        error = believed = np.maximum(diagonal(posterior), 0)
        if not problem.matched:
            left = np.eye(size) - posterior * t
            taught = true._second_moment(problem._truth.kernel, problem._offset)
            source = np.vecdot(left @ taught, left) + problem._truth.noise_var * slope.sum(axis=1)
            error = np.maximum(np.linalg.solve(np.eye(size) - slope, source), 0)
        rows.append([error, believed])
        learned.append(t @ believed)
    errors: Array = np.array(rows)[order]
    modes = np.array(learned)[order]
    details = {"input_errors": errors[:, 0], "modes_learned": modes}
    return Prediction(errors[:, 0] @ weights, errors[:, 1] @ weights, modes, details.copy)


def _newton(own: Array, noise_var: float, nu: Array, k: Array) -> tuple[Array, Array, Array, Array]:
    """Pᵢᵢ is concave in k, with slope Pᵢⱼ² tⱼ / kⱼ, so Newton's method converges from above."""
    identity = np.eye(len(k))
    for _ in range(60):
        t = nu / k
        scaled = np.sqrt(t)[:, None] * own
        whitener = inverse_factor(identity + scaled * np.sqrt(t))
        if whitener is None:
            break
        z = whitener @ scaled
        posterior = own - z.T @ z
        slope = posterior**2 * (t / k)
        step = np.linalg.solve(identity - slope, k - noise_var - diagonal(posterior))
        if np.abs(step / k).max() < 1e-5:
            return k, t, posterior, slope
        k = np.maximum(k - step, noise_var)
    raise ValueError(
        f"the variational theory does not converge for noise_var={noise_var:g}; raise it"
    )
