"""Where a model that was read can change its decision along a straight line of points."""

from typing import NamedTuple

import numpy as np

from resp.arrays import Array, Columns, Points, Rows, places_among, unroll
from resp.engine.options.lists import Lists
from resp.engine.options.terms import Margins, Term, margins_of
from resp.engine.problem.problem import Problem
from resp.engine.problem.profiles import Profile
from resp.engine.problem.sight import Look, ReadModel
from resp.engine.search.table import APPROVED, DENIED, MIXED, TIE, Table
from resp.models import TreeModel
from resp.precision import EDGE_PRECISION, ROUNDING

FINER = 64  # the parts into which a piece is cut, where a formula leaves its decision in doubt
HALVINGS = 44  # of a piece, in looking for a crossing
MOST_IN_DOUBT = 256  # pieces of one line


class Lines(NamedTuple):
    """Lines that run from the distance ``low`` to ``high``. Most arrays have an entry for each.

    Distance ``at`` is the row's point ``origin``, and each further unit adds ``speed`` to the
    ``columns``. A discrete line has its actions at whole distances.
    """

    rows: Rows
    origin: Points
    look: Look
    at: Array
    low: Array
    high: Array
    columns: Columns
    speed: Array
    discrete: bool

    def span(self, line: Array, low: Array, high: Array) -> tuple[Array, Array]:
        """The columns' values at two distances, each a little further out to allow for rounding."""
        origin = self.origin[line[:, None], self.columns]
        at = self.at[line]
        begin = (low - at)[:, None] * self.speed
        end = (high - at)[:, None] * self.speed
        outward = ROUNDING * np.sign(self.speed)
        size = np.abs(origin)
        return (
            origin + begin - outward * (size + np.abs(begin)),
            origin + end + outward * (size + np.abs(end)),
        )


class Turns(NamedTuple):
    """Distances at which something may change, each with the line that it is on."""

    on: Array
    distance: Array


class _Pieces(NamedTuple):
    """Parts of the lines, in order, along which each feature keeps to one cell."""

    line: Array
    low: Array
    high: Array
    cells: Array

    def take(self, which: Array) -> "_Pieces":
        return _Pieces(*(part[which] for part in self))


class Survey(NamedTuple):
    """What bounds show of some lines."""

    turns: Turns
    hopeful: Array  # the lines on which they do not rule out approval
    tangled: Array  # those on which a formula is too tangled to find every turn


def survey(problem: Problem, lines: Lines, profiles: list[Profile]) -> Survey:
    pieces = _cut_at_cells(lines, profiles)
    margins = _margins(problem, lines, profiles, pieces)
    tangled = pieces.line[:0]
    has_formula = len(margins.terms) > 1
    kinds = _sorted_by_search(margins) if has_formula else _sorted_by_margin(margins)
    if has_formula:
        pieces, kinds, tangled = _followed(problem, lines, profiles, pieces, kinds)
    # A mixed piece is kept apart on both sides, for the model itself to decide.
    changes = (kinds[1:] != kinds[:-1]) | (kinds[1:] == MIXED)
    at = np.flatnonzero(changes & (pieces.line[1:] == pieces.line[:-1])) + 1
    on = pieces.line[at]
    distance = pieces.low[at]
    if not has_formula and (rate := _rate(lines, profiles)) and (mixed := kinds == MIXED).any():
        line = pieces.line[mixed]  # along a piece the margin is straight, so it crosses 0 once
        crossing = lines.at[line] - (margins.base[line] + margins.terms[0].level[mixed]) / rate
        on = np.append(on, line)
        distance = np.append(distance, crossing)
    return Survey(Turns(on, distance), pieces.line[kinds != DENIED], tangled)


def _followed(
    problem: Problem, lines: Lines, profiles: list[Profile], pieces: _Pieces, kinds: Array
) -> tuple[_Pieces, Array, Array]:
    """Cut finer where a formula leaves a piece mixed, until it is too short to matter."""
    settled = []
    tangled = []
    while True:
        in_doubt = (kinds == MIXED) & (pieces.high - pieces.low > _too_short(lines, pieces))
        is_tangled = np.bincount(pieces.line, in_doubt) > MOST_IN_DOUBT
        tangled.append(np.flatnonzero(is_tangled))
        in_doubt &= ~is_tangled[pieces.line]
        settled.append((*pieces.take(~in_doubt), kinds[~in_doubt]))
        if not in_doubt.any():
            break
        pieces = pieces.take(in_doubt)
        pieces = _finer(pieces) if len(settled) > 1 else _cut_at_crossings(problem, lines, pieces)
        kinds = _sorted_by_search(_margins(problem, lines, profiles, pieces))
        kinds[kinds >= TIE] += len(settled) << 32  # no tie of this round is one of another
    *parts, kinds = map(np.concatenate, zip(*settled, strict=True))
    pieces = _Pieces(*parts)
    order = np.lexsort((pieces.low, pieces.line))
    return pieces.take(order), kinds[order], np.concatenate(tangled)


