"""How far each factor puts an applicant's score below the average of a reference group.

The shortfall is the negative of the factor's interventional Shapley value. It needs nothing
but the model's scores on hybrids of the applicant and members of the group. Where it must be
estimated, the draws depend on that group alone, so no other applicant changes it.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logit

from resp.arrays import distinct
from resp.engine.problem.sight import ReadModel
from resp.models import TreeModel
from resp.progress import bar
from resp.reports.factors import Factors
from resp.reports.hybrids import BATCH_CELLS, Pool, Score

SAMPLES = 256  # walks from a reference row to the applicant, when the value must be estimated
EXACT_HYBRIDS = 4096  # the most hybrids per applicant for which all are listed
EXACT_LEAVES = 32_768  # the most leaves of a sum of trees for which exact values are quick
STANDARD_ERRORS = 2.58  # an estimate this far above 0 is adverse, at 99.5% one-sided


@dataclass(frozen=True)
class Shortfalls:
    """A value for each applicant and factor. One that is within its ``noise`` of 0 has no sign."""

    values: np.ndarray
    noise: np.ndarray
    how: str


def log_odds(score: Score) -> Score:
    """The same score on the scale where a logistic or boosted model adds up its parts."""
    return lambda frame: logit(np.clip(score(frame), 1e-300, 1 - 1e-16))


def shortfalls(
    scales: Sequence[Score],
    applicants: pd.DataFrame,
    reference: pd.DataFrame,
    factors: Factors,
    progress: bool | None = None,
    cells: int = BATCH_CELLS,
    trees: ReadModel | None = None,
    seed: int = 0,
) -> Shortfalls:
    """Use the first scale on which the score adds up by factor, or else the first of all.

    ``trees`` is the model as it was read, if the score is its sum of trees.
    """
    pool = Pool(applicants, reference, factors, cells)
    for score in scales:
        if (values := _additive(score, pool, np.random.default_rng(0))) is not None:
            return _spread(pool, values, np.zeros_like(values), "additive")
    if 2 ** len(factors) * len(pool.reference) <= EXACT_HYBRIDS:
        values = _enumerated(scales[0], pool, progress)
        return _spread(pool, values, np.zeros_like(values), "exact Shapley")
    if trees is not None:
        from resp.reports.tree_walks import exact_values, has_short_paths  # it loads numba

        model, factor_of = _tree_model(trees, pool)
        if np.sum(model.left < 0) <= EXACT_LEAVES and has_short_paths(model):
            values = -exact_values(
                model, trees.inputs(applicants), trees.inputs(reference), factor_of, pool.d
            )
            return Shortfalls(values, _rounding(values), "exact Shapley")
    starts, orders = _walks(pool, np.random.default_rng(seed))
    drops = (
        _drops(scales[0], pool, starts, orders, progress)
        if trees is None
        else _drops_in_trees(trees, pool, starts, orders, progress)
    )
    means, spreads = np.hstack([(each.mean(axis=1), each.std(axis=1, ddof=1)) for each in drops])
    return _spread(
        pool, means, STANDARD_ERRORS * spreads / math.sqrt(len(starts)), "sampled Shapley"
    )


def _batches(pool: Pool, hybrids_each: int, progress: bool | None) -> Iterable[np.ndarray]:
    """The applicants, a few at a time, so that their hybrids fit in memory."""
    size = max(1, pool.cells // (hybrids_each * pool.d))
    batches = np.split(pool.applicants, range(size, len(pool.applicants), size))
    return bar(batches, progress, desc="Principal reasons", leave=False)


def _spread(pool: Pool, values: np.ndarray, noise: np.ndarray, how: str) -> Shortfalls:
    return Shortfalls(values[pool.inverse], (noise + _rounding(values))[pool.inverse], how)


def _rounding(values: np.ndarray) -> np.ndarray:
    return 1e-6 * np.abs(values).max(axis=1, keepdims=True) + np.full(values.shape, 1e-12)


def _tree_model(read: ReadModel, pool: Pool) -> tuple[TreeModel, list[int]]:
    """The trees, and the factor of each of their inputs."""
    model = read.structure
    assert isinstance(model, TreeModel)
    return model, [pool.factor_of[name] for name in model.inputs.source]


def _additive(score: Score, pool: Pool, rng: np.random.Generator) -> np.ndarray | None:
    """Points per factor, as on a scorecard, if they add up on every row and on random hybrids."""
    n, d = pool.n, pool.d
    start = pool.reference[0]

    def points(sources: np.ndarray) -> np.ndarray | None:
        scores = pool.score(score, np.vstack([sources, np.full(d, start)]))
        totals = scores[:-1] - scores[-1]
        parts = _one_factor_at_a_time(score, pool, start, sources) - scores[-1]
        adds_up = np.abs(parts.sum(axis=1) - totals).max() <= 1e-5 * np.abs(parts).max()
        return parts if adds_up else None

    if points(rng.integers(n, size=(1000, d))) is None:
        return None
    own = points(pool.whole(np.arange(n)))
    return None if own is None else pool.weights @ own[pool.reference] - own[pool.applicants]


def _one_factor_at_a_time(score: Score, pool: Pool, start: int, sources: np.ndarray) -> np.ndarray:
    """For each cell of ``sources``, the start row's score with just that factor from that row."""
    donors: list[np.ndarray] = []  # for each factor, a row with each of its values
    places = []
    for j in range(pool.d):
        first, place = distinct([pool.codes[sources[:, j], j]])
        places.append(place + sum(map(len, donors)))
        donors.append(sources[first, j])
    factor = np.repeat(np.arange(pool.d), list(map(len, donors)))
    donor = np.concatenate(donors)
    size = max(1, pool.cells // pool.d)
    scores = []
    for at in range(0, len(donor), size):
        is_taken = factor[at : at + size, None] == np.arange(pool.d)
        scores.append(pool.score(score, np.where(is_taken, donor[at : at + size, None], start)))
    return np.concatenate(scores)[np.column_stack(places)]


def _enumerated(score: Score, pool: Pool, progress: bool | None) -> np.ndarray:
    """Shapley's formula, over every set of factors and every reference row."""
    d = pool.d
    sets = np.arange(2**d)[:, None] >> np.arange(d) & 1 == 1
    weight = np.array([1 / (d * math.comb(d - 1, size)) for size in range(d)] + [0.0])
    sizes = sets.sum(axis=1, keepdims=True)
    signed = np.where(sets, -weight[sizes - 1], weight[sizes])
    values = []
    for batch in _batches(pool, len(sets) * len(pool.reference), progress):
        sources = np.where(sets[:, None], batch[:, None, None, None], pool.reference[:, None])
        values.append(pool.score(score, sources) @ pool.weights @ signed)
    return np.concatenate(values)


def _walks(pool: Pool, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Reference rows, each with an order in which it takes an applicant's factors.

    Every applicant gets the same rows and orders.
    """
    # Each row of a small group starts as many walks, so that the values add up exactly.
    samples = SAMPLES + -SAMPLES % pool.n_reference if pool.n_reference < SAMPLES else SAMPLES
    evenly = (np.arange(samples) + rng.random()) / samples
    starts = pool.reference[np.searchsorted(np.cumsum(pool.weights)[:-1], evenly)]
    return starts, rng.permuted(np.tile(np.arange(pool.d), (samples, 1)), axis=1)


def _drops(
    score: Score, pool: Pool, starts: np.ndarray, orders: np.ndarray, progress: bool | None
) -> Iterator[np.ndarray]:
    """For a batch of applicants, each walk and each factor: how far that step lowers the score."""
    turn = orders.argsort(axis=1)
    taken = turn[:, None, :] < np.arange(pool.d + 1)[:, None]  # sample, step, factor
    at_start = pool.score(score, pool.whole(starts))
    for batch in _batches(pool, len(starts) * (pool.d + 1), progress):
        # A step that swaps a value for the same value changes nothing, and is not scored.
        differs = pool.codes[batch][:, None, :] != pool.codes[starts]
        person, sample, step = np.nonzero(np.take_along_axis(differs, orders[None], axis=2))
        sources = np.where(taken[sample, step + 1], batch[person, None], starts[sample, None])
        after = pool.score(score, sources)
        opens_walk = np.diff(person * len(starts) + sample, prepend=-1) != 0
        before = np.where(opens_walk, at_start[sample], np.roll(after, 1))
        drops = np.zeros(differs.shape)
        drops[person, sample, orders[sample, step]] = before - after
        yield drops


def _drops_in_trees(
    read: ReadModel, pool: Pool, starts: np.ndarray, orders: np.ndarray, progress: bool | None
) -> Iterator[np.ndarray]:
    """The same, from the trees themselves."""
    from resp.reports.tree_walks import Trees, drops_along  # it loads numba

    trees = Trees.of(*_tree_model(read, pool))
    turn = orders.argsort(axis=1)
    others = np.ascontiguousarray(read.inputs(pool.hybrids(pool.whole(starts))))
    for batch in _batches(pool, len(starts) // 3, progress):
        own = np.ascontiguousarray(read.inputs(pool.hybrids(pool.whole(batch))).T)
        by_step = drops_along(trees, own, others, turn).transpose(2, 0, 1)
        yield np.ascontiguousarray(np.take_along_axis(by_step, turn[None], axis=2))
