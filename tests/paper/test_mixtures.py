"""The quick route to a forest's SHAP values gives those of shap."""

import pytest
from large_data import load_or_skip
from sklearn.ensemble import RandomForestClassifier

from resp import datasets
from resp.paper import mixtures
from resp.reports import shap_values


@pytest.mark.parametrize("name", ["german", "givemecredit"])
def test_the_values_are_those_of_shap(name, monkeypatch):
    monkeypatch.setattr(mixtures, "POINTS_AT_ONCE", 2**12)  # several batches
    data = load_or_skip(name)
    X = data.X.loc[:4000, data.X.max() == 1].iloc[:, :23].copy()
    X, unread = X.iloc[:, : 23 if name == "givemecredit" else 12], X.columns[1]
    forest = RandomForestClassifier(5, random_state=0).fit(X.assign(**{unread: 0}), data.y[X.index])
    rows, background = X.head(60), X.iloc[40:140]  # some rows are in both
    assert mixtures.suits(X) and X[unread].nunique() == 2

    ours = mixtures.forest_shap_values(forest, rows, background)
    theirs = shap_values(forest, rows, background)
    assert ours.index.equals(theirs.index) and ours.columns.equals(theirs.columns)
    assert ours.to_numpy() == pytest.approx(theirs.to_numpy(), abs=1e-6)
    assert (ours[unread] == 0).all()


def test_counts_and_wide_tables_are_left_to_shap():
    X = datasets.load("german").X
    assert not mixtures.suits(X[["Age", "Male"]])
    assert not mixtures.suits(X.loc[:, X.max() == 1])
