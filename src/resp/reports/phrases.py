"""Put changes into words, in the user's wording where there is one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from resp.actions import ActionSet, Link
from resp.errors import DataError, did_you_mean

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_FIELDS = ("current", "suggested", "change")


@dataclass(frozen=True)
class Phrases:
    """Sentences for one action set. ``templates`` maps a feature to the user's own sentence."""

    actions: ActionSet
    templates: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, template in self.templates.items():
            if name not in self.actions.features:
                hint = did_you_mean(name, self.actions.features)
                raise DataError(f"change_wording has {name!r}, which is not a feature.{hint}")
            is_number = self.actions.features[name].type in ("integer", "real")
            known = _FIELDS if is_number else _FIELDS[:2]
            for unknown in set(_PLACEHOLDER.findall(template)) - set(known):
                raise DataError(
                    f"The wording for {name!r} has {{{unknown}}}. It may use: {', '.join(known)}."
                )

    def value(self, name: str, value: Any, digits: int | None = 10) -> str:
        feature = self.actions.features[name]
        if feature.type == "binary":
            return "yes" if value else "no"
        if value in (levels := getattr(feature, "levels", ())):  # a code is no amount
            return str(levels[levels.index(value)])
        if isinstance(value, str | bool) or not pd.api.types.is_number(value):
            return str(value)
        text = np.format_float_positional(float(value), digits, fractional=False, trim="-")
        whole, point, fraction = text.partition(".")
        return re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole) + point + fraction

    def step(self, name: str, current: Any, suggested: Any) -> str:
        # The model confirmed the suggested value itself, so it is not rounded again.
        words = {
            "current": self.value(
                name, current, digits=7 if isinstance(current, np.float32) else 10
            )
        }
        words["suggested"] = self.value(name, suggested, digits=None)
        if name not in self.templates:
            return f"{self.actions.label(name)}: from {words['current']} to {words['suggested']}"
        if "{change}" in self.templates[name]:
            words["change"] = self.value(name, abs(float(suggested) - float(current)))
        return _PLACEHOLDER.sub(lambda found: words[found[1]], self.templates[name])

    def action(
        self, X: pd.DataFrame, row: int, changes: Mapping[str, Any], also: Mapping[str, Any]
    ) -> str:
        """The steps that the row at this position takes together, and what moves with them."""
        # Only a link moves a feature by itself. Any other change is a step to be taken.
        pushed = {link.target for link in self.actions.constraints if isinstance(link, Link)}
        steps = {**changes, **{name: new for name, new in also.items() if name not in pushed}}
        text, *more = (self.step(name, X[name].iloc[row], new) for name, new in steps.items())
        if more:
            text = f"{text.removesuffix('.')}, together with: {'; '.join(more)}"
        moved = [
            f"{self.actions.label(name)} becomes {self.value(name, new, digits=None)}"
            for name, new in also.items()
            if name in pushed
        ]
        return f"{text} (with it, {', '.join(moved)})" if moved else text
