"""Small random action sets that mix every type of feature and every kind of constraint."""

import os
import random

import brute_force
import numpy as np
import pandas as pd

SEEDS = int(os.environ.get("RESP_TEST_SEEDS", 40))
KINDS = ["link", "link", "one_hot", "thermometer", "linear", "if_then", "transitions", "at_most"]


def random_case(seed, n_rows=6):
    """An action set as a dictionary, and rows for it, most of them valid."""
    rng = random.Random(seed)
    types = ["binary"] * 3 + ["integer", rng.choice(["integer", "ordinal", "category"])]
    rng.shuffle(types)
    features = {name: _feature(rng, kind) for name, kind in zip("abcde", types, strict=True)}
    rules = [_constraint(rng, kind, features) for kind in rng.choices(KINDS, k=rng.randint(1, 4))]
    stopping = rng.sample(sorted(features), 2)
    rules = [
        rule | {"saturates": True} if rule.get("target") in stopping else rule for rule in rules
    ]
    rows = []
    for _ in range(n_rows):
        for _ in range(rng.choice([1, 20, 20])):
            row = {name: _start(rng, feature) for name, feature in features.items()}
            if all(brute_force.holds(rule, features, row, row) for rule in rules):
                break
        rows.append(row)
    return {"format": 1, "features": features, "constraints": rules}, rows


def as_numbers(spec, frame):
    """The frame with levels as their positions, and missing values as 0."""
    columns = {
        name: frame[name].map({v: i for i, v in enumerate(f["values"])})
        if "values" in f
        else frame[name]
        for name, f in sorted(spec["features"].items())
    }
    return pd.DataFrame(columns).astype(float).fillna(0)


def jumpy_model(spec, seed):
    """A black box with no pattern to exploit, which approves a small share of all points."""
    weights = np.random.default_rng(seed).integers(1, 1000, len(spec["features"]))
    return lambda frame: (as_numbers(spec, frame).to_numpy() @ weights) ** 2 % 101 < 12


def _feature(rng, kind):
    feature = {"type": kind, "mutable": rng.random() < 0.85}
    if kind != "category":
        feature["direction"] = rng.choice(["up", "down", "both", "both"])
    if kind in ("category", "ordinal"):
        feature["values"] = ["low", "mid", "high"]
    if kind == "integer":
        feature |= {"min": rng.randint(-1, 1), "max": rng.randint(2, 5)}
        for key, value in (
            ("step", 2),
            ("max_increase", 2),
            ("max_decrease", 1),
            ("special", [3, -5]),
        ):
            if rng.random() < 0.25:
                feature[key] = value
    return feature


def _values(feature):
    return feature.get("values") or ([0, 1] if feature["type"] == "binary" else [0, 1, 2, 3, 4])


def _start(rng, feature):
    if rng.random() < 0.06:
        return np.nan
    return rng.choice(_values(feature) + [-2, 7] * (feature["type"] == "integer"))


def _condition(rng, name, feature):
    values = _values(feature)
    if feature["type"] == "category" or rng.random() < 0.3:
        return {"feature": name, "in": rng.sample(values, rng.randint(1, 2))}
    low, high = sorted(rng.choices(range(len(values)), k=2))
    limits = {"min": values[low], "max": values[high]}
    return {"feature": name} | {
        key: limits[key] for key in rng.sample(["min", "max"], rng.randint(1, 2))
    }


def _constraint(rng, kind, features):
    binary = [name for name, f in features.items() if f["type"] == "binary"]
    ordered = [name for name, f in features.items() if f["type"] != "category"]
    if kind == "link":  # always from an earlier name to a later one, so there is no cycle
        source, target = sorted(rng.sample(ordered, 2))
        keys = {"source": source, "target": target, "per_unit": rng.choice([1, 1, -1, 2])}
    elif kind == "at_most":
        keys = {"changes": rng.randint(1, 2)}
        keys |= rng.choice([{}, {"features": rng.sample(list(features), 3)}])
    elif kind == "linear":
        terms = {
            name: rng.choice([1, -1, 2, 0.5]) for name in rng.sample(ordered, rng.randint(2, 3))
        }
        low = rng.randint(-2, 3)
        keys = {"terms": terms} | rng.choice(
            [{"min": low}, {"max": low + 2}, {"min": low, "max": low + 1}]
        )
        if len(terms) == 2 and low % 2:
            keys = {"terms": terms, "on": "changes", "min": -abs(low), "max": 1}
    elif kind == "if_then":
        cause, effect = rng.sample(list(features), 2)
        then = rng.choice(
            [_condition(rng, effect, features[effect]), {"feature": effect, "unchanged": True}]
        )
        keys = {"if": _condition(rng, cause, features[cause]), "then": then}
    elif kind == "transitions":
        names = rng.sample(list(features), 2)
        states = [[rng.choice(_values(features[name])) for name in names] for _ in range(18)]
        keys = {
            "features": names,
            "allowed": [{"from": states[i], "to": states[i + 1 : i + 3]} for i in range(0, 18, 3)],
        }
    else:
        keys = {"features": rng.sample(binary, rng.randint(2, 3))}
        if kind == "one_hot":
            keys |= {
                "allow_none": rng.random() < 0.5,
                "direction": rng.choice(["up", "down", "both"]),
            }
    return {"kind": kind} | keys
