"""What the project asks of its own speed. A run prints these; the book shows only the figures."""

from collections.abc import Iterator
from typing import Any

from boxes import CASES
from families import PLAIN
from tables import ONE_BY_ONE, RAW, TREES

import resp

OVER_REACHML = {"german": 300, "givemecredit": 200, "heloc": 4000}

Line = tuple[str, float, float]  # a name, what was measured, and the most that it may be


def report(parts: dict[str, Any]) -> str:
    lines = [*_against_peers(parts), *_against_predict(parts), *_families(parts)]
    lines += [*_composed(parts), *_waits(parts)]
    return "\n".join(
        f"{'met   ' if measured <= most else 'MISSED'} {name}: {measured:.3g}, at most {most:.3g}"
        for name, measured, most in lines
    )


def _against_peers(parts: dict[str, Any]) -> Iterator[Line]:
    for data, factor in OVER_REACHML.items():
        share = parts[f"scores-{data}"]["seconds"] / parts[f"peer-{data}"]["seconds"]
        yield f"scores on {data}, share of reachml's time", share, 1 / factor
    boxes = [parts[f"veritas-{name}"] for name in CASES]
    share = sum(part["seconds"] for part in boxes) / sum(part["peer"]["seconds"] for part in boxes)
    yield "scores and verdicts, share of Veritas's time", share, 1 / 5
    for name, part in zip(CASES, boxes, strict=True):
        yield f"search in {name}, share of Veritas's", part["search"] / part["peer"]["seconds"], 0.5
        worst = max(run["seconds"] / run["peer"]["seconds"] for run in part["seeds"])
        yield f"scores and verdicts in {name}, in times Veritas", worst, 2
        priced = parts[f"ocean-{name}"]
        if "peer" in priced:
            share = priced["seconds"] / priced["peer"]["seconds"]
            yield f"cheapest in {name}, share of OCEAN's", share, 1 / 20
        yield f"unsettled rows in {name}", part["unsettled"] + priced["unsettled"], 0


def _against_predict(parts: dict[str, Any]) -> Iterator[Line]:
    for kind in TREES:
        ours, predict = parts[f"overhead-{kind}"]["seconds"], parts[f"overhead-{kind}"]["predict"]
        most = 1.25 * predict if kind == "RF" else max(1.5 * predict, predict + 0.15)
        yield f"seconds for the scores of {kind}", ours, most
    forest, (tenth, whole) = parts["verdicts"], (parts["scale"][size] for size in ("tenth", "all"))
    yield "heloc's forest, share of predicting all", forest["seconds"] / forest["predict"], 1 / 75
    yield "undetermined rows there", forest["statuses"].get("undetermined", 0), 0
    yield "time for ten times the rows", whole["seconds"] / tenth["seconds"], 12
    yield "gigabytes for those", whole["gigabytes"], 2
    for name in ONE_BY_ONE:
        part = parts[f"one-{name}"]
        yield f"one applicant in {name}, in predictions", part["seconds"] / part["predict"], 8
    yield "time for ten times the features", parts["width"]["200"] / parts["width"]["20"], 15


def _families(parts: dict[str, Any]) -> Iterator[Line]:
    for data in RAW:
        models = parts[f"families-{data}"]
        slowest = max(each["seconds"] for each in models.values()) / models[PLAIN]["seconds"]
        yield f"slowest model on {data}, in times XGBoost", slowest, 3
        unsettled = max(each["unsettled"] / each["denied"] for each in models.values())
        yield f"largest share unsettled on {data}", unsettled, 0.01


def _composed(parts: dict[str, Any]) -> Iterator[Line]:
    for count, share in (("4", 0.01), ("12", 0.05)):
        runs = [each[count] for data in RAW for each in parts[f"composed-{data}"].values()]
        unsettled = max(run["unsettled"] / run["denied"] for run in runs)
        yield f"largest share unsettled in a composed model, {count} mutable", unsettled, share
        slowest = max(run["seconds"] / run["denied"] for run in runs)
        yield f"most seconds a row in a composed model, {count} mutable", slowest, 0.05


def _waits(parts: dict[str, Any]) -> Iterator[Line]:
    def share(case: str, step: str) -> float:
        return parts[f"waits-{case}"]["now"][step] / parts[f"waits-{case}"]["before"][step]

    for case in (*RAW, "wide"):
        now = parts[f"waits-{case}"]["now"]
        yield f"regions on {case}, in times explain", now["regions"] / now["explain"], 50
    few, many = (parts[f"waits-levels-{levels}"]["now"] for levels in (10, 100))
    yield "time for ten times the levels", many["explain"] / few["explain"], 100
    yield "megabytes for those", many["megabytes"], resp.Budget().memory_mb
    for case in (*RAW, "forest"):
        for step in ("draft_notices", "html_report"):
            most = 1 / 2 if case == "forest" else 1 / 4
            yield f"{step} on {case}, share of the release's time", share(case, step), most
    yield "the first call, share of the release's time", share("first-call", "explain"), 1 / 3
