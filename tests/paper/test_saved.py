"""The saved results are complete, current, and equal to what the code computes today."""

import dataclasses
import json
import shutil

import pandas as pd
import pytest
from large_data import load_or_skip

from resp import RespError, paper
from resp.paper import protocol, provenance, saved, tuning
from resp.paper.facts import count_facts
from resp.paper.training import BALANCED, train

# From a separate brute-force implementation: denied, fixed and single rows, and the test AUC.
# It balances givemecredit with class weights, which leave nothing to chance.
EXPECTED_LR = {
    "german": (229, 17, 170, 0.760),
    "heloc": (3280, 772, 1345, 0.788),
    "givemecredit": (29418, 4617, 21857, 0.844),
}


@pytest.fixture(scope="module")
def everything():
    return paper.results(folds=paper.FOLDS)


@pytest.fixture
def results_copy(tmp_path, monkeypatch):
    monkeypatch.setattr(protocol, "RESULTS", shutil.copytree(protocol.RESULTS, tmp_path / "copy"))
    return protocol.RESULTS


def assert_no_drift(fresh, stored, model):
    """Shares may differ by a row or so; by more only if another version grows other trees."""
    keys = [name for name in fresh if name not in ("value", "rows")]
    both = fresh.merge(stored, "left", on=keys, suffixes=("", "_saved"))
    library = {"RF": "scikit-learn", "XGB": "xgboost"}.get(model)
    same_trees = saved.manifest()["versions"].get(library) == provenance.versions().get(library)
    points = 0.2 if same_trees else 8
    if "metric" in both:
        scale = both.metric.map(lambda m: 100 if "auc" in m else 10 if "n_reasons" in m else 1)
    else:
        both, scale = both[both.rows >= (1 if same_trees else 50)], 100
    gap = (both.value - both.value_saved).abs() * scale
    drifted = both[(gap > points) | (both.value.isna() != both.value_saved.isna())]
    assert drifted.empty, f"Run `make reproduce`. These have drifted:\n{drifted}"


@pytest.mark.parametrize("model", paper.MODELS)
def test_german_has_not_drifted(everything, model):
    trial = paper.Trial(load_or_skip("german"), model)
    assert_no_drift(pd.concat([trial.recourse(), trial.reasons()]), everything.metrics, model)
    assert_no_drift(trial.ranks(), everything.ranks, model)
    assert_no_drift(trial.sensitivity(), everything.sensitivity, model)


@pytest.mark.parametrize("name", paper.DATASETS)
def test_logistic_regression_matches_brute_force(name):
    trial = paper.Trial(data := load_or_skip(name), "LR")
    X, y = data.X[data.fold != 5], data.y[data.fold != 5]
    trial.fitted = train("LR", X, y, {}, name in BALANCED)
    ours = trial.recourse().set_index("metric").value
    denied, fixed, single, auc = EXPECTED_LR[name]
    expected = [100 * denied / len(data.X), 100 * fixed / denied, 100 * single / denied]
    assert ours[["denied", "fixed", "single"]].tolist() == pytest.approx(expected, abs=0.2)
    assert ours.test_auc == pytest.approx(auc, abs=0.001)


@pytest.mark.parametrize("name", paper.DATASETS)
def test_logistic_regression_and_the_counts_have_not_drifted(everything, name):
    assert_no_drift(paper.Trial(load_or_skip(name), "LR").recourse(), everything.metrics, "LR")
    assert paper.data_facts()[name].dropna().to_dict() == count_facts(name)


def test_the_drift_check_can_fail(everything):
    lines = everything.metrics.query("model == 'LR' and metric == 'fixed'").drop(columns="paper")
    with pytest.raises(AssertionError, match="drifted"):
        assert_no_drift(lines.assign(value=lines.value + 0.3), everything.metrics, "LR")


def test_every_published_figure_has_ours_in_every_fold(everything):
    keys = ["dataset", "model", "method", "metric"]
    ours = paper.published()[keys].merge(everything.metrics).dropna(subset="value")
    assert len(ours) == 5 * len(paper.published())
    shares = everything.metrics.query("metric in ['fixed', 'single', 'joint']")
    totals = shares.groupby(["dataset", "model", "fold"]).value.sum()
    assert totals.tolist() == pytest.approx([100] * 45)


