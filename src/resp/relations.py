"""Find the columns of a table that are worked out from one or two others, as a ratio is."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from resp.actions.formula import parse, written
from resp.arrays import Array
from resp.precision import FLOAT32_ROUNDING, STORED_ROUNDING

SCALED = ("100 * a / b", "1000 * a / b", "12 * a / b", "a / (12 * b)")
RATIOS = ("a / b", *SCALED, "a / (b + 1)", "1 - a / b")
OTHERS = ("a + b", "a - b", "a * b", "a / 12", "log(a)", "log(a + 1)", "a * a")
SHAPES = {shape: parse(shape) for shape in (*RATIOS, *OTHERS)}
PROBES = 32  # rows on which every pair of columns is tried; the few that pass get all rows
LEAST_EVIDENCE = 10  # distinct rows that the formula gets right, and that a lazy guess would not
LEAST_PRECISE_EVIDENCE = 3  # the same, for a ratio that is stored with all its digits
MISSES = 0.1  # for each row of evidence: real tables hold capped and outdated cells
MOST_DECIMALS = 6


class Relation(NamedTuple):
    formula: str
    parts: set[str]
    fits_all: bool  # False if a gap or a code was filled in, or a half was rounded the other way


class _Guess(NamedTuple):
    """The column at ``target`` may be ``shape``, of the columns at ``a`` and ``b``."""

    target: int
    shape: str
    a: int
    b: int  # the same as ``a``, in a shape of one column
    decimals: int  # to which the target seems to be rounded, or one more than the most


def find_relations(
    columns: Mapping[str, Array],
    codes: Mapping[str, Collection[float]],
    moving: Collection[str] | None = None,
    known: Mapping[str, Collection[str]] = {},
    read: Collection[str] = (),
) -> dict[str, Relation]:
    """For each column that others give, its formula. No formula leads back to its own column.

    Cells that are missing or hold one of their ``codes`` do not count. With ``moving``, only ties
    to those columns are sought. ``known`` has the parts of columns that have a formula already.
    Where it is open which column follows, those that a model has ``read`` come first.
    """
    names = [name for name in columns if "`" not in name]
    if len(names) < 2:
        return {}
    table = np.array([columns[name] for name in names], dtype=float)
    for line, name in zip(table, names, strict=True):
        for code in codes[name]:
            line[line == code] = np.nan
    table[np.isinf(table)] = np.nan
    tops = np.fmax.reduce(table, axis=1)
    is_top = table == tops[:, None]
    # A value at which many cells of a fractional column stop is a cap, and says nothing.
    is_capped = (is_top.sum(axis=1) >= LEAST_PRECISE_EVIDENCE) & (table % 1 > 0).any(axis=1)
    table[is_top & is_capped[:, None]] = np.nan

    moves = np.array([name in (moving or ()) for name in names])
    is_part = np.ones(len(names), dtype=bool) if moving is None else moves
    guesses = list(_guesses(table, is_part))
    if guesses and moving is not None:  # the column that moves may itself be the ratio
        is_part = np.isin(range(len(names)), [(each.target, each.a, each.b) for each in guesses])
        guesses = list(_guesses(table, is_part))

    parts = {name: set(its_parts) for name, its_parts in known.items()}
    found = {}
    unlikely = 2 * moves + np.array([name not in read for name in names])
    for target, shape, a, b, _ in sorted(guesses, key=lambda g: _likeliest_first(g, unlikely)):
        name = names[target]
        if name not in parts and not _leads_to(parts, {names[a], names[b]}, name):
            parts[name] = {names[a], names[b]}
            text = _in_words(shape, names[a], names[b], table[target], table[a], table[b])
            if is_capped[target] and (parse(text)(columns)[is_top[target]] > tops[target]).any():
                text = f"min({text}, {tops[target]:.15g})"
            found[name] = Relation(text, parts[name], _fits_all(text, columns, name))
    return found


def _guesses(table: Array, is_part: Array) -> Iterator[_Guess]:
    """The formulas that hold, of those that read at least one of the marked columns."""
    probes = table[:, :: table.shape[1] // PROBES + 1]
    decimals = _decimals(table)
    tolerance = _tolerance(probes, decimals[:, None])
    shapes, a, b, given = _all_formulas(probes, is_part)

    @cache
    def in_order(row: int) -> tuple[Array, Array]:
        order = np.argsort(np.fmin(given[row], np.inf))  # NumPy sorts faster without NaN
        return order, given[row, order]

    def giving(row: int, value: float, slack: float) -> Array:
        order, values = in_order(row)
        return order[
            values.searchsorted(value - slack) : values.searchsorted(value + slack, "right")
        ]

    # A rare value rules out the most formulas, and 0 the fewest.
    n_equal = (probes[:, :, None] == probes[:, None, :]).sum(axis=2)
    is_telling = np.abs(probes) > 0
    rarest_first = np.argsort(np.where(is_telling, n_equal, np.inf), axis=1, kind="stable")
    for target in np.flatnonzero(is_telling.sum(axis=1) >= LEAST_PRECISE_EVIDENCE).tolist():
        rows = rarest_first[target, : is_telling[target].sum()]
        stored = probes[target, rows, None]
        slack = tolerance[target, rows, None]
        # A formula must meet one of the first three values, and most of the others.
        first = np.flatnonzero(is_telling[target])[:3].tolist()
        meeting = [giving(row, probes[target, row], tolerance[target, row]) for row in first]
        left = np.concatenate(meeting)
        for count in (8, len(rows)):
            if not len(left):
                break
            gaps = np.abs(given[rows[:count, None], left] - stored[:count])
            hits = gaps <= slack[:count]
            left = left[3 * (gaps > slack[:count]).sum(axis=0) <= hits.sum(axis=0)]
        # The zeros count too, or any ratio near 1 would pass for a flag.
        gaps = np.abs(given[:, left] - probes[target, :, None]) - tolerance[target, :, None]
        left = left[3 * (gaps > 0).sum(axis=0) <= (gaps <= 0).sum(axis=0)]
        for parts in (a, b) if len(left) else ():  # a near copy of one part fits many formulas
            is_unlike = np.abs(probes[parts[left]][:, rows].T - stored) > slack
            is_hit = np.abs(given[rows[:, None], left] - stored) <= slack
            left = left[(is_hit & is_unlike).sum(axis=0) >= LEAST_PRECISE_EVIDENCE]
        for at in sorted(set(left.tolist())):
            guess = _Guess(target, shapes[at], int(a[at]), int(b[at]), int(decimals[target]))
            if _holds(guess, table):
                yield guess


def _all_formulas(probes: Array, is_part: Array) -> tuple[Array, Array, Array, Array]:
    """Each formula's shape and two columns, and for each probe what each formula gives."""
    is_same = np.eye(len(probes), dtype=bool)
    is_wanted = is_part[:, None] | is_part
    pairs = {1: np.nonzero(is_wanted & is_same), 2: np.nonzero(is_wanted & ~is_same)}
    values = {n: {"a": probes[a].T, "b": probes[b].T} for n, (a, b) in pairs.items()}
    sizes = [len(formula.names) for formula in SHAPES.values()]
    given = np.hstack([each(values[n]) for each, n in zip(SHAPES.values(), sizes, strict=True)])
    shapes = np.array(list(SHAPES), dtype=object).repeat([len(pairs[n][0]) for n in sizes])
    a, b = np.hstack([pairs[n] for n in sizes])
    return shapes, a, b, np.ascontiguousarray(given)


