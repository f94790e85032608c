"""Features that are allowed, but unlikely to say what their author meant."""

import re
from collections.abc import Iterator

from resp.actions.features import LIMITS, Feature, Levelled, Numeric


def likely_slips(feature: Feature) -> Iterator[str]:
    if isinstance(feature, Levelled) and len(feature.values) == 1:
        (level,) = feature.values
        if isinstance(level, str) and len(parts := re.split(r"\s*[,;|]\s*", level)) > 1:
            yield f"it has the one level {level!r}. For several, write values = {parts}."
    for key, text in feature.formulas.items():
        if grouped := re.search(r"(?<![\w.])[1-9]\d{0,2}\.000(?!\d)", text):
            yield f"{key} has {grouped[0]}, a decimal. Write thousands without a point."
    if not isinstance(feature, Numeric):
        return
    for key in LIMITS:
        if re.fullmatch(r"\s*-[^+]*", feature.formulas.get(key, "")) and (feature.min or 0) >= 0:
            yield f"{key} is negative, and so allows no step. Leave the minus sign out."
    for key in ("min", "max", "max_increase", "max_decrease"):
        if feature.whole and key not in feature.formulas and (getattr(feature, key) or 0) % 1:
            yield (
                f"{key} = {getattr(feature, key)} is a fraction, but the feature is an integer. "
                "Write thousands without a point, or make the feature real."
            )
    low, high = feature.bounds
    down, up = feature.step_limits
    room = min(high - low, max(-down, up))
    if feature.step and feature.step > room > 0:
        yield f"step = {feature.step} is more than the {room:g} by which it may move. Lower it."
