import datetime
import json
import subprocess
import sys
from unittest import mock

import joblib
import numpy as np
import pandas as pd
import pytest
from reports.bankruptcy import ACTIONS, PAST, PEOPLE, QUIET, explained, of, points, scorecard

import resp
from resp.errors import DataError
from resp.reports import (
    draft_notices,
    html_report,
    model_fingerprint,
    principal,
    results_table,
    run_record,
)
from resp.teaching import lender

pytestmark = QUIET


@pytest.mark.parametrize(("pass_mark", "status"), [(80, "single"), (100, "fixed")])
@pytest.mark.parametrize("form", ["scorecard", "function with points", "probability"])
def test_the_bankruptcy_is_named_though_it_is_not_responsive(pass_mark, status, form):
    if form == "scorecard":
        result, per_point = resp.explain(scorecard(pass_mark), PEOPLE, ACTIONS, target=1), 0.1
    elif form == "probability":
        threshold, per_point = pass_mark / 256, 1 / 256
        result = resp.explain(lambda X: points(X) / 256, PEOPLE, ACTIONS, threshold=threshold)
    else:
        result, per_point = explained(pass_mark), 1
    notices = draft_notices(result, reference=PAST, score=points if "points" in form else None)

    assert result.status[0] == status
    assert result.scores.loc[0].tolist() == [0, 3 / 6 if status == "single" else 0]
    assert of(notices.reasons, 0, "text") == ["Bankruptcy: yes"]
    assert of(notices.reasons, 0, "shortfall") == pytest.approx([57 * per_point])
    assert of(notices.changes, 0, "text") == ["Savings: from 4 to 8"] * (status == "single")
    assert notices.review["row"].tolist() == [0] * (status == "fixed")
    why, what = notices.text(0).split("What could change the outcome")
    assert "we have denied your application" in why
    assert "Bankruptcy" in why and "Savings" not in why and "Bankruptcy" not in what
    assert ("not a promise" in what) == (status == "single")


@pytest.mark.parametrize("pass_mark", [80, 100])
@pytest.mark.parametrize("method", ["all", "cutoff"])
def test_a_function_that_returns_only_labels_still_names_the_bankruptcy(pass_mark, method):
    reasons = draft_notices(explained(pass_mark), method=method).reasons
    assert of(reasons, 0, "factor")[0] == "bankruptcy"


def test_the_cutoff_method_compares_with_the_lowest_tenth_of_the_approved():
    notices = draft_notices(explained(110), method="cutoff", score=points)
    # Those with savings of 2 just pass. The applicant's savings of 4 helped.
    assert of(notices.reasons, 0, "shortfall") == pytest.approx([60])
    assert of(notices.reasons, 2, "shortfall") == pytest.approx([10])
    assert notices.record["principal_reasons"] == {"cutoff": "additive, against 3 applicants"}


def test_someone_above_average_everywhere_is_compared_with_the_cutoff():
    reasons = draft_notices(explained(140), score=points).reasons
    assert (of(reasons, 5, "method"), of(reasons, 5, "shortfall")) == (["cutoff"], [10])
    assert of(reasons, 2, "method") == ["all"]


def test_a_row_without_any_reason_is_listed_for_review():
    alone = explained(80, PEOPLE[:1])
    assert draft_notices(alone).review["review"].item().startswith("No principal reason was found.")
    assert draft_notices(alone, reference=PAST, score=points).review.empty


def test_undetermined_and_invalid_rows_get_reasons_and_are_listed():
    X = PEOPLE.astype(float)
    X.loc[2, "savings"] = -0.5
    result = resp.explain(scorecard(100), X, ACTIONS, verify=False)
    notices = draft_notices(result)
    assert notices.review[["row", "status"]].to_numpy().tolist() == [
        [0, "undetermined"],
        [2, "invalid"],
    ]
    assert notices.reasons["factor"].tolist() == ["bankruptcy", "savings"]


