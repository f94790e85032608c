"""The definitions, followed literally on every point of a small grid. Shares no code with resp."""

import itertools
import math

import numpy as np
import pandas as pd

GRID = range(-6, 11)  # wide enough for every value that `random_case` can reach


def number(feature, value):
    return feature["values"].index(value) if "values" in feature else value


def is_frozen(feature, value):
    return pd.isna(value) or value in feature.get("special", ())


def candidates(feature, value):
    """The value itself, and every other value that the feature may take.

    A feature with a "grid" gives its own, as decimals, so that the arithmetic here is exact.
    """
    if is_frozen(feature, value):
        return [value]
    domain = feature.get("values") or feature.get("grid")
    domain = domain or (GRID if feature["type"] == "integer" else (0, 1))
    low, high = feature.get("min", -math.inf), feature.get("max", math.inf)
    others = [v for v in domain if v != value and not is_frozen(feature, v)]
    return [value] + [v for v in others if "values" in feature or low <= v <= high]


def step_is_allowed(feature, step):
    return step == 0 or (
        feature.get("mutable", True)
        and feature.get("direction", "both") in ("both", "up" if step > 0 else "down")
        and step % feature.get("step", 1) == 0
        and -feature.get("max_decrease", math.inf) <= step <= feature.get("max_increase", math.inf)
    )


def members(rule, features):
    if rule["kind"] == "at_most":
        return rule.get("features") or [n for n, f in features.items() if f.get("mutable", True)]
    if rule["kind"] == "if_then":
        return [rule["if"]["feature"], rule["then"]["feature"]]
    return list(rule.get("features") or rule.get("terms") or (rule["source"], rule["target"]))


def holds(rule, features, old, new):
    names, kind = members(rule, features), rule["kind"]
    before, after = [old[n] for n in names], [new[n] for n in names]
    frozen = [n for n in names if is_frozen(features[n], old[n])]
    if rule.get("on") == "changes":
        live = {n: w for n, w in rule["terms"].items() if n not in frozen}
        total = sum(
            w * (number(features[n], new[n]) - number(features[n], old[n])) for n, w in live.items()
        )
        return rule.get("min", -math.inf) <= total <= rule.get("max", math.inf)
    if kind in ("link", "at_most") or frozen and kind in ("linear", "if_then"):
        return True
    if frozen:
        return all(old[n] == new[n] for n in names if n not in frozen)

    def within(limits, value, feature=()):
        if "in" in limits:
            return value in limits["in"]
        low = number(feature, limits["min"]) if "min" in limits else -math.inf
        high = number(feature, limits["max"]) if "max" in limits else math.inf
        return low <= number(feature, value) <= high

    if kind == "linear":
        return within(rule, sum(w * number(features[n], new[n]) for n, w in rule["terms"].items()))
    if kind == "if_then":
        if not within(rule["if"], after[0], features[names[0]]):
            return True
        if rule["then"].get("unchanged"):
            return after[1] == before[1]
        return within(rule["then"], after[1], features[names[1]])
    if kind == "thermometer":
        return after == sorted(after, reverse=True)
    if kind == "transitions":
        return after == before or any(
            m["from"] == before and after in m["to"] for m in rule["allowed"]
        )
    if sum(after) not in ((0, 1) if rule.get("allow_none") else (1,)):
        return False
    was, now = (state.index(1) if 1 in state else -1 for state in (before, after))
    return {"up": now >= was, "down": now <= was, "both": True}[rule.get("direction", "both")]


def push(spec, row, change, name):
    """What the links add to a feature, given the changes of those that are not frozen."""
    links = [r for r in spec["constraints"] if r.get("target") == name and r["source"] in change]
    total = sum(link["per_unit"] * change[link["source"]] for link in links)
    if not any(link.get("saturates") for link in links):
        return total
    feature = spec["features"][name]
    low, high = feature.get("min", -math.inf), feature.get("max", math.inf)
    if feature["type"] in ("binary", "ordinal"):
        low, high = 0, len(feature.get("values", "01")) - 1
    start = number(feature, row[name])
    return np.clip(total, min(low - start, 0), max(high - start, 0))


def has_few_steps(spec, own, slack=0):
    limits = (rule for rule in spec["constraints"] if rule["kind"] == "at_most")
    good = True
    for rule in limits:
        steps = (abs(own.get(name, 0)) > slack for name in members(rule, spec["features"]))
        good &= sum(steps) <= rule["changes"]
    return good


