"""Both versions of the paper's Table 1 come out to the printed digit."""

import os

import pandas as pd
import pytest
from large_data import load_or_skip

import resp
from resp import paper
from resp.paper import authors, protocol, provenance, saved


def assert_rounds_to_published(replication):
    versions = {version: paper.published(version) for version in protocol.VERSIONS}
    published = pd.concat(versions, names=["version"]).reset_index("version")
    both = replication.merge(published, on=["version", "dataset", "model", "metric"])
    assert len(both) == len(replication) > 0
    assert both.value_x.round(1).tolist() == both.value_y.tolist()


def test_all_54_saved_cells_round_to_the_published_ones():
    replication = pd.read_csv(protocol.RESULTS / "replication.csv")
    assert list(replication) == ["version", "dataset", "model", "metric", "value"]
    assert len(replication.drop_duplicates(list(replication)[:4])) == 54
    assert_rounds_to_published(replication)


@pytest.mark.parametrize("model", paper.MODELS)
@pytest.mark.parametrize("name", paper.DATASETS)
def test_the_cells_come_out_again(name, model):
    if model == "RF" and name != "german" and not os.environ.get("RESP_TEST_FORESTS"):
        pytest.skip("These take a minute each. Set RESP_TEST_FORESTS=1 to run them.")
    library = {"RF": "scikit-learn", "XGB": "xgboost"}.get(model)
    has_other_trees = saved.manifest()["versions"].get(library) != provenance.versions().get(
        library
    )
    if has_other_trees and name != "german":
        pytest.skip(f"Another version of {library} may grow other trees.")
    assert_rounds_to_published(paper.Trial(load_or_skip(name), model).replication())


def test_the_saved_responsiveness_and_logistic_shap_rows_are_the_iclr_ones():
    lines = paper.results(["replicated_reasons"]).replicated_reasons.dropna(subset="iclr")
    lines = lines.query("method == 'RESP' or (model == 'LR' and method.str.startswith('SHAP'))")
    assert len(lines) == 9 * 5 + 3 * 2 * 5
    assert lines.value.round(1).tolist() == lines.iclr.tolist()


def test_a_stand_in_is_the_last_row_that_agrees_on_all_that_can_move():
    german = resp.datasets.load("german")
    stand_ins = authors.stand_ins(german)
    can_move = [*german.actions.mutable, "Age"]
    assert stand_ins[can_move].equals(german.X[can_move])
    for _, siblings in german.X.groupby(can_move):
        last = max(map(tuple, siblings.to_numpy()))
        assert (stand_ins.loc[siblings.index] == last).all(axis=None)


def test_the_authors_heloc_reaches_points_that_are_no_encoding():
    heloc = load_or_skip("heloc")
    row = heloc.X.query("NumInstallTrades_geq_5 == 1 and NumInstallTradesWBalance_geq_2 == 1")
    row = row.query("NumInstallTradesWBalance_geq_3 == 0").iloc[0]
    name = "NumInstallTradesWBalance_geq_2"
    assert len(heloc.actions.check(authors.their_actions(heloc).single_actions(row, name))) > 0
    assert heloc.actions.check(heloc.actions.single_actions(row, name)).empty


def test_a_disagreement_with_the_plain_method_stops_the_run(monkeypatch):
    trial = paper.Trial(resp.datasets.load("german"), "LR")
    trial.denied = trial.denied.head(3)
    assert trial.agreement().value.tolist() == [3]
    monkeypatch.setattr("resp.plain.single_actions", lambda name, points: [])
    with pytest.raises(RuntimeError, match="resp.plain and the engine differ"):
        trial.agreement()
