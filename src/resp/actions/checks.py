"""Checks that need the whole action set: names, types, links, and tightening."""

import graphlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from resp.actions.constraints import Constraint, Link
from resp.actions.features import Feature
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
        if features[name].type not in constraint.types:
            raise ActionSetError(
                f"{name!r} is of type {features[name].type}, but a {constraint.kind} constraint "
                f"takes only: {', '.join(constraint.types)}."
            )
    constraint.rules(features)  # fails on a value that its feature cannot take


def check_links(constraints: Sequence[Constraint], features: Mapping[str, Feature]) -> None:
    links = [link for link in constraints if isinstance(link, Link)]
    graph: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for link in links:
        graph.add(link.target, link.source)
    try:
        order = list(graph.static_order())
    except graphlib.CycleError as error:
        cycle = " -> ".join(error.args[1])
        raise ActionSetError(f"The links form a cycle: {cycle}. Remove one of them.") from None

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


def check_tighter(old: Feature, new: Feature) -> None:
    """Refuse a change that would allow any new action."""
    (old_low, old_high), (new_low, new_high) = old.bounds, new.bounds
    (old_down, old_up), (new_down, new_up) = old.step_limits, new.step_limits
    multiple = new.unit / old.unit if old.unit else 1
    same_levels = getattr(old, "values", None) == getattr(new, "values", None)
    loosened = {
        "its type or values": old.type != new.type or not same_levels,
        "its range": new_low < old_low or new_high > old_high,
        "its steps": new_down < old_down or new_up > old_up,
        "its step size": not is_whole_ratio(multiple),
        "its special codes": not set(old.special) <= set(new.special),
    }
    for what, changed in loosened.items():
        if changed:
            raise ActionSetError(f"this loosens {what}. Use replace() if that is what you mean.")