def test_own_attributions_never_name_what_helped():
    result = explained(110)
    mine = pd.DataFrame({"bankruptcy": -1.0, "savings": 9.0}, index=PEOPLE.index)
    mine.loc[2] = [0.0, 5.0]
    for given in (mine, mine[result.status != "approved"].iloc[::-1]):
        notices = draft_notices(result, attributions=given)
        assert set(notices.reasons["factor"]) == {"bankruptcy"}
        # Rows 8 and 14 have no bankruptcy, so it cannot account for their denials.
        causes = notices.review.set_index("row")["review"].str[:26].to_dict()
        assert causes == {
            0: "No change in the action se",
            2: "No principal reason was fo",
            8: "The reasons do not account",
            14: "The reasons do not account",
        }
    for bad, message in [
        (mine[["savings"]], "no column 'bankruptcy'"),
        (mine[1:], "each denied row"),
        (mine.replace(5.0, np.nan), "row 2, column 'savings'"),
    ]:
        with pytest.raises(DataError, match=message):
            draft_notices(result, attributions=bad)


def test_an_automatic_factor_is_named_beyond_k():
    mine = pd.DataFrame({"bankruptcy": -PEOPLE["bankruptcy"], "savings": -9.0})
    reasons = draft_notices(
        explained(110), attributions=mine, k=1, automatic=["bankruptcy"]
    ).reasons
    assert of(reasons, 0, "factor") == ["savings", "bankruptcy"]
    assert of(reasons, 2, "factor") == ["savings"]


def test_dummies_take_one_place_in_both_parts():
    homes = ["home_free", "home_rent", "home_own"]
    X = pd.DataFrame(np.eye(3, dtype=int), columns=homes)
    actions = resp.ActionSet(dict.fromkeys(homes, resp.Binary()), [resp.OneHot(features=homes)])
    result = resp.explain(lambda X: X["home_rent"] + X["home_own"], X, actions)
    for groups, name in [(None, "home"), ({"Housing": homes}, "Housing")]:
        notices = draft_notices(result, groups=groups)
        assert notices.reasons["text"].tolist() == [f"{name}: free"]
        assert notices.changes["text"].tolist() == [f'{name}: change to "rent" (now "free")']
        table = results_table(result, groups=groups)
        assert table.loc[0, ["reason_1", "change_1"]].tolist() == [name, notices.changes["text"][0]]
        assert table["change_2"].isna().all()


def test_a_joint_change_is_one_option_with_a_line_for_each_step():
    X = pd.DataFrame({"a": [0, 1], "b": [0, 1]})
    actions = resp.ActionSet({"a": resp.Binary(), "b": resp.Binary()})
    result = resp.explain(lambda X: X["a"] * X["b"], X, actions)
    a, b = (f'{name}: change to "yes" (now "no")' for name in "ab")
    notices = draft_notices(result)
    assert f"All of these together:\n- {a}\n- {b}\n" in notices.text(0)
    assert notices.changes["text"].tolist() == [f"{a}; {b}"]
    assert results_table(result)["joint_change"][0] == f"{a}; {b}"


def test_a_forced_step_is_asked_for_and_a_link_only_follows():
    X = pd.DataFrame({"years": [0], "employed": [0], "age": [30]})
    needs_job = {"when": {"feature": "years", "min": 1}, "then": {"feature": "employed", "min": 1}}
    actions = resp.ActionSet(
        {
            "years": resp.Integer(min=0, max=1),
            "employed": resp.Binary(),
            "age": resp.Integer(mutable=False),
        },
        [resp.IfThen(**needs_job), resp.Link(source="years", target="age", per_unit=1)],
    )
    assert draft_notices(resp.explain(lambda X: X["years"], X, actions)).changes["text"].item() == (
        'years: from 0 to 1; employed: change to "yes" (now "no"). age would then be 31.'
    )


