"""Learning curves of Gaussian-process regression, in theory and simulation.

Only the names in this root namespace are public.

>>> import gpcore as gp
>>> problem = gp.Problem(gp.Hypercube(10), gp.GP(gp.Linear(), noise_var=0.0))
>>> gp.predict_curve(problem, n=[0, 5, 20]).error.round(12).tolist()
[1.0, 0.5, 0.0]
"""

from gpcore._arguments import AccuracyWarning
from gpcore.curve import Curve
from gpcore.files.read import read_graph
from gpcore.fitting.fit import fit
from gpcore.kernels.custom import Custom
from gpcore.kernels.dot_product import DotProduct, Linear
from gpcore.kernels.eigenvalues import Eigenvalues
from gpcore.kernels.random_walk import RandomWalk
from gpcore.kernels.stationary import MB2, OU, RBF, Matern, StationaryKernel
from gpcore.models import GP, Target
from gpcore.planning.budget import Budget, examples_needed
from gpcore.planning.comparison import Comparison, compare_students
from gpcore.problem import Problem
from gpcore.regression import Posterior, posterior, sample_prior
from gpcore.simulation.simulate import simulate_curve
from gpcore.spaces.adjacency import GraphWarning
from gpcore.spaces.base import Space, Spectrum, spectrum
from gpcore.spaces.communities import CommunityGraphs
from gpcore.spaces.ensembles import (
    ConfigurationGraphs,
    ErdosRenyiGraphs,
    PowerLawGraphs,
    RegularGraphs,
)
from gpcore.spaces.graph import Graph
from gpcore.spaces.hypercube import Hypercube
from gpcore.spaces.modes import Modes
from gpcore.spaces.points import Points
from gpcore.spaces.torus import Torus
from gpcore.theory.evidence import predict_evidence
from gpcore.theory.predict import predict_curve
from gpcore.theory.stages import stage_curve

__all__ = [
    "GP",
    "MB2",
    "OU",
    "RBF",
    "AccuracyWarning",
    "Budget",
    "CommunityGraphs",
    "Comparison",
    "ConfigurationGraphs",
    "Curve",
    "Custom",
    "DotProduct",
    "Eigenvalues",
    "ErdosRenyiGraphs",
    "Graph",
    "GraphWarning",
    "Hypercube",
    "Linear",
    "Matern",
    "Modes",
    "Points",
    "Posterior",
    "PowerLawGraphs",
    "Problem",
    "RandomWalk",
    "RegularGraphs",
    "Space",
    "Spectrum",
    "StationaryKernel",
    "Target",
    "Torus",
    "compare_students",
    "examples_needed",
    "fit",
    "posterior",
    "predict_curve",
    "predict_evidence",
    "read_graph",
    "sample_prior",
    "simulate_curve",
    "spectrum",
    "stage_curve",
]
