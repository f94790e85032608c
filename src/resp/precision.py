"""When two numbers count as the same. Every tolerance of the engine is here, with its reason.

The policy:

1. Whole numbers are compared exactly.
2. Other numbers are the same if they differ by ``ROUNDING`` times the size of the terms that
   they were computed from. The result is no guide: in ``wage + other - total`` it is 0.
3. A step that such a difference could hide is refused.
4. A solver is far less precise than that. Its program errs towards holding too many points, so
   that "infeasible" is a proof, and each point that it finds is checked by rules 1 and 2.

How far a model's own rounding can move its output is worked out for each model, in ``models``.
"""

import numpy as np
from numpy.typing import ArrayLike

from resp.arrays import Array

# Floats hold every whole number up to this one, so it is where an integer feature ends.
LARGEST_WHOLE = 2**53 - 1
# A formula's result is cut off here, where float32 still holds it: 1 / x has no end near 0.
LARGEST_DERIVED = 1e30
# A stored ratio agrees with its formula to this share, which allows for float32 and 7 digits.
STORED_ROUNDING = 1e-6
# What a few float operations can add up to.
FLOAT_NOISE = 2e-15
# Fifty times that, for a sum over many values that each carry such noise.
ROUNDING = 1e-13
# A step must be this many times the rounding, so that neighbours stay apart from both sides.
CLEARANCE = 4
# A row's totals were added up and saved elsewhere, so they may miss a rule by more than ours.
DATA_ROUNDING = 1e-11
# Two units in the last place of a float32, in which many tables and most trees keep numbers.
FLOAT32_ROUNDING = 2.4e-7
# The same question, put to a model twice, gets the same score to this share.
SCORE_ROUNDING = 1e-7
# A ratio that a person typed, such as 0.3333333333 for each 3 units, is meant to be whole.
TYPED_ROUNDING = 1e-9
# The rounding of a sum or a range that took up to millions of operations.
LONG_ROUNDING = 1e-9
# A calibrator, or the way back from a transformed target, may take some steps in float32.
CALIBRATOR_ROUNDING = 1e-5
# A composed model's highest output is closed in on to this share of 1 plus its size.
GAP_PRECISION = 1e-4
# How close a search for the smallest approved step comes, well past the digits that are shown.
EDGE_PRECISION = 1e-10

# The rest is for programs whose rows and variables are scaled to a size of about 1.
# HiGHS lets a row or a whole variable miss by 1e-6; this leaves room for a few such misses.
SOLVER_TOLERANCE = 1e-5
# A slack that the solver's own covers a hundred times over, and a value that it means as 0.
SOLVER_NOISE = 1e-9
# HiGHS drops smaller weights. This is the least that it can be set to.
SMALLEST_WEIGHT = 1e-12
# How far inside the edges to look, in turn, when the model denies a point on one.
SOLVER_INSETS = (1e-7, 2e-6, 1e-4)
# Costs are scaled to make the best known one this large, far above the solver's tolerance.
OBJECTIVE_SIZE = 1e4
# With wide features, "cheapest" holds to the smaller of these two shares.
SHARE_OF_ALL_COSTS = 1e-4
SHARE_OF_OWN_COST = 1e-2


def tidy(values: ArrayLike, size: ArrayLike) -> Array:
    """Shed the noise of binary fractions from results of terms of this size.

    >>> float(tidy(0.1 + 0.2, size=0.3))
    0.3
    """
    digits_before_point = np.ceil(np.log10(np.fmax(size, np.finfo(float).tiny)))
    tidied = np.asarray(values)
    for digits in (15, 14):  # the shorter decimal wins, if it is near enough
        scale = 10.0 ** np.fmin(np.fmax(digits - digits_before_point, 0), 22)  # 1e22 is exact
        rounded = np.rint(values * scale) / scale
        near = np.abs(rounded - values) <= np.multiply(FLOAT_NOISE, size)
        tidied = np.where(near, rounded, tidied)
    return tidied


def snap(steps: ArrayLike, unit: ArrayLike) -> Array:
    """The nearest multiples of ``unit``. Where that is 0, the feature is continuous."""
    return np.where(unit, np.rint(steps / np.where(unit, unit, 1)) * unit, steps)


def is_whole_ratio(ratio: float) -> bool:
    """Whether a ratio of numbers in an action set is 1, 2, 3 and so on, of either sign."""
    return round(ratio) != 0 and abs(ratio - round(ratio)) <= TYPED_ROUNDING
