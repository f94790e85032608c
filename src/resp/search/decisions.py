"""The first pass: which rows are alike, which are approved, and which cannot be explained."""

from collections import defaultdict

import numpy as np
import pandas as pd

from resp.arrays import Array, distinct
from resp.errors import ModelError
from resp.frames import value_codes
from resp.models.refusals import refusals
from resp.search.problem import Changes, Problem


def distinct_rows(problem: Problem) -> tuple[Array, Array]:
    """One example of each kind of row, and each row's kind. Unread columns do not count."""
    table = problem.table
    others = [name for name in problem.classifier.columns if name not in table.position]
    # The matrix has one NaN for every wrong or missing value, but a model tells them apart.
    for j in np.flatnonzero(table.frozen.any(axis=0)):
        if table.wrong[:, j].any() or table.columns[table.names[j]].dtype == object:
            others.append(table.names[j])
    return distinct(np.vstack([table.values.T, *(value_codes(table.columns[n]) for n in others)]))


def decide(problem: Problem, rows: Array) -> tuple[Array, dict[int, str]]:
    """Whether each row is approved, and the cause for each other row that is invalid."""
    table, classifier = problem.table, problem.classifier
    refused: dict[int, str] = {}
    try:
        approved = _approves(problem, rows)
    except ModelError:
        wrong = pd.DataFrame(table.wrong[rows], columns=table.names)
        found = refusals(classifier, classifier.approves, table.frame(rows), wrong)
        refused = {int(rows[at]): cause for at, cause in found.items()}
        accepted, approved = ~np.isin(rows, list(refused)), np.zeros(len(rows), dtype=bool)
        approved[accepted] = _approves(problem, rows[accepted])
    causes = defaultdict(list)
    for row, rule, values in table.problems(rows[~approved]):
        causes[row].append(f"The row has {values}, which breaks the rule: {rule}")
    return approved, refused | {row: " ".join(found) for row, found in causes.items()}


def _approves(problem: Problem, rows: Array) -> Array:
    return problem.approves([Changes(rows, np.zeros(0, dtype=int), np.zeros((len(rows), 0)))])[0]