def _too_short(lines: Lines, pieces: _Pieces) -> Array:
    size = np.fmin((lines.high - lines.low)[pieces.line], np.abs(pieces.high) + 1)
    return np.full(len(size), 0.5) if lines.discrete else EDGE_PRECISION * size


def _cut_at_crossings(problem: Problem, lines: Lines, pieces: _Pieces) -> _Pieces:
    """Cut out a short piece wherever a formula crosses a cut. Mostly that is all the doubt."""
    every = np.arange(len(pieces.line))
    found = [(every, pieces.low), (every, pieces.high)]
    for name in problem.applicants.derived:
        piece, distance = _crossings(problem, lines, pieces, name)
        around = 0.4 * _too_short(lines, pieces.take(piece)._replace(high=distance))
        for edge in (distance - around, distance + around):
            found.append((piece, edge.clip(pieces.low[piece], pieces.high[piece])))
    piece, edges = map(np.concatenate, zip(*found, strict=True))
    order = np.lexsort((edges, piece))
    piece = piece[order]
    edges = edges[order]
    kept = np.flatnonzero((piece[1:] == piece[:-1]) & (edges[1:] > edges[:-1]))
    return pieces.take(piece[kept])._replace(low=edges[kept], high=edges[kept + 1])


def _crossings(problem: Problem, lines: Lines, pieces: _Pieces, name: str) -> tuple[Array, Array]:
    """Bisect for each cut between a derived feature's values at the two ends of a piece."""
    applicants = problem.applicants
    model = problem.model
    assert isinstance(model, ReadModel)
    formula = applicants.derived[name]
    (profile,) = model.profiles([applicants.column_of[name]]).values()
    cuts = profile.cuts if profile else np.zeros(0)
    speed = np.zeros(len(applicants.names))
    speed[lines.columns] = lines.speed

    def value(line: Array, distance: Array) -> Array:
        columns = map(applicants.column_of.get, formula.names)
        moved = distance - lines.at[line]
        parts = (lines.origin[line, column] + moved * speed[column] for column in columns)
        return formula(dict(zip(formula.names, parts, strict=True)))

    first, last = (cuts.searchsorted(value(pieces.line, end)) for end in (pieces.low, pieces.high))
    piece, count = unroll(np.abs(last - first))
    cut = cuts[np.fmin(first, last)[piece] + count]
    rises = (first < last)[piece]
    line = pieces.line[piece]
    before = pieces.low[piece]
    after = pieces.high[piece]
    for _ in range(HALVINGS if len(piece) else 0):
        middle = before / 2 + after / 2
        is_past = (value(line, middle) > cut) == rises
        before = np.where(is_past, before, middle)
        after = np.where(is_past, middle, after)
    return piece, after


def _cut_at_cells(lines: Lines, profiles: list[Profile]) -> _Pieces:
    """A piece begins with each line, and wherever a feature crosses a cut."""
    every = np.arange(len(lines.rows))
    way = np.sign(lines.speed).astype(int)
    if not any(len(profile.cuts) for profile in profiles):
        return _Pieces(every, lines.low, lines.high, np.zeros((len(every), len(way)), dtype=int))
    begins, ends = lines.span(every, lines.low, lines.high)
    found = [(every, lines.low, every * 0 - 1)]
    first_cells = np.empty(begins.shape, dtype=int)
    for at, (profile, column) in enumerate(zip(profiles, lines.columns, strict=True)):
        first = first_cells[:, at] = profile.cuts.searchsorted(begins[:, at])
        line, count = unroll(np.abs(profile.cuts.searchsorted(ends[:, at]) - first))
        cuts = profile.cuts[first[line] + (count if way[at] > 0 else -1 - count)]
        distance = lines.at[line] + (cuts - lines.origin[line, column]) / lines.speed[at]
        found.append(
            (line, np.fmin(np.fmax(distance, lines.low[line]), lines.high[line]), line * 0 + at)
        )
    line, low, crosser = map(np.concatenate, zip(*found, strict=True))
    order = np.lexsort((low, line)) if len(way) > 1 else line.argsort(kind="stable")
    line = line[order]
    low = low[order]
    crosser = crosser[order]

    crossed = (crosser[:, None] == np.arange(len(way))).cumsum(axis=0)
    cells = first_cells[line] + way * (crossed - crossed[crosser < 0][line])
    high = lines.high[line]
    follows = crosser[1:] >= 0
    high[:-1][follows] = low[1:][follows]
    return _Pieces(line, low, high, cells)


