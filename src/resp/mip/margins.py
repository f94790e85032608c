"""What a program must know of a model, as one row sees it.

A point is approved only if its *margin* is at least minus the ``tolerance``. Lists run parallel
to the row's lists of options.
"""

from typing import NamedTuple

from resp.arrays import Array
from resp.blocks.choices import Choices


class LinearMargin(NamedTuple):
    """A margin of ``base`` plus the gain of the option picked from each list."""

    choices: Choices
    base: float
    tolerance: float
    gains: list[Array]


class RankTest(NamedTuple):
    """One input of the trees: its rank under each option, and each leaf's range of ranks."""

    ranks: Array
    low: Array
    high: Array


class TreeMargin(NamedTuple):
    """A margin of ``base`` plus the value of one leaf from each tree.

    The options of a range are one value from each *cell*, and ``edges`` part the cells.
    """

    choices: Choices
    base: float
    tolerance: float
    tree: Array  # for each leaf
    value: Array
    spread: float  # the most that the margin can vary
    tests: list[list[RankTest]]
    edges: list[Array | None]


Margin = LinearMargin | TreeMargin
