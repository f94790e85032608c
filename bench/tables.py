"""The measured figures, as the Markdown that the performance page includes."""

import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from boxes import CASES, PRICED_ROWS
from composed import MUTABLE
from environments import RELEASE
from families import PLAIN, ROWS

ESTIMATE = " (an estimate)"
DATA = ("german", "givemecredit", "heloc")
RAW = ("heloc", "givemecredit")
TREES = {"RF": "forest", "XGB": "XGBoost"}
MODELS = {"lr": "Logistic regression", "xgb100": "XGBoost, 100 trees", "rf": "Forest, 100 trees"}
MODELS |= {"xgb300": "XGBoost, 300 trees"}
ONE_BY_ONE = {
    "lr-6": "Logistic regression, 6 continuous features",
    "xgb300-6": "XGBoost, 300 trees, 6 continuous features",
    "heloc-LR": "Logistic regression, the paper's heloc",
    "heloc-XGB": "XGBoost, 300 trees, the paper's heloc",
}
WAITS = {
    "heloc": "Boosting, raw heloc",
    "givemecredit": "Boosting, raw givemecredit",
    "forest": "Forest, raw heloc",
    "wide": "Boosting, 200 features",
    "levels-10": "A one-hot group of 10",
    "levels-100": "A one-hot group of 100",
    "first-call": "First call, 100 rows",
}


def render(parts: dict[str, Any]) -> str:
    lines = [*_against_reachml(parts), *_against_predict(parts), *_growth(parts)]
    sections = [
        "## Many applicants",
        _table(["Case", "resp", "Compared with", "Ratio"], lines),
        _statuses(parts),
        "## Trees, against the specialists",
        _against_veritas(parts),
        _against_ocean(parts),
        "## One applicant",
        _one_applicant(parts),
        "## Lenders' models",
        _families(parts),
        "## Composed models",
        _composed(parts),
        "## Before and after `explain`",
        _waits(parts),
        "## The machine",
        _machine(parts),
        "## Why scores differ from reachml's",  # last, since the page goes on with the causes
        _agreement(parts),
    ]
    return "\n\n".join(sections) + "\n"


def _against_reachml(parts: dict[str, Any]) -> list[list[str]]:
    lines = []
    for name in DATA:
        ours, peer = parts[f"scores-{name}"], parts[f"peer-{name}"]["seconds"]
        case = f"Scores, logistic regression, {name}, {ours['rows']:,} rows"
        mark = ESTIMATE if ours["compared"] < ours["rows"] else ""  # the peer ran on a sample
        ratio = _ratio(peer, ours["seconds"]) + mark
        lines.append([case, _time(ours["seconds"]), f"reachml: {_time(peer)}{mark}", ratio])
    return lines


def _against_predict(parts: dict[str, Any]) -> list[list[str]]:
    lines = []
    for kind, label in TREES.items():
        part = parts[f"overhead-{kind}"]
        ours, predict = part["seconds"], part["predict"]
        case = f"Scores, {label}, heloc, {part['rows']:,} rows"
        other = f"one `predict` of {part['points']:,} points: {_time(predict)}"
        lines.append([case, _time(ours), other, f"{ours / predict:.2f}× the time"])
    part = parts["verdicts"]
    case = f"Scores and verdicts, forest, heloc, {part['rows']:,} rows"
    other = f"predicting all {part['points']:,} reachable points: {_time(part['predict'])}"
    ratio = _ratio(part["predict"], part["seconds"])
    ours = f"{_time(part['seconds'])}, after {_time(part['set_up'])} of set-up"
    return [*lines, [case, ours, other + ESTIMATE, ratio + ESTIMATE]]


def _growth(parts: dict[str, Any]) -> list[list[str]]:
    tenth, whole, width = parts["scale"]["tenth"], parts["scale"]["all"], parts["width"]
    return [
        [
            f"Scores and verdicts, XGBoost, raw givemecredit, {whole['rows']:,} rows",
            f"{_time(whole['seconds'])}, {whole['gigabytes']:.2f}&nbsp;GB",
            f"{tenth['rows']:,} rows: {_time(tenth['seconds'])}",
            f"{whole['seconds'] / tenth['seconds']:.1f}× the time",
        ],
        [
            f"Scores and verdicts, a linear model of 200 features, {width['rows']} rows",
            _time(width["200"]),
            f"20 features: {_time(width['20'])}",
            f"{width['200'] / width['20']:.1f}× the time",
        ],
    ]


def _case(name: str) -> str:
    model, mutable = name.split("-")
    return f"{MODELS[model]}, {mutable} mutable"


