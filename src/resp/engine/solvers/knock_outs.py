"""A row is fixed, whatever the model, if it fails a knock-out that no action can mend."""

import numpy as np

from resp.engine.goals import Outcome, Proved
from resp.engine.options.options import Outlook
from resp.engine.problem.sight import ReadModel


def knocked_out(outlook: Outlook) -> dict[int, Outcome]:
    problem, applicants = outlook.problem, outlook.problem.applicants
    if not (rules := problem.classifier.knock_outs):
        return {}
    can_pass = np.zeros((len(problem), len(applicants.names) + 1), dtype=bool)  # -1 is no feature
    for (states, rows, state), _ in outlook.lots:
        can_pass[rows[:, None], states.columns] = (states.rise > states.fall)[state]
    for name, formula in applicants.derived.items():
        column, parts = applicants.column_of[name], [applicants.column_of[n] for n in formula.names]
        can_pass[:, column] = can_pass[:, parts].any(axis=1) & ~applicants.frozen[:, column]
    if isinstance(problem.model, ReadModel):
        for term in (
            t for t in outlook.margins.terms if len(t.lists.columns) == 1 and not t.formula
        ):
            lists, rows = (
                term.lists,
                np.flatnonzero((term.lists.list_of >= 0) & (outlook.margins.rough < 0)),
            )
            has_option = np.maximum.reduceat(term.level, lists.firsts) > -np.inf
            can_pass[rows, lists.columns[0]] &= has_option[lists.list_of[rows]]

    fails = problem.classifier.fails(problem.frame(np.arange(len(problem)), applicants.values))
    fails &= ~can_pass[:, [applicants.column_of.get(rule.column, -1) for rule in rules]]
    return {
        row: Proved(f"No action meets the rule that {rules[fails[row].argmax()].clause()}.")
        for row in np.flatnonzero(fails.any(axis=1)).tolist()
    }