def reachable(spec, row):
    """Each reachable point, with its own steps."""
    features, rules = spec["features"], spec["constraints"]
    live = [n for n in features if not is_frozen(features[n], row[n])]
    for values in itertools.product(*(candidates(features[n], row[n]) for n in features)):
        new = dict(zip(features, values, strict=True))
        change = {n: number(features[n], new[n]) - number(features[n], row[n]) for n in live}
        own = {n: change[n] - push(spec, row, change, n) for n in live}
        allowed = all(step_is_allowed(features[n], own[n]) for n in live)
        allowed = allowed and has_few_steps(spec, own)
        if allowed and all(holds(rule, features, row, new) for rule in rules):
            yield new, {n: step for n, step in own.items() if step}


def single_actions(spec, row, points, name, side_effects):
    """The places in ``points`` of the single-feature actions on one feature."""
    block = {name}
    for rule in spec["constraints"] * len(spec["constraints"]):
        if block & set(members(rule, spec["features"])):
            block |= set(members(rule, spec["features"]))
    for place, (new, own) in enumerate(points):
        if name in own and new[name] != row[name] and set(own) <= block:
            rivals = (other for _, other in points if other.get(name) == own[name])
            if side_effects == "any" or not any(set(other) < set(own) for other in rivals):
                yield place


def explain(spec, row, approves, side_effects="forced"):
    """The status and the scores, for a function from a list of points to their decisions."""
    if approves([row])[0]:
        return "approved", None
    if not all(holds(rule, spec["features"], row, row) for rule in spec["constraints"]):
        return "invalid", None
    points = list(reachable(spec, row))
    approved, scores = approves([new for new, _ in points]), {}
    for name in spec["features"]:
        decisions = [approved[i] for i in single_actions(spec, row, points, name, side_effects)]
        scores[name] = sum(decisions) / len(decisions) if decisions else 0
    return "single" if any(scores.values()) else "joint" if any(approved) else "fixed", scores


def own_steps(spec, row, points):
    """For a table of points with real values: each feature's change, less what links push in."""
    features = spec["features"]
    live = [n for n in features if not is_frozen(features[n], row[n])]
    change = pd.DataFrame(0.0, points.index, list(features))
    for name in live:
        position = {value: at for at, value in enumerate(features[name].get("values", ()))}
        new = points[name].astype(object).map(position) if position else points[name]
        change[name] = new.astype(float) - number(features[name], row[name])
    own = change.copy()
    for name in live:
        own[name] -= push(spec, row, change[live], name)
    return own


def are_reachable(spec, row, points, slack):
    """`reachable` for a table of points with real values, under links, sums and conditions."""
    features, own = spec["features"], own_steps(spec, row, points)
    good = pd.Series(has_few_steps(spec, own, slack), points.index)

    def within(limits, values, slack=slack):
        low, high = limits.get("min", -math.inf), limits.get("max", math.inf)
        return values.astype(float).between(low - slack, high + slack)

    def stays(name):
        if is_frozen(features[name], row[name]) or "values" in features[name]:
            return points[name].isna() if pd.isna(row[name]) else points[name] == row[name]
        return (points[name] - row[name]).abs() <= slack

    for name, feature in features.items():
        if is_frozen(feature, row[name]):
            good &= stays(name)
            continue
        way = feature.get("direction", "both") if feature.get("mutable", True) else "none"
        steps = {
            "min": -feature.get("max_decrease", math.inf) if way in ("both", "down") else 0,
            "max": feature.get("max_increase", math.inf) if way in ("both", "up") else 0,
        }
        good &= within(steps, own[name])
        if unit := feature.get("step", feature["type"] != "real"):
            good &= (own[name] - (own[name] / unit).round() * unit).abs() <= slack
        if "values" not in feature:
            lands = within(feature, points[name]) & ~points[name].isin(feature.get("special", ()))
            good &= lands | stays(name)
    for rule in spec["constraints"]:
        if any(is_frozen(features[n], row[n]) for n in members(rule, features)):
            continue
        if rule["kind"] == "linear":
            good &= within(rule, sum(w * points[n].astype(float) for n, w in rule["terms"].items()))
        elif rule["kind"] == "if_then":
            cause, effect = members(rule, features)
            then = rule["then"]
            follows = stays(effect) if then.get("unchanged") else within(then, points[effect])
            good &= ~within(rule["if"], points[cause], slack=0) | follows
    return good.to_numpy()
