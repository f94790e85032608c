"""Models and rows small enough that a test can state the right answer by hand."""

import itertools

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import resp

# A lender who approves savings of 7 or more, from the age of 18.
PAST = pd.DataFrame(
    list(itertools.product(range(11), (17, 30, 40, 50))) * 20, columns=["savings", "age"]
)
GOOD = ((PAST["savings"] >= 7) & (PAST["age"] >= 18)).astype(int)
THREE = pd.DataFrame({"savings": [2, 2, 9], "age": [40, 17, 40]})
SAVE = resp.ActionSet({"savings": resp.Integer(max=10, direction="up")})
RIGHT = ["single", "fixed", "approved"]


def linear(intercept, **weights):
    """A logistic regression that approves where ``intercept + weights @ x > 0``."""
    model = LogisticRegression().fit(pd.DataFrame({name: [0, 1] for name in weights}), [0, 1])
    model.coef_ = np.array([list(weights.values())], float)
    model.intercept_ = np.array([intercept], float)
    return model


def one(**values):
    return pd.DataFrame([values])


def statuses(*arguments, **keywords):
    return resp.explain(*arguments, progress=False, **keywords).status.tolist()


def lender(X):
    """The pickled results of format 1 name this function, so it stays as it is."""
    return (X["savings"] >= 7) & (X["age"] >= 18) & (X["income"] > 2500)
