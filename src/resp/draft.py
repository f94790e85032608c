"""Draft an action set from a table. Data shows types and ranges, but never what may change."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import tomli_w

from resp.actions.formula import parse
from resp.errors import DataError, warn
from resp.lookalikes import is_date, why_not_levels
from resp.relations import find_relations
from resp.special_codes import likely_codes

MAX_LEVELS = 100

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|uuid|ref|reference))$|[a-z]I[Dd]$")
_WORD_START = re.compile(r"(?<=[\W_])(?=[^\W_])|(?<=[a-z])(?=[A-Z\d])")

_AN_ID = "Likely an id: no two rows share a value."
_INSTRUCTIONS = """\
# A draft action set. Nothing can change yet, so every denial would come out as "fixed".
#
# 1. Delete the lines of columns that the model does not read, such as the outcome.
#    Keep those from which one that it reads is derived.
# 2. Set mutable = true for each feature that an applicant can change, and say how:
#      direction = "up" or "down"           one way only
#      max_increase = 2, max_decrease = 1   the largest change
#      max_decrease = "0.3 * balance"       the same, worked out for each applicant
#      step = 500                           changes come in steps
#      special = [-9]                       codes that are not quantities
#      label = "Monthly income"             the name that applicants see
#    min and max are the range seen in the data. Levels with an order are type = "ordinal",
#    listed from low to high.
# 3. Add constraints for features that move together, such as:
#      [[constraints]]
#      kind = "link"
#      source = "years_employed"
#      target = "age"
#      per_unit = 1
"""


class _Draft(NamedTuple):
    features: dict[str, Any]
    left_out: dict[str, str]  # with the reason
    groups: list[dict[str, Any]]  # the likely constraints
    derived: dict[str, str]  # with the likely formula


def infer_features(X: pd.DataFrame) -> dict[str, Any]:
    """Draft an action set, in the file's format, in which nothing is mutable.

    Guesses are never applied: likely ids, special codes, derived features, and one-hot and
    thermometer groups are pointed out in ``why``. Dates, text ids and free text are left out. A
    column of dates, percentages or spreadsheet errors gets a warning that says how to convert it.

    Parameters
    ----------
    X : pandas.DataFrame
        The applicants.

    Returns
    -------
    dict
        For :meth:`resp.ActionSet.from_dict`.

    Examples
    --------
    >>> infer_features(pd.DataFrame({"age": [30, 52]}))["features"]
    {'age': {'type': 'integer', 'mutable': False, 'min': 30, 'max': 52}}
    """
    features, _, _, derived = _draft(X)
    for name, formula in derived.items():
        features[name]["why"] += f" {derived_line(name, formula)}"
    return {"format": 1, "features": features}


def draft_toml(X: pd.DataFrame, reads: Sequence[str] | None = None) -> str:
    """The same draft as a TOML file, with instructions and guesses as comments.

    Given the columns that a model ``reads``, it holds just those and what they are derived from.
    """
    X = X[_with_parts(X, reads)] if reads else X
    features, left_out, groups, derived = _draft(X)
    lines = [_INSTRUCTIONS, "format = 1", "", "[features]"]
    for name in X.columns:
        if name in left_out:
            lines += _comment(f"{_key(name)} is left out. {left_out[name]}")
            continue
        keys = dict(features[name])
        lines += _comment(keys.pop("why", ""))
        lines += [f"# {derived_line(name, derived[name])}"] if name in derived else []
        lines.append(feature_line(name, keys))
    for group in groups:
        lines += ["", "# Every row obeys this rule. If it must always hold, remove the # signs."]
        lines += ["# [[constraints]]", *(f"# {_pair(*pair)}" for pair in group.items())]
    return "\n".join(lines) + "\n"


def _with_parts(X: pd.DataFrame, reads: Sequence[str]) -> list[str]:
    numbers = X.select_dtypes("number").dropna(axis=1, how="all")
    derived = {} if numbers.empty else _draft(numbers).derived
    names = list(reads)
    for name in names:  # which grows, since a part may be derived too
        parts = parse(derived[name]).names if name in derived else ()
        names += [part for part in parts if part not in names]
    return names


def derived_line(name: str, formula: str) -> str:
    return feature_line(name, {"type": "derived", "formula": formula})


def feature_line(name: str, keys: dict[str, Any]) -> str:
    return f"{_key(name)} = {{ {', '.join(_pair(*pair) for pair in keys.items())} }}"


def _pair(key: str, value: Any) -> str:
    return f"{_key(key)} = {_value(value)}"


def _value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").rstrip("\n")


def _key(name: str) -> str:
    return tomli_w.dumps({name: 0}).removesuffix(" = 0\n")


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(text, 96)]


def _draft(X: pd.DataFrame) -> _Draft:
    if not isinstance(X, pd.DataFrame) or X.empty:
        raise DataError("An action set is drafted from a table (a DataFrame) that has rows.")
    for name, is_repeat in zip(X.columns, X.columns.duplicated(), strict=True):
        if is_repeat or not isinstance(name, str):
            raise DataError(f"Give the column {name!r} a name that is text, and its own.")
    drafts = {name: _feature(name, X[name].dropna()) for name in X.columns}
    left_out = {name: draft for name, draft in drafts.items() if isinstance(draft, str)}
    features = {name: draft for name, draft in drafts.items() if isinstance(draft, dict)}
    if not features:
        raise DataError(f"No column is a number or a category. {next(iter(left_out.values()))}")

    binary = [name for name, feature in features.items() if feature["type"] == "binary"]
    groups = list(_groups(X[binary].dropna().astype(int)))
    for group in groups:
        kind = group["kind"].replace("_", "-")
        for name in group["features"]:
            features[name]["why"] = f"Likely part of a {kind} group: {group['features']}."
    return _Draft(features, left_out, groups, _point_out_derived(X, features))


def _point_out_derived(X: pd.DataFrame, features: dict[str, Any]) -> dict[str, str]:
    """Say so in each likely derived feature's ``why``, and return the formulas."""
    columns = {
        name: X[name].to_numpy(dtype=float, na_value=np.nan)
        for name, feature in features.items()
        if "min" in feature and feature["min"] < feature["max"] and feature.get("why") != _AN_ID
    }
    codes = {name: likely_codes(column) for name, column in columns.items()}
    found = find_relations(columns, codes)
    for name, (_, _, fits_all) in found.items():
        doubt = "" if fits_all else " Some rows may not fit: see ActionSet.check."
        features[name]["why"] = f"Likely derived from other columns.{doubt} If so, use:"
    return {name: formula for name, (formula, _, _) in found.items()}


