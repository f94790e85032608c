"""Checks that need the whole action set: names, types, links, formulas, and tightening."""

import graphlib
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from resp.actions.constraints import Constraint, Link
from resp.actions.features import LIMITS, Derived, Feature, Levelled
from resp.actions.formula import MOST_TOKENS, Formula, parse
from resp.actions.rules import Span
from resp.errors import ActionSetError, did_you_mean
from resp.precision import is_whole_ratio


@contextmanager
def blaming(place: str) -> Iterator[None]:
    """Say where in the action set an error arose."""
    try:
        yield
    except ActionSetError as error:
        raise ActionSetError(f"{place}: {error}") from None


def check_name(name: str, features: Mapping[str, Feature]) -> None:
    if name not in features:
        raise ActionSetError(f"{name!r} is not among the features.{did_you_mean(name, features)}")


def check_constraint(constraint: Constraint, features: Mapping[str, Feature]) -> None:
    for name in constraint.names:
        check_name(name, features)
        if isinstance(features[name], Derived):
            raise ActionSetError(
                f"{name!r} is derived, and a constraint cannot read it. Constrain its parts; or "
                "if it is the lender's rule, give it to explain as require."
            )
        if features[name].type not in constraint.types:
            raise ActionSetError(
                f"{name!r} is of type {features[name].type}, but a {constraint.kind} constraint "
                f"takes only: {', '.join(constraint.types)}."
            )
    for rule in constraint.rules(features):  # which fails on a value that its feature cannot take
        for span in itertools.chain(*rule):
            if not isinstance(span, Span) or not {*span.new, *span.old} <= set(constraint.names):
                raise ActionSetError(
                    f"{span!r} is no Span on {constraint.names}. Each rule is a list of lists of "
                    "spans, on features among the constraint's names."
                )


def check_links(constraints: Sequence[Constraint], features: Mapping[str, Feature]) -> None:
    links = [link for link in constraints if isinstance(link, Link)]
    graph: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for link in links:
        graph.add(link.target, link.source)
    order = _in_order(graph, "links")
    for link in (link for link in links if link.saturates):
        if all(map(math.isinf, features[link.target].bounds)):
            raise ActionSetError(
                f"The link into {link.target!r} saturates, but that has no bound to stop at. "
                "Give it min or max."
            )
        if not all(other.saturates for other in links if other.target == link.target):
            raise ActionSetError(
                f"Only some links into {link.target!r} saturate. Set saturates on all, or on none."
            )

    # Every change of a feature is a sum of multiples of its grains. A grain of 0 is continuous.
    grains = {name: {features[name].unit} if features[name].mutable else set() for name in order}
    for link in sorted(links, key=lambda link: order.index(link.source)):
        pushes = {grain * link.per_unit for grain in grains[link.source] if link.per_unit}
        if features[link.target].whole and not all(map(is_whole_ratio, pushes)):
            raise ActionSetError(
                f"The link from {link.source!r} at {link.per_unit} per unit could give "
                f"{link.target!r} a fractional value. Make {link.target!r} real, or give "
                f"{link.source!r} a step that moves it by whole numbers."
            )
        grains[link.target] |= pushes


def checked_formulas(features: Mapping[str, Feature]) -> dict[tuple[str, str], Formula]:
    """The formula in each feature and key, with the derived features that it names written out."""

    def complaint(name: str) -> str | None:
        if name not in features:
            hint = did_you_mean(name, features) or " List it, with mutable = false if need be."
            return f"{name!r} is not among the features.{hint}"
        return (
            f"{name!r} has levels, not numbers." if isinstance(features[name], Levelled) else None
        )

    found = {}
    for name, feature in features.items():
        for key, text in feature.formulas.items():
            with blaming(f"Feature {name!r}, {key}"):
                found[name, key] = parse(text, complaint)
    parts = {name: formula.names for (name, key), formula in found.items() if key == "formula"}
    derived: dict[str, Formula] = {}
    for name in _in_order(graphlib.TopologicalSorter(parts), "formulas"):
        if name in parts:
            derived[name] = found[name, "formula"].with_formulas(derived)
            if len(derived[name].steps) > 10 * MOST_TOKENS:
                raise ActionSetError(f"The formula of {name!r} is too long, once written out.")
    return {place: formula.with_formulas(derived) for place, formula in found.items()}


def _in_order(graph: "graphlib.TopologicalSorter[str]", what: str) -> list[str]:
    try:
        return list(graph.static_order())
    except graphlib.CycleError as error:
        cycle = " -> ".join(error.args[1])
        raise ActionSetError(f"The {what} form a cycle: {cycle}. Remove one of them.") from None


def with_both_limits(old: Feature, keys: Mapping[str, object]) -> dict[str, object]:
    """Where a formula is one of two limits, either may be the tighter, so the smaller holds."""
    both = dict(keys)
    for key in LIMITS:
        before = getattr(old, key, None)
        after = keys.get(key)
        if before and after and before != after and str in (type(before), type(after)):
            both[key] = f"min({before}, {after})"
        elif key in keys and after is None and key in old.formulas:
            raise ActionSetError(f"this drops its {key}. Use replace() if that is what you mean.")
    return both


def check_tighter(old: Feature, new: Feature) -> None:
    """Refuse a change that would allow any new action."""
    # After with_both_limits, a limit by a formula is no looser than the one that it follows.
    new = new.model_copy(update={k: getattr(old, k, None) for k in LIMITS if k in new.formulas})
    old_low, old_high = old.bounds
    new_low, new_high = new.bounds
    old_down, old_up = old.step_limits
    new_down, new_up = new.step_limits
    multiple = new.unit / old.unit if old.unit else 1
    same_levels = getattr(old, "values", None) == getattr(new, "values", None)
    loosened = {
        "its type or values": old.type != new.type or not same_levels,
        "its formula": old.formulas.get("formula") != new.formulas.get("formula"),
        "its range": new_low < old_low or new_high > old_high,
        "its steps": new_down < old_down or new_up > old_up,
        "its step size": not is_whole_ratio(multiple),
        "its special codes": not set(old.special) <= set(new.special),
    }
    for what, changed in loosened.items():
        if changed:
            raise ActionSetError(f"this loosens {what}. Use replace() if that is what you mean.")
