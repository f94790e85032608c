"""Check the user's groups: columns that describe one attribute, such as its dummies."""

from collections.abc import Mapping, Sequence

import pandas as pd

from resp.errors import DataError, did_you_mean

Groups = Mapping[str, Sequence[str]]


def checked_groups(groups: Groups | None, columns: pd.Index) -> dict[str, list[str]]:
    """Each group's columns as a list. A column is in one group at most."""
    checked = {
        group: [members] if isinstance(members, str) else list(members)
        for group, members in (groups or {}).items()
    }
    group_of: dict[str, str] = {}
    for group, members in checked.items():
        for name in members:
            if name not in columns:
                hint = did_you_mean(name, columns)
                raise DataError(f"The group {group!r} has {name!r}, which is not a column.{hint}")
            if group_of.setdefault(name, group) != group:
                raise DataError(
                    f"The group {group!r} has {name!r}, which another group has too: "
                    f"{group_of[name]!r}."
                )
    for group in checked:
        if group in columns and group not in group_of:
            raise DataError(f"The group {group!r} has the name of a column outside it. Rename it.")
    return checked
