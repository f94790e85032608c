"""A scorecard small enough to check by hand."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import resp

# Twenty people are too few for a reference group, and some tests give no points.
QUIET = pytest.mark.filterwarnings("ignore:The reference group", "ignore:The model gives only")

# One in twenty has a bankruptcy, and savings average 4. The first row is the applicant.
PEOPLE = pd.DataFrame({"bankruptcy": [1] + [0] * 19, "savings": [4, 4] + [0, 8, 2, 6, 3, 5] * 3})
PAST = pd.concat([PEOPLE] * 3)  # the same mix, and enough of them
ACTIONS = resp.ActionSet(
    {
        "bankruptcy": resp.Binary(mutable=False, label="Bankruptcy"),
        "savings": resp.Integer(min=0, max=10, direction="up", label="Savings"),
    }
)


def points(X):
    return 100 - 60 * X["bankruptcy"] + 5 * X["savings"]


def scorecard(pass_mark):
    model = LogisticRegression().fit(PEOPLE, PEOPLE["bankruptcy"])
    model.coef_, model.intercept_ = np.array([[-6.0, 0.5]]), np.array([10.01 - pass_mark / 10])
    return model


def explained(pass_mark, X=PEOPLE, actions=ACTIONS):
    return resp.explain(lambda X: (points(X) >= pass_mark).astype(int), X, actions, target=1)


def of(frame, row, column):
    return frame[frame["row"] == row][column].tolist()
