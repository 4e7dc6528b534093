"""Sets of values: the supports of distributions, and the ranges of params."""

from __future__ import annotations

from typing import Any

from pplc._core import Constraint as Constraint

boolean = Constraint("boolean")
corr_cholesky = Constraint("corr_cholesky")
corr_matrix = Constraint("corr_matrix")
lower_cholesky = Constraint("lower_cholesky")
nonnegative = Constraint("nonnegative")
nonnegative_integer = Constraint("nonnegative_integer")
ordered_vector = Constraint("ordered")
positive = Constraint("positive")
positive_definite = Constraint("positive_definite")
positive_ordered_vector = Constraint("positive_ordered")
real = Constraint("real")
real_vector = Constraint("real_vector")
simplex = Constraint("simplex")
unit_interval = Constraint("unit_interval")


def greater_than(lower_bound: Any) -> Constraint:
    return Constraint("greater_than", lower_bound=lower_bound)


def greater_than_eq(lower_bound: Any) -> Constraint:
    return Constraint("greater_than_eq", lower_bound=lower_bound)


def independent(base: Constraint, dims: int) -> Constraint:
    return Constraint("independent", base=base, dims=dims)


def integer_interval(lower_bound: Any, upper_bound: Any) -> Constraint:
    return Constraint("integer_interval", lower_bound=lower_bound, upper_bound=upper_bound)


def interval(lower_bound: Any, upper_bound: Any) -> Constraint:
    return Constraint("interval", lower_bound=lower_bound, upper_bound=upper_bound)


def less_than(upper_bound: Any) -> Constraint:
    return Constraint("less_than", upper_bound=upper_bound)


def zero_sum(dims: int = 1) -> Constraint:
    return Constraint("zero_sum", dims=dims)
