"""What a program must know of a model, as one row sees it.

A point is approved only if its *margin* is at least minus the ``tolerance``. Lists run parallel
to the row's lists of options. An option whose level is minus infinity fails a knock-out.
"""

from typing import NamedTuple

from resp.arrays import Array
from resp.engine.blocks.choices import Choices


class LinearMargin(NamedTuple):
    """A margin of ``base``, plus each list's level at its pick, and its slope times its change."""

    choices: Choices
    base: float
    tolerance: float
    levels: list[Array]
    slopes: list[float]


class RankTest(NamedTuple):
    """One input of the trees: its rank under each option, and each leaf's range of ranks."""

    ranks: Array
    low: Array
    high: Array


class TreeMargin(NamedTuple):
    """A margin of ``base`` plus the value of one leaf from each tree."""

    choices: Choices
    base: float
    tolerance: float
    levels: list[Array]
    tree: Array  # for each leaf
    value: Array
    spread: float  # the most that the margin can vary
    tests: list[list[RankTest]]


Margin = LinearMargin | TreeMargin
