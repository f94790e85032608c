from html.parser import HTMLParser

import pandas as pd
import pytest
from reports.bankruptcy import ACTIONS, PAST, PEOPLE, QUIET, explained, scorecard
from simple_models import linear
from sklearn.tree import DecisionTreeClassifier

import resp
from resp.errors import DataError
from resp.reports import Wording, audit_reasons, draft_notices, html_report

pytestmark = QUIET


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data if self.lasttag not in ("style", "script") else ""

    def all(self, attribute):
        return [value for name, value in self.attributes if name == attribute]


def test_the_report_is_self_contained_and_user_text_stays_text():
    markup = '<img src="{}"> & {{{{ 1 }}}}'.format
    X = PEOPLE.set_axis([markup(n) for n in range(20)])
    result = explained(110, X, ACTIONS.replace(savings={"label": markup("label")}))
    options = {"wording": {"bankruptcy": markup("why")}, "reference": PAST}
    page = Page(html_report(result, title=markup("title"), by=[markup("group")] * 20, **options))
    assert all(markup(place) in page.text for place in (0, "label", "title", "why", "group"))
    assert "svg" in page.tags and {"img", "link"}.isdisjoint(page.tags) and not page.all("src")
    assert set(page.all("href")) == {"#review", "#notices", "#notice-1"}
    assert ACTIONS.fingerprint() in page.text
    assert "img" not in Page(draft_notices(result, **options).letters(hold=False)).tags


def test_a_long_report_counts_everyone_shows_the_review_list_first_and_says_where_the_rest_are():
    page = Page(html_report(explained(110, PEOPLE[::-1]), limit=2, reference=PAST))
    assert page.all("data-id") == ["14", "0"]
    assert "2 of the 4 notices" in page.text and "draft_notices(result) has every" in page.text
    assert "Savings 3 (75.0%)" in page.text
    assert (
        "0 of the 1 rows to review"
        in Page(html_report(explained(110), limit=0, reference=PAST)).text
    )


@pytest.mark.parametrize(
    ("options", "outcome", "words"),
    [
        ({}, None, "predicts the good outcome (its label 1, as no target was stated)."),
        ({"target": 1}, None, "predicts the good outcome (its label 1)."),
        (
            {"target": 0, "threshold": 0.93},
            "repayment",
            "chance of repayment (its label 0) at 93% or more, which is a risk of at most 7%.",
        ),
    ],
)
def test_the_policy_is_in_words(options, outcome, words):
    result = resp.explain(scorecard(80), PEOPLE, ACTIONS, **options)
    assert words in Page(html_report(result, wording=Wording(outcome=outcome))).text


def test_who_is_locked_out():
    result = resp.explain(scorecard(110), PEOPLE, ACTIONS)
    text = Page(html_report(result)).text
    obstacle = text.index("Bankruptcy 1100% of the fixed yes no")
    assert obstacle < text.index("1 (100.0%) of the fixed meet all of these: Bankruptcy is yes")
    assert "locked out" not in html_report(result, lockout=False)
    assert "locked out" not in html_report(resp.explain(scorecard(80), PEOPLE, ACTIONS))
    assert "This cannot be shown. Obstacles and regions need" in html_report(explained(110))


def test_obstacles_of_many_fixed_rows_come_from_a_sample_that_their_order_cannot_change(
    monkeypatch,
):
    monkeypatch.setattr("resp.reports.locked_out.SAMPLE", 200)
    X = pd.DataFrame(
        {"bankruptcy": [1] * 150 + [0] * 250, "savings": [5] * 150 + [0, 0, 0, 9, 9] * 50}
    )
    actions = ACTIONS.replace(savings={"max_increase": 1})
    pages = [html_report(resp.explain(scorecard(110), x, actions), limit=0) for x in (X, X[::-1])]
    first, second = (Page(page).text.partition("locked out")[2] for page in pages)
    assert first == second and "estimated from 200 of the 300" in first
    assert "Bankruptcy about 150" in first and "Savings about 150" in first
    assert "150 (50.0%) of the fixed" in first