def _with_unsettled(seconds: float, unsettled: int) -> str:
    return _time(seconds) + f" ({unsettled})" * bool(unsettled)


def _ratio(theirs: float, ours: float) -> str:
    factor = max(theirs / ours, ours / theirs)
    decimals = 1 if factor < 10 else 0
    return f"{factor:,.{decimals}f}× {'faster' if ours <= theirs else 'slower'}"


def _ratio_to_peer(peer: dict[str, Any], ours: float, unsettled: int) -> str:
    """A peer that ran out of time on some rows would need longer to settle them all."""
    is_floor = peer["unsettled"] and not unsettled and ours <= peer["seconds"]
    return ("at least " if is_floor else "") + _ratio(peer["seconds"], ours)


def _against_veritas(parts: dict[str, Any]) -> str:
    header = [
        "Verdicts, 3 × 100 rows",
        "Veritas",
        "resp's search",
        "resp, with the scores",
        "Set-up: Veritas, resp",
    ]
    cases = [parts[f"veritas-{name}"] for name in CASES]
    lines = []
    for name, ours in zip(CASES, cases, strict=True):
        peer = ours["peer"]
        cells = [_case(name), _with_unsettled(peer["seconds"], peer["unsettled"])]
        for seconds in (ours["search"], ours["seconds"]):
            ratio = _ratio_to_peer(peer, seconds, ours["unsettled"])
            cells.append(f"{_with_unsettled(seconds, ours['unsettled'])}, {ratio}")
        lines.append([*cells, f"{_time(peer['set_up'])}, {_time(ours['set_up'])}"])
    wins = {
        key: sum(case[key] <= case["peer"]["seconds"] for case in cases)
        for key in ("search", "seconds")
    }
    theirs = sorted(case["peer"]["seconds"] for case in cases)
    total = _ratio(sum(theirs), sum(case["seconds"] for case in cases))
    return (
        f"{_table(header, lines)}\n\nEach ratio is to Veritas's time, without the set-up. In "
        f"brackets are the rows left unsettled. For the verdicts alone, our search is faster in "
        f"{wins['search']} of the {len(cases)} cases. With the scores, which Veritas does not "
        f"compute, resp is faster in {wins['seconds']}. Summed over the cases it is then {total}, "
        f"but two cases make up {sum(theirs[-2:]) / sum(theirs):.0%} of Veritas's time."
    )


def _against_ocean(parts: dict[str, Any]) -> str:
    header = [f"Cheapest actions, {PRICED_ROWS} rows", "OCEAN", "resp", "Ratio", "Set-up: OCEAN"]
    lines, notes = [], []
    for name in CASES:
        ours = parts[f"ocean-{name}"]
        cells = [_case(name), "", _with_unsettled(ours["seconds"], ours["unsettled"]), "", ""]
        if peer := ours.get("peer"):
            cells[1] = _with_unsettled(peer["seconds"], peer["unsettled"])
            cells[3] = _ratio_to_peer(peer, ours["seconds"], ours["unsettled"])
            cells[4] = _time(peer["set_up"])
        else:
            notes = [f"OCEAN was skipped: {ours['skipped']}."]
        lines.append(cells)
    grown, start_up = parts["grown"], parts["start-up"]
    notes.append(
        f"In a fully grown forest of 100 trees and {grown['leaves']:,} leaves, `cheapest()` takes "
        f"{_time(grown['seconds'])} for {grown['rows']} rows, and proves {grown['proven']} of them "
        f"within the default `Budget`. To compile the search "
        f"takes {_time(start_up['compile'])}; a later process loads it in "
        f"{_time(start_up['load'])}."
    )
    return f"{_table(header, lines)}\n\n{' '.join(notes)}"


def _one_applicant(parts: dict[str, Any]) -> str:
    header, lines = ["Model", "`Explainer.explain`", "`predict_proba`", "Ratio", "Set-up"], []
    for name, label in ONE_BY_ONE.items():
        part = parts[f"one-{name}"]
        times = [f"{1000 * part[key]:.1f}&nbsp;ms" for key in ("seconds", "predict")]
        lines.append(
            [label, *times, f"{part['seconds'] / part['predict']:.1f}×", _time(part["set_up"])]
        )
    return _table(header, lines)


