"""Stop where a table shows that its action set leaves out something that verdicts depend on."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd

from resp.actions.constraints import Linear, Link, Transitions
from resp.actions.features import Derived, Feature, Numeric
from resp.arrays import Array
from resp.draft import derived_line, feature_line
from resp.engine.blocks.applicants import Applicants
from resp.errors import ActionSetError
from resp.relations import find_relations
from resp.special_codes import likely_codes

MOST_ROWS = 1_000  # in which formulas are sought


def check_omissions(applicants: Applicants, reads: Collection[str]) -> None:
    """``reads`` are the columns that decide approval."""
    if found := [*_moved_codes(applicants), *_stale_columns(applicants, reads)]:
        raise ActionSetError("\n".join(found))


def _moved_codes(applicants: Applicants) -> Iterator[str]:
    for name in applicants.movable:
        feature = applicants.features[name]
        if not isinstance(feature, Numeric):
            continue
        column = applicants.column_of[name]
        low, high = feature.bounds
        ordinary = np.where(applicants.frozen[:, column], np.nan, applicants.values[:, column])
        codes = [
            code
            for code in likely_codes(ordinary, low, high)
            if _is_undeclared(code, low, high) and _can_move(code, feature)
        ]
        if codes:
            keys = _keys(feature) | {"special": [*feature.special, *codes]}
            yield (
                f'{name!r} holds {", ".join(map(str, codes))}, likely a code for "unknown" or the '
                f"like, and an action would move it as an amount. If it is a code, write:\n"
                f"    {feature_line(name, keys)}\n"
                "If it is an amount, give the feature a min or max that holds it."
            )


def _keys(feature: Feature | None) -> dict[str, Any]:
    """A feature's entry in the file, without a draft's guess; or one for an unlisted column."""
    if feature is None:
        return {"type": "real", "mutable": False}
    is_guess = (feature.why or "").startswith("Likely")
    return {key: value for key, value in feature.to_dict().items() if key != "why" or not is_guess}


def _is_undeclared(code: int, low: float, high: float) -> bool:
    own_side = low if code < 0 else high
    return not (np.isfinite(own_side) and low <= code <= high)


def _can_move(code: int, feature: Numeric) -> bool:
    """A feature that is not mutable, and yet can move, is pushed by a link."""
    low, high = feature.bounds
    down, up = feature.step_limits
    return not feature.mutable or (up > 0 and code < high) or (down < 0 and code > low)


def _stale_columns(applicants: Applicants, reads: Collection[str]) -> Iterator[str]:
    if len(applicants) < 2 or not reads:
        return
    columns = dict(_amounts(applicants))
    moving = [name for name in applicants.movable if name in columns]
    if not moving:
        return
    codes = {name: likely_codes(column) for name, column in columns.items()}
    known = {name: formula.names for name, formula in applicants.derived.items()}
    for name, (formula, parts, _) in find_relations(columns, codes, moving, known, reads).items():
        moved = sorted(parts.intersection(moving))
        if name not in reads or not moved or _is_tied(applicants, name, moved):
            continue
        keys = _keys(applicants.features.get(name))
        lines = [derived_line(name, formula)]
        for part in sorted(parts - applicants.features.keys()):
            lines.append(feature_line(part, _keys(None)))
        to_paste = "\n    ".join(lines)
        yield (
            f"{name!r} is {formula} in this table, but would stay as it is when {moved[0]!r} "
            f"changes, so verdicts could be false. In the action set's features, write:\n"
            f"    {to_paste}\n"
            f"If it really does not follow {moved[0]!r}, write:\n"
            f"    {feature_line(name, keys | {'independent': True})}"
        )


def _amounts(applicants: Applicants) -> Iterator[tuple[str, Array]]:
    """Some rows of each column of numbers that may take part in a formula."""
    rows = slice(None, None, len(applicants) // MOST_ROWS + 1)
    for name, cells in applicants.cells.items():
        feature = applicants.features.get(name)
        if isinstance(feature, Numeric | Derived) and not getattr(feature, "independent", False):
            column = applicants.column_of[name]
            is_frozen = applicants.frozen[rows, column]
            yield name, np.where(is_frozen, np.nan, applicants.values[rows, column])
        elif feature is None and isinstance(name, str) and cells.dtype.kind in "iuf":
            yield name, pd.array(cells[rows]).to_numpy(dtype=float, na_value=np.nan)


def _is_tied(applicants: Applicants, name: str, moved: list[str]) -> bool:
    """Whether links or an equation make the column follow each of these parts."""
    constraints = [rule for block in applicants.blocks for rule in block.constraints]
    ties = [
        rule.names
        for rule in constraints
        if isinstance(rule, Link | Transitions) or isinstance(rule, Linear) and rule.min == rule.max
    ]
    return all(any(name in tie and part in tie for tie in ties) for part in moved)
