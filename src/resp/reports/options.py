"""What could change each denial. The results table and the notices both list these options."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from resp.actions.features import Feature
from resp.frames import lines_of
from resp.reports.phrases import Option, Phrases, Row
from resp.reports.remembered import remembered
from resp.result import Result


class Action(NamedTuple):
    """An approved action for the row at a position. A joint one has no feature and no score."""

    position: int
    changes: Row
    also: Row
    feature: str | None = None
    score: float = np.nan
    denied_again: bool = False
    cost: float = 0.0  # as in ``cheapest``: the number of steps first, and then their size
    proven_cheapest: bool = False


Options = dict[int, list[tuple[Action, Option]]]  # by position in X


def options_by_row(result: Result, k: int, phrases: Phrases, margin: float) -> Options:
    """The best change to each responsive factor, or else the cheapest joint action."""
    groups = {name: members for name, members in phrases.factors.items() if len(members) > 1}

    decimals = _decimals(result, phrases)

    def search() -> list[Action]:
        return list(_actions(result._with_decimals(decimals), groups, margin))

    def work() -> Options:
        actions = remembered(result, "actions", [groups, margin, decimals], search)
        return _in_words(result, actions, k, phrases)

    return remembered(result, "options", [k, margin, phrases.wording], work)


def _decimals(result: Result, phrases: Phrases) -> dict[str, int]:
    """The decimals in which the wording writes each continuous feature, where it says."""
    continuous = [name for name in result.actions.mutable if not result.actions.features[name].unit]
    return {
        name: words.decimals + 2 * words.percent
        for name, words in phrases.wording.factors.items()
        if name in continuous and words.decimals is not None
    }


def _in_words(result: Result, actions: list[Action], k: int, phrases: Phrases) -> Options:
    by_row = defaultdict(list)
    for action in actions:
        by_row[action.position].append(action)
    options: Options = {}
    for position, row in rows_at(result.X, sorted(by_row)).items():
        options[position] = [
            (action, phrases.option(row, action.changes, action.also, action.denied_again))
            for action in _without_needless(by_row[position], row, phrases)[:k]
        ]
    return options


def _without_needless(actions: list[Action], row: Row, phrases: Phrases) -> list[Action]:
    """Leave out each action that asks for all that another does. Of equal ones, the first stays."""
    if not any(action.also for action in actions):
        return actions
    steps = [
        {
            name: {**each.also, **each.changes}[name]
            for name in phrases.steps(each.changes, each.also)
        }
        for each in actions
    ]

    def holds(larger: Row, smaller: Row) -> bool:
        return all(
            name in larger
            and _is_on_the_way(phrases.actions.features[name], row[name], value, larger[name])
            for name, value in smaller.items()
        )

    def is_needless(at: int) -> bool:
        others = (other for other in range(len(steps)) if other != at)
        return any(holds(steps[at], steps[o]) and (o < at or steps[o] != steps[at]) for o in others)

    return [action for at, action in enumerate(actions) if not is_needless(at)]


def _is_on_the_way(feature: Feature, start: Any, value: Any, end: Any) -> bool:
    if feature.type == "category":
        return bool(value == end)
    start, value, end = map(feature.encode, (start, value, end))
    return bool(min(start, end) <= value <= max(start, end))


def rows_at(X: pd.DataFrame, positions: list[int]) -> dict[int, dict[str, Any]]:
    """Rows by position. Unlike ``to_dict``, this leaves a float32 as short as it was written."""
    columns = [
        list(column.to_numpy()) if column.dtype == np.float32 else column.tolist()
        for _, column in X.iloc[positions].items()
    ]
    names = X.columns.tolist()
    rows = (dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True))
    return dict(zip(positions, rows, strict=True))


def _actions(result: Result, groups: dict[str, list[str]], margin: float) -> Iterator[Action]:
    """``result`` has its rows labelled by position."""
    advice = result._advice(max(1, len(result.actions.features)), groups, margin)
    names = "row", "column", "suggested", "also", "feature", "score", "denied_again", "cost"
    for row, column, suggested, also, *rest in lines_of(advice, *names):
        yield Action(row, {column: suggested}, also, *rest)

    # Only the rows with no single change need the search for the cheapest action.
    has_recourse = np.flatnonzero(result.status.isin(["single", "joint"]))
    if len(joint := np.setdiff1d(has_recourse, advice["row"])):
        cheapest = result.take(joint).cheapest(margin=margin)
        for row, changes, also, optimal in lines_of(cheapest, "row", "changes", "also", "optimal"):
            # Nobody has tried going further with several steps, so the letter cautions.
            kinds = {result.actions.features[name].type for name in changes}
            can_be_overdone = not kinds <= {"binary", "category"}
            yield Action(row, changes, also, denied_again=can_be_overdone, proven_cheapest=optimal)