def _families(parts: dict[str, Any]) -> str:
    by_data = [parts[f"families-{data}"] for data in RAW]
    lines = [[label, *(_time(each[label]["seconds"]) for each in by_data)] for label in by_data[0]]
    header = [f"Scores and verdicts, {ROWS:,} rows", *(f"Raw {data}" for data in RAW)]
    runs = [run for each in by_data for run in each.values()]
    slowest = max(
        run["seconds"] / each[PLAIN]["seconds"] for each in by_data for run in each.values()
    )
    return (
        f"{_table(header, lines)}"
        f"\n\nOf the {sum(run['denied'] for run in runs):,} denials in all, "
        f"{sum(run['unsettled'] for run in runs):,} are left undetermined or invalid. The slowest "
        f"takes {slowest:.1f}× the time of plain XGBoost."
    )


def _composed(parts: dict[str, Any]) -> str:
    def cell(run: dict[str, Any]) -> str:
        each = f"{1000 * run['seconds'] / run['denied']:.1f}&nbsp;ms"
        return each + f" ({run['unsettled']} of {run['denied']})" * bool(run["unsettled"])

    by_data = [parts[f"composed-{data}"] for data in RAW]
    header = [f"Raw {data}, {count} mutable" for data in RAW for count in MUTABLE]
    lines = [
        [label, *(cell(run) for each in by_data for run in each[label].values())]
        for label in by_data[0]
    ]
    table = _table(["Scores and verdicts, a denied row", *header], lines)
    return f"{table}\n\nIn brackets are the denials that are left undetermined."


def _waits(parts: dict[str, Any]) -> str:
    def line(label: str, case: str, step: str) -> list[str]:
        part = parts[f"waits-{case}"]
        now = part["now"][step]
        if step == "regions":
            label += f", covering {part['now']['covered']:.1%}"
        if "before" not in part:
            return [label, _time(now), "", ""]
        return [label, _time(now), _time(part["before"][step]), _ratio(part["before"][step], now)]

    steps = {"explain": "`explain`", "draft_notices": "Notices", "html_report": "Report"}
    steps["regions"] = "Three regions"
    lines = [
        line(f"{label}: {steps[step]}", case, step)
        for case, label in WAITS.items()
        for step in steps
        if step in parts[f"waits-{case}"]["now"]
    ]
    megabytes = parts["waits-levels-100"]["now"]["megabytes"]
    table = _table(["Step", "resp", f"Release {RELEASE}", "Ratio"], lines)
    return f"{table}\n\nWith 100 levels, `explain` holds at most {megabytes:.0f}&nbsp;MB."


def _statuses(parts: dict[str, Any]) -> str:
    outcomes = {"heloc's forest": parts["verdicts"], "raw givemecredit": parts["scale"]["all"]}
    counts = [
        f"Statuses on {name}: " + ", ".join(f"{n:,} {s}" for s, n in part["statuses"].items()) + "."
        for name, part in outcomes.items()
    ]
    return " ".join(counts)


def _agreement(parts: dict[str, Any]) -> str:
    readings = {"forced": '`"forced"`', "any": '`"any"`', "neighbours": "Free neighbours"}
    lines = []
    for name in DATA:
        part = parts[f"scores-{name}"]
        compared = part["compared"]
        differing = [compared - part["equal"][reading] for reading in readings]
        rows = f"{compared:,}" + (" (a sample)" if compared < part["rows"] else "")
        lines.append([name, rows, *(f"{n:,} ({n / compared:.0%})" for n in differing)])
    lead = "Rows in which some score differs from reachml's, under three rules for side effects:"
    return f"{lead}\n\n{_table(['Data', 'Rows compared', *readings.values()], lines)}"


def _machine(parts: dict[str, Any]) -> str:
    cpuinfo, processor = Path("/proc/cpuinfo"), platform.processor() or platform.machine()
    for line in cpuinfo.read_text().splitlines() if cpuinfo.exists() else []:
        if line.startswith("model name"):
            processor = line.partition(":")[2].strip()
    versions = {name: version(name) for name in ("numpy", "pandas", "scikit-learn", "numba")}
    versions |= {"xgboost": parts["scale"]["xgboost"]} | parts["peer-german"]["versions"]
    for peer in ("Veritas", "OCEAN"):
        if figures := parts[f"{peer.lower()}-{CASES[0]}"].get("peer"):
            versions[peer] = figures["version"]
    return (
        f"Measured on {processor} ({os.cpu_count()} logical cores, {platform.system()}), with "
        f"Python {platform.python_version()}, {', '.join(map(' '.join, versions.items()))}."
    )


def _time(seconds: float) -> str:
    return (f"{seconds:,.0f}" if seconds >= 100 else f"{seconds:.3g}") + "&nbsp;s"


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