def _finer(pieces: _Pieces) -> _Pieces:
    edges = np.linspace(pieces.low, pieces.high, FINER + 1, axis=1)
    line = pieces.line.repeat(FINER)
    cells = pieces.cells.repeat(FINER, axis=0)
    return _Pieces(line, edges[:, :-1].ravel(), edges[:, 1:].ravel(), cells)


def _margins(problem: Problem, lines: Lines, profiles: list[Profile], pieces: _Pieces) -> Margins:
    """Each line as a row with one list, whose options are its pieces."""
    model = problem.model
    line = pieces.line
    assert isinstance(model, ReadModel)
    begin, end = lines.span(line, pieces.low, pieces.high)
    low = np.fmin(begin, end)
    high = np.fmax(begin, end)
    origin = lines.origin[:, lines.columns]
    list_of = np.where(np.bincount(line, minlength=len(origin)), np.arange(len(origin)), -1)
    lists = Lists(lines.columns, list_of, origin, line, low, high)

    level = np.zeros(len(line))
    error = np.zeros(len(origin))
    along = None
    if model.trees is None:
        length = lines.high - lines.low + np.abs(lines.at)
        for at, (profile, cell) in enumerate(zip(profiles, pieces.cells.T, strict=True)):
            level += (
                profile.level[cell] - profile.level[profile.cuts.searchsorted(origin[:, at])][line]
            )
            furthest = np.abs(origin[:, at]) + abs(lines.speed[at]) * length
            error += profile.error + profile.error_per_unit * furthest
        ends = [
            _rate(lines, profiles) * (end - lines.at[line]) for end in (pieces.low, pieces.high)
        ]
        along = np.fmin(*ends), np.fmax(*ends)
    seen = list(zip(profiles, pieces.cells.T, strict=True))
    for profile, cell in seen if len(model.ruled) else ():
        level[~profile.passes[cell]] = -np.inf
    inputs = np.concatenate([model.inputs_of[column] for column in lines.columns])
    looks = np.concatenate([profile.looks[cell] for profile, cell in seen], axis=1)
    term = Term(lists, inputs, looks, level, error, along=along)
    return margins_of(
        model, problem.applicants, lines.rows, lines.origin, lines.look, [term], lines.columns
    )


def _rate(lines: Lines, profiles: list[Profile]) -> float:
    """What each unit of distance adds to a linear model's margin."""
    return float(lines.speed @ [profile.slope for profile in profiles])


def _sorted_by_margin(margins: Margins) -> Array:
    (term,) = margins.terms
    model = margins.model
    base = margins.base[term.lists.owner]
    if model.trees:
        from resp.engine.search.lines import sums_along  # it loads numba

        assert isinstance(model.structure, TreeModel)
        ranks, looks = (
            np.ascontiguousarray(each, np.int32) for each in (margins.look.inputs, term.looks)
        )
        place = places_among(ranks.shape[1], term.inputs)
        edges = np.append(term.lists.firsts, len(looks))
        base += sums_along(model.trees.nodes, model.structure.value, ranks, place, looks, edges)
    tolerance = margins.tolerance[term.lists.owner]
    lower, upper = (base + gain for gain in term.gains)
    return np.where(lower > tolerance, APPROVED, np.where(upper < -tolerance, DENIED, MIXED))


def _sorted_by_search(margins: Margins) -> Array:
    from resp.engine.search.tree_search import sort_line  # it loads numba

    pieces = margins.terms[0].lists
    table = Table(margins, looks=[np.arange(len(pieces.owner)), *[None] * len(margins.terms)])
    lines = np.flatnonzero(pieces.list_of >= 0).tolist()
    return np.concatenate([sort_line(*table.shared, table.row(line)) for line in lines])
