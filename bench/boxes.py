"""One problem for resp, Veritas and OCEAN: raw heloc, trees, and a box around each denied row."""

import statistics
import time
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from environments import NoPython, ask
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

import resp
from resp import datasets
from resp.engine.best import best
from resp.engine.goals import AnyApproved
from resp.engine.options.options import Options

CASES = [f"{model}-{mutable}" for model in ("xgb100", "xgb300", "rf") for mutable in (6, 12)]
MUTABLE = [
    "NetFractionRevolvingBurden", "MSinceMostRecentInqexcl7days", "NumSatisfactoryTrades",
    "PercentTradesNeverDelq", "AverageMInFile", "NumInqLast6M",
    "ExternalRiskEstimate", "PercentInstallTrades", "NumRevolvingTradesWBalance",
    "NumBank2NatlTradesWHighUtilization", "PercentTradesWBalance", "NetFractionInstallBurden",
]  # fmt: skip
SEED, N_SEEDS, RUNS, PRICED_ROWS = 0, 3, 5, 15

Figures = dict[str, Any]


class Case(NamedTuple):
    X: pd.DataFrame
    model: Any
    rows: pd.DataFrame
    radius: pd.Series
    actions: resp.ActionSet

    @property
    def prices(self) -> dict[str, float]:
        return (1 / self.X.std())[list(self.actions.features)].to_dict()

    def explainer(self) -> resp.Explainer:
        return resp.Explainer(self.model, self.actions, self.X, progress=False)

    def job(self, rows: pd.DataFrame) -> dict[str, Any]:
        low, high = (np.asarray(end).tolist() for end in (rows - self.radius, rows + self.radius))
        return {"model": self.model, "low": low, "high": high}


@cache
def build(name: str, seed: int = SEED) -> Case:
    """A case such as "xgb300-12". Special codes count as numbers, as the peers know no others."""
    kind, mutable = name.split("-")
    data = datasets.load_raw("heloc")
    X, y = data.drop(columns="RiskPerformance").astype(float), data["RiskPerformance"] == "Good"
    known = ~(X == -9).all(axis=1)
    X, y = X[known], y[known].astype(int)
    boosted = {"learning_rate": 0.1, "random_state": seed, "n_jobs": 1}
    model = {
        "lr": make_pipeline(StandardScaler(), LogisticRegression()),
        "xgb100": XGBClassifier(n_estimators=100, max_depth=4, **boosted),
        "xgb300": XGBClassifier(n_estimators=300, max_depth=6, **boosted),
        "rf": RandomForestClassifier(100, max_depth=8, random_state=seed),
        "grown": RandomForestClassifier(100, random_state=SEED),
    }[kind].fit(X, y)
    some = X.sample(400, random_state=seed)
    rows = some[model.predict(some) == 0][:100].reset_index(drop=True)
    # The 0.03 keeps a box's edge off the splits, which lie on whole numbers and halves.
    radius = ((X.std() / 2).round(1) + 0.03).where(X.columns.isin(MUTABLE[: int(mutable)]), 0.0)
    # No box reaches the min. It is there to say that the negative values are amounts.
    features = {
        name: resp.Real(min=X[name].min() - 2 * r, max_increase=r, max_decrease=r)
        for name, r in radius.items()
        if r
    }
    return Case(X, model, rows, radius, resp.ActionSet(features))


def clocked(work: Callable[[], Any], runs: int = 1) -> tuple[float, Any]:
    """The median CPU time, and the last value."""
    seconds = []
    for _ in range(runs):
        start = time.process_time()
        value = work()
        seconds.append(time.process_time() - start)
    return statistics.median(seconds), value


def verdicts(name: str) -> Figures:
    """The times of three seeds added up, with those of each under ``seeds``."""
    runs = [_verdicts(build(name, seed), name) for seed in range(SEED, SEED + N_SEEDS)]
    total = {
        key: sum(run[key] for run in runs) for key in ("seconds", "search", "set_up", "unsettled")
    }
    peer = {
        key: sum(run["peer"][key] for run in runs) for key in ("seconds", "set_up", "unsettled")
    }
    return total | {"peer": runs[0]["peer"] | peer, "seeds": runs}


def _verdicts(case: Case, name: str) -> Figures:
    """Scores with verdicts, and the search alone on every row, against Veritas."""
    peer = ask("veritas", case.job(case.rows) | {"runs": 3})
    set_up, explainer = clocked(case.explainer)
    explainer.explain(case.rows[:20])  # loads the compiled code
    seconds, result = clocked(lambda: explainer.explain(case.rows), RUNS)
    # From each row's box to verdicts that the model has confirmed, with no scores before.
    problems = [explainer._distinct(case.rows)[0] for _ in range(RUNS)]
    for problem in problems:
        list(problem.applicants.states())
    search, found = clocked(lambda: best(Options(problems.pop()), AnyApproved()), RUNS)
    for row, theirs in enumerate(peer["answers"]):
        ours = {result.status[row] != "fixed", found.is_found[row]}
        if theirs is not None and found.is_proven[row] and ours != {theirs}:
            raise AssertionError(f"The verdict on row {row} of {name} differs from Veritas's.")
    unknown = set(np.flatnonzero(~found.is_proven))
    unknown |= set(result.status.index[result.status == "undetermined"])
    return {
        "seconds": seconds,
        "search": search,
        "set_up": set_up,
        "unsettled": len(unknown),
        "peer": peer | {"answers": None, "unsettled": peer["answers"].count(None)},
    }


def cheapest(name: str) -> Figures:
    """The cheapest actions under prices of the first rows with recourse, against OCEAN."""
    case = build(name)
    explainer = case.explainer()
    rows = case.rows[explainer.explain(case.rows).status.isin(["single", "joint"])][:PRICED_ROWS]
    results = [explainer.explain(rows) for _ in range(RUNS)]  # each remembers its own answer
    seconds, ours = clocked(lambda: results.pop().cheapest(case.prices), RUNS)
    figures = {"seconds": seconds, "unsettled": int((~ours["optimal"]).sum())}

    table = {"table": case.X.to_numpy().tolist(), "columns": list(case.X.columns)}
    priced = {"rows": rows.to_numpy().tolist(), "prices": (1 / case.X.std()).tolist()}
    try:
        peer = ask("ocean", case.job(rows) | table | priced)
    except NoPython as reason:
        return figures | {"skipped": str(reason)}
    for line, theirs in zip(ours.itertuples(), peer["answers"], strict=True):
        # Each tool steps a little way past the last split: we round to two or three decimals.
        shown = 0.011 * sum(case.prices[feature] for feature in line.changes)
        if theirs is not None and line.optimal and abs(line.cost - theirs) > shown:
            raise AssertionError(f"Row {line.row} of {name} costs {line.cost}, not {theirs}.")
    return figures | {"peer": peer | {"answers": None, "unsettled": peer["answers"].count(None)}}


def grown_forest() -> Figures:
    """The cheapest actions of 100 rows with recourse, under trees of unlimited depth."""
    case = build("grown-6")
    explainer, denied = case.explainer(), case.X[case.model.predict(case.X) == 0]
    some = explainer.explain(denied.sample(400, random_state=SEED))
    result = some.take(np.flatnonzero(some.status.isin(["single", "joint"]))[:100])
    seconds, ours = clocked(lambda: result.cheapest(case.prices))
    leaves = sum(tree.get_n_leaves() for tree in case.model.estimators_)
    return {
        "rows": len(ours),
        "seconds": seconds,
        "proven": int(ours["optimal"].sum()),
        "leaves": int(leaves),
    }
