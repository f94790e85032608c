"""Bound a composed model's output over boxes that some rows can reach."""

from contextlib import suppress
from functools import cached_property

import numpy as np

from resp.arrays import Array, Rows
from resp.engine.options.options import Options, independent
from resp.engine.options.space import Boxes, Space
from resp.engine.problem.composed import Composed, Ranges, Refused, Table
from resp.engine.problem.problem import Problem
from resp.engine.search.table import MISSING, encoded
from resp.models.bounds import Bounds
from resp.models.columns import blamed
from resp.precision import GAP_PRECISION

CELLS_A_NUMBER = 16  # the arrays that a box's bounds hold, for each number inside the model


class Ceilings:
    """For the ``rows`` of some options.

    Attributes
    ----------
    needed : the least response that can be approved.
    unbounded : for each row of the options, why its output cannot be bounded, or an empty text.
    """

    def __init__(self, options: Options, space: Space, rows: Rows) -> None:
        self.problem = problem = options.problem
        assert isinstance(problem.composed, Composed)
        self.model = problem.composed
        self.needed = self.model.composition.cut_off + problem.classifier.margin
        self._space = space
        self._applicants = applicants = problem.applicants
        self._fails_at_start = problem.classifier.fails(problem.frame(np.arange(len(problem))))

        # A column that is not monotone is called on each value of its feature, if those are few.
        whole = self._ranges(space.whole(rows))
        rough = [each for each in self.model.origins if not each.monotone]
        self._values = {each.source: np.zeros(0) for each in rough if not each.others}
        is_listed = np.zeros_like(whole.varies)
        for lot in options.lots if rough else ():
            for lists in independent(problem, lot.some):
                name = applicants.names[lists.columns[0]]
                if lists.unit is None and name in self._values:
                    mine = lists.list_of[rows]
                    is_listed[:, lists.columns[0]] |= mine >= 0
                    values = lists.low[np.isin(lists.owner, mine)]
                    self._values[name] = np.union1d(self._values[name], values)
        self._limits = {}
        for at in np.flatnonzero((whole.low < whole.high).any(axis=0)):
            ends = np.array([whole.low[:, at], whole.high[:, at]])
            ends = ends[:, ends[0] < ends[1]]
            self._limits[applicants.names[at]] = np.array([ends.min(), ends.max()])
        self.unbounded = np.full(len(problem), "", dtype=object)
        for origin in (each for each in rough if each.marks is None):
            for at in np.flatnonzero(np.isin(applicants.names, origin.sources)):
                is_lost = whole.varies[:, at] & ~(is_listed[:, at] & (not origin.others))
                cause = f"{applicants.names[at]!r} reaches the model through {blamed(origin)}"
                self.unbounded[rows[is_lost]] = f"{cause}, so for this row it is a black box."

    def of(self, boxes: Boxes) -> Array:
        """The most that the model's response can be in each box; -inf if it holds no candidate."""
        ceilings = np.full(len(boxes.rows), -np.inf)
        size = max(1, self.problem.batch_size // CELLS_A_NUMBER)
        reached = np.flatnonzero(self._space.may_be_reached(boxes))
        for first in range(0, len(reached), size):
            at = reached[first : first + size]
            ranges = self._ranges(boxes.take(at))
            if (passes := self._may_pass(ranges)).any():
                ceilings[at[passes]] = self._highest(Ranges(*(part[passes] for part in ranges)))
        return ceilings

    def agrees(self, rows: Rows) -> Array:
        """Each row is a new check of the reading, unless a knock-out keeps it from the model."""
        frame = self.problem.frame(rows, self._applicants.values[rows])
        agrees = self.problem.classifier.is_knocked_out(frame)
        if not agrees.all():
            agrees[~agrees] = self.model.composition.agrees(frame[~agrees])
        return agrees

    @cached_property
    def cuts(self) -> dict[int, Array]:
        """For each feature that varies: where a tree, a bin or a knock-out changes."""
        found = [door.cuts(self._applicants, self._limits) for door in self.model.doors]
        for rule in self.problem.classifier.knock_outs:
            found.append({rule.column: np.r_[rule.marks, np.nextafter(rule.marks, -np.inf)]})
        return {
            self._applicants.column_of[name]: np.unique(
                np.hstack([each.get(name, []) for each in found])
            )
            for name in self._limits
        }

    @cached_property
    def _reads(self) -> list[Array]:
        return [door.reads(self._applicants) for door in self.model.doors]

    @cached_property
    def _tables(self) -> list[list[Table]]:
        """A step function is called at the end of each of its cells."""
        values = dict(self._values)
        binned = {each.source for each in self.model.origins if each.marks is not None}
        for name in binned & self._limits.keys():
            cuts = self.cuts[self._applicants.column_of[name]].clip(*self._limits[name])
            ends = np.floor(cuts) if self._applicants.features[name].whole else cuts
            values[name] = np.union1d(values[name], ends)
        return [door.tables(self._applicants, values) for door in self.model.doors]

    def _highest(self, ranges: Ranges) -> Array:
        applicants = self._applicants
        classifier = self.problem.classifier
        points = np.vstack([ranges.low, ranges.high])
        corners = applicants.frame_at(np.tile(ranges.rows, 2), points, classifier.reads)
        entrances = [
            door.bounds(applicants, ranges, corners, reads, tables)
            for door, reads, tables in zip(self.model.doors, self._reads, self._tables, strict=True)
        ]
        floor, ceiling = self.model.composition.bounds(entrances)
        # No bound can rule out a tie, such as half of a forest's votes. The model itself can.
        is_close = np.fmax(ceiling - self.needed, self.needed - floor) < GAP_PRECISION
        if len(ties := np.flatnonzero(is_close & (ceiling >= self.needed))):
            some = [Bounds(low[ties], high[ties]) for low, high, _ in entrances]
            ties = ties[self.model.composition.is_constant(some)]
            ties = ties[~classifier.is_knocked_out(corners.iloc[ties])]
            denied = ties[~classifier.model_approves(corners.iloc[ties])]
            ceiling[denied] = np.nextafter(self.needed, -np.inf)
        return ceiling

    def _ranges(self, boxes: Boxes) -> Ranges:
        applicants = self._applicants
        low, high = self._space.values(boxes)
        may_be_missing = np.zeros(low.shape, dtype=bool)
        for name, formula in applicants.derived.items():
            from resp.engine.search.intervals import formula_ranges  # it loads numba

            column = applicants.column_of[name]
            at = np.flatnonzero(~applicants.frozen[boxes.rows, column])
            steps = encoded([formula], applicants.column_of)
            ends = (np.nan_to_num(end[at], nan=MISSING) for end in (low, high))
            least, most, has_gap = formula_ranges(*steps, *ends)
            low[at, column] = least
            high[at, column] = most
            may_be_missing[at, column] = (has_gap > 0) & ~np.isnan(least)
        return Ranges(boxes.rows, low, high, may_be_missing)

    def _may_pass(self, ranges: Ranges) -> Array:
        """False where every point of the box fails some knock-out."""
        applicants = self._applicants
        passes = ~self._fails_at_start[ranges.rows]
        for number, rule in enumerate(self.problem.classifier.knock_outs):
            if rule.column in applicants.movable:
                at = applicants.column_of[rule.column]
                least, most = np.transpose(rule.condition.ranges(rule.feature))
                meets = (ranges.low[:, [at]] <= most) & (ranges.high[:, [at]] >= least)
                is_free = ~applicants.frozen[ranges.rows, at]
                passes[is_free, number] = meets.any(axis=1)[is_free]
        return np.asarray(passes.all(axis=1))


def hopeless_blocks(problem: Problem) -> Array:
    """For each row and feature, whether bounds rule out every action within the feature's block."""
    is_hopeless = np.zeros(problem.applicants.values.shape, dtype=bool)
    if not isinstance(problem.composed, Composed):
        return is_hopeless
    options = Options(problem)
    space = Space(options)
    every = np.arange(len(problem))
    with suppress(Refused):
        ceilings = Ceilings(options, space, every)
        rows = every[(ceilings.unbounded == "") & ceilings.agrees(every)]
        _, *ends = space.whole(rows)
        for block in problem.applicants.blocks:
            alone = np.where(np.isin(space.columns, block.columns), ends, space.stay[rows])
            is_short = ceilings.of(Boxes(rows, *alone)) < ceilings.needed
            is_hopeless[rows[:, None], block.columns] = is_short[:, None]
    return is_hopeless