def _holds(guess: _Guess, table: Array) -> bool:
    stored, a, b = cells = table[[guess.target, guess.a, guess.b]]
    tolerance = _tolerance(stored, guess.decimals)
    gap = np.abs(stored - SHAPES[guess.shape]({"a": a, "b": b}))
    # A copy of one part, or the commonest value, would be right in the other rows too.
    is_evidence = (gap <= tolerance) & (np.abs(cells[1:] - stored) > tolerance).all(axis=0)
    if not is_evidence.any():
        return False
    values, counts = np.unique(stored[~np.isnan(stored)], return_counts=True)
    is_evidence &= (stored != values[counts.argmax()]) | (counts.max() == 1)
    if (gap > tolerance).sum() > MISSES * is_evidence.sum():
        return False
    is_precise = guess.shape in RATIOS and guess.decimals >= MOST_DECIMALS
    needed = LEAST_PRECISE_EVIDENCE if is_precise else LEAST_EVIDENCE
    return np.unique(cells[:, is_evidence], axis=1).shape[1] >= needed


def _decimals(table: Array) -> Array:
    """For each column, the fewest decimals that hold its values."""
    some = np.nan_to_num(table[:, :: table.shape[1] // (4 * PROBES) + 1])
    decimals = np.full(len(table), MOST_DECIMALS + 1)
    for count in range(MOST_DECIMALS, -1, -1):
        is_round = np.abs(some.round(count) - some) <= FLOAT32_ROUNDING * np.abs(some)
        decimals[is_round.all(axis=1)] = count
    return decimals


def _tolerance(stored: Array, decimals: Array | int = MOST_DECIMALS + 1) -> Array:
    """How far rounding can have moved a cell from what its formula gives."""
    rounding = np.where(decimals > MOST_DECIMALS, 0, 0.5 / 10.0**decimals)
    return rounding + STORED_ROUNDING * np.abs(stored)


def _likeliest_first(guess: _Guess, unlikely: Array) -> tuple[float, ...]:
    """Any of three columns follows from the others.

    A ratio has the most digits. Failing that, it is one that nobody acts on, or was added last.
    """
    digits = guess.decimals if "/" in guess.shape or "log" in guess.shape else 0
    return -digits, unlikely[guess.target], -guess.target, guess.a, guess.b


def _leads_to(parts: Mapping[str, set[str]], columns: set[str], target: str) -> bool:
    while columns and target not in columns:
        columns = {part for column in columns for part in parts.get(column, ())}
    return bool(columns)


def _in_words(shape: str, first: str, second: str, stored: Array, a: Array, b: Array) -> str:
    names = {"a": written(first), "b": written(second)}
    text = re.sub(r"\b[ab]\b", lambda found: names[found[0]], shape)
    gap = np.abs(stored - SHAPES[shape]({"a": a, "b": b}))
    decimals = _decimals(stored[None]).item()
    is_rounded = (gap > _tolerance(stored)) & (gap <= _tolerance(stored, decimals))
    return f"round({text}, {decimals})" if is_rounded.any() else text


def _fits_all(text: str, columns: Mapping[str, Array], name: str) -> bool:
    stored = columns[name]
    given = parse(text)(columns)
    same_gaps = np.isfinite(stored) == np.isfinite(given)
    return bool(same_gaps.all() and not (np.abs(stored - given) > _tolerance(stored)).any())
