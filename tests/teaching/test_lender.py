import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from resp import datasets, explain
from resp.errors import ModelError
from resp.reports import Wording, draft_notices, results_table
from resp.teaching import lender


@pytest.fixture(scope="module")
def data():
    return datasets.load("german_readable")


@pytest.mark.parametrize("name", lender.MODELS)
def test_a_model_ranks_applicants_that_it_never_saw_and_refits_alike(name, data):
    test = data.fold == 5
    model = lender.fit(name)
    chances = model.predict_proba(data.X[test])[:, 1]
    assert model["encode"]["numbers"].n_samples_seen_ == (~test).sum()
    assert roc_auc_score(data.y[test], chances) > 0.7
    np.testing.assert_array_equal(chances, lender.fit(name).predict_proba(data.X[test])[:, 1])


def test_the_letters_use_the_lenders_words_and_list_the_tables_options(data):
    wording, result = (
        Wording.from_toml(lender.WORDING_FILE),
        explain(lender.fit(), data.X, data.actions),
    )
    notices, table = draft_notices(result, wording=wording), results_table(result, wording=wording)
    # A default phrase has no full stop after a reason, and a colon in a change.
    assert notices.reasons["text"].str.endswith(".").all() and (notices.reasons["code"] != "").all()
    assert not notices.changes["text"].str.contains(":").any()
    listed = table.filter(regex="^change_|joint_change").stack().dropna()
    in_table = zip(listed.index.get_level_values(0), listed, strict=True)
    assert sorted(in_table) == sorted(notices.changes[["row", "text"]].itertuples(index=False))


def test_a_misspelt_model_is_named():
    with pytest.raises(ModelError, match="'forrest'.*Did you mean 'forest'"):
        lender.fit("forrest")
