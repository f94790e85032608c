"""Limits on the work that ``explain`` may do, and the statistics of sampled scores."""

import dataclasses
import math
import numbers

import numpy as np
from scipy.special import betaincinv

from resp.arrays import Array
from resp.engine.blocks.ranges import WIDE
from resp.errors import RespError


@dataclasses.dataclass(frozen=True, kw_only=True)
class Budget:
    """Limits on the work for one row. Where one runs out, the row is ``undetermined``.

    Parameters
    ----------
    points : int
        The most reachable points that a black box is asked about, one by one. It also limits
        the ways tried to complete the steps in one block, though never to below 100,000.
    nodes : int
        The most branches that the search may open, in trees or along a formula, or the most boxes
        for a composed model: once for a verdict, and once for each cheapest action or gap. For a
        linear model's cheapest action, the most partial plans that are held at once. ``regions``
        gets five times as many for all its proofs together.
    seconds : float
        The time limit of one integer program.
    steps : int
        A feature with more steps than this is *wide*, and treated like a continuous one.
    samples : int
        The actions drawn on a wide feature whose score cannot be exact.
    confidence : float
        The level of the two-sided interval around a sampled score.
    memory_mb : float
        The size of the numbers in one batch of points. The work holds a few batches at a time.
    """

    points: int = 1_000_000
    nodes: int = 100_000
    seconds: float = 30
    steps: int = WIDE
    samples: int = 500
    confidence: float = 0.95
    memory_mb: float = 64

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            whole = field.type is int
            kind = numbers.Integral if whole else numbers.Real
            if not isinstance(value, kind) or not 0 < float(value) < math.inf:
                need = "a whole number" if whole else "a finite number"
                raise RespError(f"Budget({field.name}={value!r}) must be {need} above 0.")
        if self.confidence >= 1:
            raise RespError(f"Budget(confidence={self.confidence}) must be below 1, such as 0.95.")


def sample_size(epsilon: float = 0.01, alpha: float = 0.05) -> int:
    """How many sampled actions must all be denied to show that a score is below ``epsilon``.

    The claim is one-sided, and holds with confidence ``1 - alpha``.

    >>> from resp import sample_size
    >>> sample_size(epsilon=0.01, alpha=0.05)
    299
    """
    for name, value in (("epsilon", epsilon), ("alpha", alpha)):
        if not 0 < value < 1:
            raise RespError(f"{name}={value!r} must lie strictly between 0 and 1.")
    return math.ceil(math.log(alpha) / math.log1p(-epsilon))


def clopper_pearson(hits: Array, tries: Array, confidence: float) -> tuple[Array, Array]:
    """The exact two-sided interval. SciPy's ``binomtest`` gives it for one count at a time."""
    tail = (1 - confidence) / 2
    misses = tries - hits
    low = np.where(hits > 0, betaincinv(hits.clip(min=1), misses + 1, tail), 0)
    return low, np.where(misses > 0, betaincinv(hits + 1, misses.clip(min=1), 1 - tail), 1)
