"""Of the points that a row can reach, which is best? This is the one place that picks a solver."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from resp.arrays import Array, Rows
from resp.engine.goals import AnyApproved, Best, Cheapest, Goal, Highest
from resp.engine.options.options import Options
from resp.engine.problem.asking import Tick
from resp.engine.solvers import boxes, by_trying, halving, knock_outs, linear, lone_steps

Solver = Callable[[Best, Rows], None]


def best(options: Options, goal: Goal, tick: Tick = int) -> Best:
    """For each row: a point, a proof that there is none, or the cause of not knowing."""
    found = Best(options, goal, tick)
    for solve, suits in _solvers(options, goal):
        if len(rows := np.flatnonzero(suits & ~found.is_proven)):
            solve(found, rows)
            found.tick(int(found.is_proven.sum()) - found.n_ticked)
        if found.is_proven.all():
            break
    found.tick(len(options) - found.n_ticked)
    return found


def _solvers(options: Options, goal: Goal) -> Iterator[tuple[Solver, Array | bool]]:
    """The solvers in turn, each with the rows that it suits. It gets those that are still open."""
    if isinstance(goal, AnyApproved):
        yield knock_outs.solve, True
    yield linear.solve, options.is_sum
    yield boxes.solve, options.is_read & ~options.is_sum

    # An integer program cannot follow a formula, and adds nothing where the search was exact.
    is_linear = options.is_read & ~options.has_formula
    is_exact = is_linear & ~options.is_sum & ~options.is_tangled
    if isinstance(goal, AnyApproved):
        yield lone_steps.solve, True
        # Halving is the faster where steps are counted, and the more precise under huge bounds.
        yield halving.solve, ~is_linear | options.counts_steps
        yield _by_mip, is_linear & options.is_unlisted
        yield halving.solve, is_linear & options.is_tangled & ~options.counts_steps
        yield by_trying.solve, True
    elif isinstance(goal, Cheapest):
        yield lone_steps.solve, True
        yield partial(by_trying.solve, is_last=False), ~is_exact & ~options.is_unlisted
        yield halving.solve, ~is_linear | options.counts_steps
        yield _by_mip, is_linear & ~is_exact
        yield by_trying.solve, ~is_linear
    elif isinstance(goal, Highest):
        yield halving.solve, ~is_linear
        yield _by_mip, is_linear & options.is_tangled


def _by_mip(found: Best, rows: Rows) -> None:
    from resp.engine.solvers import mip  # it loads CVXPY

    mip.solve(found, rows)