def test_a_sampled_row_has_the_obstacles_that_it_has_in_the_whole_table(monkeypatch):
    monkeypatch.setattr("resp.reports.locked_out.SAMPLE", 1)
    # Savings have no bounds, so only the row with 14 shows that so much can be saved.
    X = pd.DataFrame({"bankruptcy": [0] * 30 + [1], "savings": [0] * 30 + [14]})
    actions = ACTIONS.replace(savings={"mutable": False, "min": None, "max": None})
    result = resp.explain(scorecard(160), X, actions)
    assert result.obstacles()["features"].tolist() == [("savings",)] * 30 + [("bankruptcy",)]
    assert "Savings about 31" in Page(html_report(result, limit=0)).text


def test_an_obstacle_has_the_lenders_label_and_unit_and_the_median_need():
    X = pd.DataFrame({"income": [1000, 2000, 2500, 9000], "savings": 0})
    model = linear(-2999.5, income=1, savings=1e-3)
    actions = resp.ActionSet(
        {"income": resp.Integer(min=0, max=9000, direction="up", max_increase=100)}
    )
    wording = Wording(factors={"income": {"label": "Pay", "unit": "DM"}})
    text = Page(html_report(resp.explain(model, X, actions, target=1), wording=wording)).text
    assert "Pay 3100% of the fixed 2,000 DM 3,000 DM1,000 DM more" in text


def test_the_typical_person_also_holds_a_typical_amount():
    """The median need is 15, but of the one with the highest income of all."""
    X = pd.DataFrame({"income": [10, 20, 30, 40, 50, 60, 90]})
    X["debt"] = X["income"] + [18, 17, 12, 14, 16, 13, 15]
    actions = resp.ActionSet({"income": resp.Integer(min=0, max=1000, mutable=False)})
    result = resp.explain(linear(0.005, income=0.01, debt=-0.01), X, actions, target=1)
    assert "income 7100% of the fixed 40 5414 more" in Page(html_report(result)).text


def test_an_obstacle_that_some_lack_and_others_have_too_little_of():
    past = pd.DataFrame({"income": [None, 1, 1, 9, 9] * 4})
    tree = DecisionTreeClassifier().fit(past, past["income"] > 5)
    actions = resp.ActionSet({"income": resp.Integer(min=0, max=9, mutable=False)})
    text = Page(html_report(resp.explain(tree, past, actions, target=True))).text
    assert "income 12100% of the fixed 1 65 more" in text


@pytest.mark.parametrize(("width", "is_shown"), [(5, True), (6, False)])
def test_a_rule_is_shown_only_if_it_is_short(width, is_shown):
    names = [f"x{at}" for at in range(width)]
    X = pd.DataFrame([[0] * width, [1] * width], columns=names)
    actions = resp.ActionSet(dict.fromkeys(names, resp.Binary(mutable=False)))
    result = resp.explain(linear(-0.5, **dict.fromkeys(names, 1)), X, actions, target=1)
    text = Page(html_report(result)).text
    assert ("meet all of these" in text, "No simple rule" in text) == (is_shown, not is_shown)


def test_a_rule_is_shown_only_if_it_covers_a_tenth():
    X = pd.DataFrame({"a": [0] * 19 + [9, 5]})
    tree = DecisionTreeClassifier().fit(X, [0] * 20 + [1])
    result = resp.explain(tree, X, resp.ActionSet({"a": resp.Integer(mutable=False)}), target=1)
    assert len(result.regions()) == 2 and html_report(result).count("meet all of these") == 1


def test_each_group_has_the_cost_of_its_cheapest_actions():
    X = pd.DataFrame(
        {"savings": [5, 5, 1, 9, 9], "town": ["a", "a", None, "a", "c"]}, index=[7] * 5
    )
    actions = resp.ActionSet({"savings": resp.Integer(min=0, max=10)})
    result = resp.explain(linear(-6.5, savings=1), X, actions, target=1)
    text = Page(html_report(result, by="town")).text.partition("cheapest action costs")[2]
    assert (
        "a 20.2half pay 0.2 to 0.2" in text and "(missing) 10.6half" in text and "c 0None" in text
    )


def test_groups_and_an_audit():
    result = explained(110)
    audit = audit_reasons(result, pd.Series("R1", PEOPLE.index), codes={"R1": "savings"})
    text = Page(html_report(result, by="bankruptcy", audit=audit)).text
    assert "15.8% 3 of 19 6% to 38%" in text and "R143 (75.0%)" in text
    assert "1 (25.0%) have a fixed prediction" in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"limit": -1}, "limit"),
        ({"by": "saving"}, "'savings'"),
        ({"audit": PEOPLE}, "audit_reasons"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(DataError, match=message):
        html_report(explained(110), **options)