def test_more_actions_never_fix_more_predictions(everything):
    fixed = everything.sensitivity.query("metric == 'fixed'")
    fixed = fixed.pivot(index=["dataset", "model"], columns="variant", values="value")
    assert (fixed.tighter >= fixed.paper).all() and (fixed.paper >= fixed.looser).all()
    assert fixed["any"].equals(fixed.paper)


def test_changed_settings_make_saved_results_stale_but_not_live_ones(results_copy):
    path = results_copy / "settings.json"
    settings = json.loads(path.read_text())
    settings["german"]["RF"]["5"]["min_samples_leaf"] = 200
    settings["german"]["RF"]["5"]["n_estimators"] = 2
    path.write_text(json.dumps(settings))
    with pytest.raises(paper.StaleResultsError, match="the settings of german changed"):
        paper.results()
    assert "just now: german" in paper.results(["recourse"], live=["german"]).note
    with pytest.raises(paper.StaleResultsError):
        paper.results(["recourse"], live=["german"], folds=[4, 5], live_folds=[5])


def test_a_changed_action_set_makes_saved_results_stale(monkeypatch):
    stricter = provenance.load_actions("heloc").tighten(AvgYearsInFile_geq_7={"mutable": False})
    original = provenance.load_actions
    monkeypatch.setattr(
        provenance, "load_actions", lambda name: stricter if name == "heloc" else original(name)
    )
    with pytest.raises(paper.StaleResultsError, match="stale: the actions of heloc changed"):
        paper.data_facts()


def test_a_missing_trial_is_reported(results_copy):
    path = results_copy / "metrics.csv"
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(line for line in lines if not line.startswith("heloc,RF")))
    with pytest.raises(paper.StaleResultsError, match="lack recourse for heloc, RF"):
        paper.results()


def test_a_verdict_follows_the_results():
    results = paper.results()
    metrics, claim = results.metrics, "Every data set and model has fixed predictions"

    def verdict(fixed_in):
        share = metrics.dataset.isin(fixed_in) * 10.0
        changed = metrics.assign(value=metrics.value.mask(metrics.metric == "fixed", share))
        line = paper.claims(dataclasses.replace(results, metrics=changed)).loc[claim]
        return line.passed, line.verdict

    assert verdict(paper.DATASETS) == (9, "holds")
    assert verdict(["heloc"]) == (3, "holds in part")
    assert verdict([]) == (0, "does not hold")


def test_the_saved_settings_are_the_winners_of_the_saved_searches():
    searches = paper.search_scores().groupby(["search", "dataset", "model", "fold"])
    assert searches.size().tolist() == [10] * (3 * 2 * (5 + 1))
    for (search, name, model, fold), scores in searches:
        assert paper.settings(name, model, fold, search=search) == tuning.winner(scores)


def test_the_later_search_has_not_drifted():
    fresh, stored = (paper.later_results(live).drop(columns="paper") for live in (["german"], []))
    assert len(stored) == 3 * 2 * 6
    for model in ("RF", "XGB"):
        assert_no_drift(fresh[fresh.model == model], stored, model)


def test_the_later_search_has_the_papers_fold_only():
    with pytest.raises(RespError, match="fold 5 only, not on 4"):
        paper.settings("german", "RF", 4, search="later")


def test_the_study_of_overfitting_covers_every_draw_and_every_borrower():
    forests, pockets = paper.overfitting()
    assert forests.groupby("search").draw.nunique().tolist() == [10, 10]
    assert forests.notna().all(axis=None)
    facts = paper.data_facts().givemecredit
    assert (pockets.people.sum(), pockets.bad.sum()) == (facts.rows, facts.rows - facts.good)


def test_the_claims_are_tested_on_the_papers_own_figures():
    theirs = paper.published_claims()
    assert theirs.test.equals(paper.claims(paper.results()).test)
    counts = theirs[["passed", "cases", "verdict"]].apply(tuple, axis=1)
    # Counted from the printed tables: three of these cells are 50 or less.
    assert counts.filter(like="most denied").item() == (15, 18, "holds in part")
    assert counts.filter(like="marginal").item() == (5, 18, "holds in part")
    assert counts.filter(like="without recourse").item() == (36, 36, "holds")
    assert counts.filter(like="ranks").item() == (0, 0, "not published")