def test_every_sentence_can_be_the_users():
    notices = draft_notices(
        explained(80),
        score=points,
        wording={"bankruptcy": "Konkurs {sic}"},
        change_wording={"savings": "{change} mehr sparen ({current} auf {suggested})"},
        sentences={"reasons": "Gründe", "changes": "Wege", "no_promise": "Keine Zusage."}
        | {"title": "", "date": "", "decision": "Antrag {id}: abgelehnt.", "yes": "ja"},
    )
    assert notices.text(0) == (
        "Antrag 0: abgelehnt.\n\nGründe\n1. Konkurs {sic}: ja\n\n"
        "Wege\n\n- 4 mehr sparen (4 auf 8)\n\nKeine Zusage."
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "b"}, "'all' or 'cutoff'"),
        ({"sensitive": "bankrupcy"}, "Did you mean 'bankruptcy'"),
        ({"wording": "wording.toml"}, "Wording.from_toml"),
        ({"k": 0}, "at least 1"),
        ({"wording": {"bankrupcy": "x"}}, "Did you mean 'bankruptcy'"),
        ({"change_wording": {"savings": "{new}"}}, "may use: current"),
        ({"groups": {"Money": ["saving"]}}, "Did you mean 'savings'"),
        ({"reference": PEOPLE[["savings"]]}, "no column 'bankruptcy'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(DataError, match=message):
        draft_notices(explained(80), **options)


def test_repeated_labels_keep_their_own_lines():
    result = explained(110, PEOPLE.set_axis(["a"] * 20))
    with pytest.warns(UserWarning, match="repeated in 20 of 20 rows, first as 'a'"):
        table, notices = results_table(result), draft_notices(result, score=points)
    assert list(table.columns[:3]) == ["row", "status", "reason_1"]
    assert table["status"][:3].tolist() == ["fixed", "approved", "single"]
    assert table["change_1"].fillna("")[:3].tolist() == ["", "", "Savings: from 0 to 2"]
    assert ["Bankruptcy" in text for text in notices.table["text"]] == [True, False, False, False]
    with pytest.raises(DataError, match="4 denied rows"):
        notices.text("a")


@pytest.mark.parametrize("X", [PEOPLE[:0], PEOPLE[1:]])
def test_nobody_denied(X):
    result = explained(80, X)
    assert draft_notices(result).table.empty
    assert len(results_table(result)) == len(X)
    assert f"denies 0 of {len(X)}" in html_report(result)


@pytest.mark.parametrize("blank", ["", " ", None])
@pytest.mark.parametrize("output", [draft_notices, results_table, html_report])
def test_a_blank_id_gets_a_warning(output, blank):
    result = explained(80, PEOPLE.set_axis([*"ab", blank, *map(str, range(17))]))
    with pytest.warns(UserWarning, match="blank in 1 of 20 rows, first in the table's row 3"):
        output(result)


@pytest.mark.parametrize(("last", "message"), [(7, "repeated in 2 of"), (None, "blank in 1 of")])
def test_ids_that_are_whole_numbers_get_the_same_warnings(last, message):
    result = explained(80, PEOPLE.set_axis(pd.Index([*range(19), last], dtype="Int64")))
    with pytest.warns(UserWarning, match=message):
        results_table(result)


def test_a_margin_gives_the_table_and_the_notices_the_same_larger_changes():
    X = pd.DataFrame({"a": [0, 0, 0, 9], "b": [0, 0, 0, 9], "fate": [4, 2, 0, 9]})
    actions = resp.ActionSet(dict.fromkeys("ab", resp.Integer(max_increase=3, direction="up")))
    result = resp.explain(lambda X: X.sum(axis=1) / 32, X, actions, threshold=5 / 32)
    assert result.status.tolist() == ["single", "single", "joint", "approved"]
    assert of(draft_notices(result).changes, 0, "text") == ["a: from 0 to 1", "b: from 0 to 1"]

    notices, table = draft_notices(result, margin=2 / 32), results_table(result, margin=2 / 32)
    assert of(notices.changes, 0, "text") == ["a: from 0 to 3", "b: from 0 to 3"]
    assert of(notices.changes, 0, "text") == table.loc[0, ["change_1", "change_2"]].tolist()
    # One feature gets row 1 approved, but only both clear the margin. Nothing does for row 2.
    assert of(notices.changes, 1, "text") == [table["joint_change"][1]]
    assert sorted(step[-1] for step in table["joint_change"][1].partition(". ")[0].split("; ")) == [
        "2",
        "3",
    ]
    assert "would reliably alter" in notices.text(2)
    assert notices.table["review"].str.contains("clears the margin").tolist() == [0, 0, 1]
    assert notices.record["margin"] == 2 / 32


def test_features_that_force_each_other_give_one_option():
    X = pd.DataFrame({"a": [0, 1], "b": [0, 1]})
    tie = resp.Linear(terms={"a": 1, "b": -1}, min=0, max=0)
    result = resp.explain(
        lambda X: X["a"], X, resp.ActionSet(dict.fromkeys("ab", resp.Binary()), [tie])
    )
    assert len(result.advice()) == 2 and len(draft_notices(result).changes) == 1


def test_the_outputs_share_their_work_but_no_stale_answer(monkeypatch):
    result, reference = resp.explain(scorecard(110), PEOPLE, ACTIONS), PEOPLE.copy()
    monkeypatch.setattr(principal, "shortfalls", spy := mock.Mock(wraps=principal.shortfalls))
    results_table(result)
    html_report(result, reference=reference)
    first = draft_notices(result, reference=reference)
    first.table["text"], first.record["principal_reasons"]["all"] = "edited", "edited"
    again = draft_notices(result, reference=reference)
    assert spy.call_count == 1
    assert "edited" not in again.text(0) + str(again.record)
    assert "Konkurs" in draft_notices(
        result, reference=reference, wording={"bankruptcy": "Konkurs"}
    ).text(0)

    reference["savings"] = 10
    assert of(draft_notices(result, reference=reference).reasons, 0, "factor") == [
        "bankruptcy",
        "savings",
    ]
    weights = [-60, 5]

    def changing(X):
        return X @ weights

    assert of(draft_notices(result, score=changing).reasons, 0, "shortfall") == pytest.approx([57])
    weights[0] = -120
    assert of(draft_notices(result, score=changing).reasons, 0, "shortfall") == pytest.approx([114])


@pytest.mark.parametrize("progress", [True, False])
def test_progress(capsys, monkeypatch, progress):
    monkeypatch.delenv("TQDM_DISABLE", raising=False)
    draft_notices(explained(110), progress=progress)
    shown = capsys.readouterr().err
    assert ("Principal reasons" in shown, "Notices" in shown) == (progress, progress)


def test_the_record():
    result = resp.explain(scorecard(80), PEOPLE, ACTIONS, threshold=0.6, seed=7)
    record = json.loads(json.dumps(run_record(result)))
    assert record["action_set"] == ACTIONS.fingerprint()
    assert record["model"] == model_fingerprint(scorecard(80)) != model_fingerprint(scorecard(81))
    assert (record["threshold"], record["seed"], record["version"]) == (0.6, 7, resp.__version__)


def test_a_functions_fingerprint_follows_its_code_and_its_values():
    def rule(mark):
        return lambda X: points(X) >= mark

    models = [rule(80), rule(80), rule(100), lambda X: points(X) > 80, lambda X: points(X) >= 80]
    first, *rest = map(model_fingerprint, models)
    assert first == rest[0] and len(set(rest)) == 4


def test_fingerprints_are_the_same_in_another_process(tmp_path):
    models = [lender.fit(name) for name in lender.MODELS]
    joblib.dump(models, tmp_path / "models.joblib")
    code = (
        "import joblib; from resp.reports import model_fingerprint as f; "
        "print(*map(f, joblib.load('models.joblib')))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed.split() == [model_fingerprint(model) for model in models]
    assert model_fingerprint(lender.fit("forest", seed=1)) not in printed


def test_a_letter_has_todays_date_in_a_form_for_its_language():
    result, today = explained(80), datetime.date.today()
    assert f"{today.day} {today:%B} {today.year}" in draft_notices(result, score=points).text(0)
    german = draft_notices(result, score=points, wording=resp.reports.Wording(language="de"))
    assert today.isoformat() in german.letters(hold=False)


def test_the_easiest_option_comes_first_though_its_score_is_lower():
    actions = resp.ActionSet({"guarantor": resp.Binary(), "savings": resp.Integer(min=0, max=20)})
    row = pd.DataFrame({"guarantor": [0], "savings": [6]})
    result = resp.explain(
        lambda X: 9 * X["guarantor"] + X["savings"] >= 7, row, actions, target=True
    )
    assert result.advice()["feature"].tolist() == ["guarantor", "savings"]
    assert draft_notices(result).changes["text"][0] == "savings: from 6 to 7"


def test_each_verb_in_the_demos_letters_fits_what_the_applicant_has():
    data = resp.datasets.load("german_readable")
    result = resp.explain(lender.fit("logistic"), data.X, data.actions, target=1)
    wording = resp.reports.Wording.from_toml(lender.WORDING_FILE)
    changes = draft_notices(result, wording=wording).changes.join(data.X, on="row")
    for verb, column, values in [
        ("Open a checking", "checking", {"no account"}),
        ("Clear your overdraft", "checking", {"overdrawn"}),
        ("Raise the balance", "checking", {"0 to 200 DM"}),
        ("Start saving", "savings", {"none known"}),
        ("Stay in your present job", "employed", {1}),
    ]:
        assert set(changes.loc[changes["text"].str.contains(verb), column]) == values
