"""What the makers of synthetic data share."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from typing import Any

Data = dict[str, Any]
Vector = Sequence[float]


class Source:
    """Draws that are all made of `random()`, the one stream that Python keeps stable."""

    def __init__(self, seed: int) -> None:
        self.uniform = random.Random(seed).random

    def normal(self, loc: float = 0, scale: float = 1) -> float:
        radius = math.sqrt(2 * self.exponential())
        return loc + scale * radius * math.cos(2 * math.pi * self.uniform())

    def exponential(self) -> float:
        return -math.log(1 - self.uniform())

    def below(self, size: int) -> int:
        return int(size * self.uniform())

    def choice(self, weights: Vector) -> int:
        left = self.uniform() * math.fsum(weights)
        for position, weight in enumerate(weights):
            if (left := left - weight) < 0:
                return position
        return len(weights) - 1

    def unit_gamma(self, shape: int) -> float:
        """A gamma draw whose mean is 1."""
        return sum(self.exponential() for _ in range(shape)) / shape

    def coin(self, probability: float) -> int:
        return int(self.uniform() < probability)

    def bernoulli(self, logit: float) -> int:
        return self.coin(sigmoid(logit))

    def poisson(self, rate: float) -> int:
        count = 0
        while (rate := rate - self.exponential()) > 0:
            count += 1
        return count

    def normals(self, size: int, scale: float = 1) -> list[float]:
        return [scale * self.normal() for _ in range(size)]

    def readings(self, size: int, scale: float = 1) -> list[float]:
        """Normal draws with three decimals."""
        return [round(x, 3) for x in self.normals(size, scale)]

    def design(self, rows: int, columns: int) -> list[list[float]]:
        return [self.readings(columns) for _ in range(rows)]

    def popularity(self, size: int, spread: float = 1) -> list[float]:
        """The weights of groups, of which a few are large and many are small."""
        return [math.exp(x) for x in self.normals(size, spread)]


def sigmoid(x: float) -> float:
    return 1 / (1 + math.exp(-x))


def dot(left: Vector, right: Vector) -> float:
    return math.fsum(a * b for a, b in zip(left, right))


def times(matrix: Sequence[Vector], vector: Vector) -> list[float]:
    return [dot(row, vector) for row in matrix]