def _feature(name: str, column: pd.Series) -> dict[str, Any] | str:
    """A column's entry, or the reason why it has none."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        kind = "ordinal" if column.dtype.ordered else "category"
        values = column.dtype.categories.tolist()
    elif column.empty:
        return "It holds no value, so its type is unknown."
    elif column.dtype.kind in "biuf":
        return _number(name, column.to_numpy(dtype=float))
    else:
        kind, values = "category", column.drop_duplicates().tolist()
        if all(isinstance(value, int | float | np.number | np.bool_) for value in values):
            return _number(name, column.to_numpy(dtype=float))
        values.sort(key=str)
    draft = _levels(name, column, kind, values)
    doubt = why_not_levels(name, values)
    if doubt is None:
        return draft
    if isinstance(draft, str) or all(map(is_date, values)):
        warn(f"The column {name!r} is left out of the draft: {doubt}")
        return doubt
    warn(f"The column {name!r} is drafted as levels, not as numbers: {doubt}")
    return draft | {"why": doubt}


def _levels(name: str, column: pd.Series, kind: str, values: list[Any]) -> dict[str, Any] | str:
    if not all(isinstance(value, str | int | float) for value in values):
        return "It holds neither numbers nor text."
    all_differ = column.is_unique and len(column) > 1
    if all_differ and (_ID_NAME.search(name) or len(column) > max(20, len(values) - 1)):
        return _AN_ID
    if len(values) > MAX_LEVELS:
        return f"Likely an id or free text: it has {len(values):,} different values."
    return {"type": kind, "mutable": False, "values": values}


def _number(name: str, numbers: np.ndarray) -> dict[str, Any] | str:
    values = np.unique(numbers[np.isfinite(numbers)])
    if not len(values):
        return "It holds no finite value."
    if set(values) <= {0, 1}:
        return {"type": "binary", "mutable": False}
    whole = bool((values % 1 == 0).all())
    codes = likely_codes(numbers)
    ends = np.setdiff1d(values, codes)[[0, -1]]  # bounds that held a code would call it an amount
    low, high = (int(value) if whole else float(value) for value in ends)
    feature = {"type": "integer" if whole else "real", "mutable": False, "min": low, "max": high}
    is_counter = len(values) > 20 and high - low == len(values) - 1
    if whole and len(values) == len(numbers) and (is_counter or _ID_NAME.search(name)):
        feature["why"] = _AN_ID
    elif codes:
        feature["why"] = (
            f"Likely special codes. If so, add special = {codes}; if not, widen the range."
        )
    return feature


def _groups(flags: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Columns whose names start alike and that obey an encoding, then unnamed one-hot runs."""
    free = [name for name in flags if flags[name].nunique() == 2]
    stems = {name[: start.start()] for name in free for start in _WORD_START.finditer(name)}
    for stem in sorted(stems, key=lambda stem: (len(stem), stem)):
        members = [name for name in free if name.startswith(stem)]
        if len(members) > 1 and (group := _encoding(flags[members])):
            free = [name for name in free if name not in members]
            yield group
    run: list[str] = []
    for name in free:
        run.append(name)
        while (ones := flags[run].sum(axis=1)).max() > 1:
            run.pop(0)
        if ones.min() == 1:
            yield {"kind": "one_hot", "features": run, "allow_none": False}
            run = []


def _encoding(flags: pd.DataFrame) -> dict[str, Any] | None:
    ones = flags.sum(axis=1)
    if ones.max() == 1:
        return {"kind": "one_hot", "features": list(flags), "allow_none": bool(ones.min() == 0)}
    commonest_first = list(flags.sum().sort_values(ascending=False, kind="stable").index)
    if (np.diff(flags[commonest_first].to_numpy(), axis=1) <= 0).all():
        return {"kind": "thermometer", "features": commonest_first}
    return None
