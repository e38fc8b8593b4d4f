"""Exact weighted Lasso solvers for many responses on one Gram matrix."""

from maxboot.linalg.lasso.gram import Gram
from maxboot.linalg.lasso.solver import LassoFits, Responses, solve_lasso

__all__ = ["Gram", "LassoFits", "Responses", "solve_lasso"]
