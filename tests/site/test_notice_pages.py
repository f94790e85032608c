"""The demo's report and letters in a browser. These need no built site."""

import re

import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe

import resp
from resp.cli import main
from resp.teaching import lender

INTERNAL = re.compile(
    r"\b(single|joint|fixed|(?<!marital )status|score|evidence|review|model|R\d\d)\b", re.I
)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    assert main(["demo", "--out", str(folder)]) == 0
    return folder


@pytest.fixture(scope="module")
def notices(demo):
    return pd.read_csv(demo / "notices.csv", dtype={"row": str}, index_col="row")


@pytest.fixture
def visit(browser):
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))

    def visit(path):
        page.goto(path.as_uri())
        return page

    yield visit
    page.close()
    assert not faults


def printed(page):
    """The number of sheets, and their text."""
    page.emulate_media(media="print")
    return len(re.findall(rb"/Type /Page\b", page.pdf())), page.inner_text("body")


def test_a_notice_prints_alone(visit, demo, notices):
    page = visit(demo / "report.html")
    for row in ("0002", "0010"):
        page.locator("summary", has_text=row).click()
    sheets, text = printed(page)
    assert sheets == 1 and re.findall(r"\b0\d{3}\b", text) == ["0010"]
    letter = re.sub(r"(?m)^(\d\.|-) ", "", notices["text"]["0010"])
    assert text.replace("Your application number: 0010", "").split() == letter.split()


def test_the_report_prints_without_the_notices(visit, demo):
    _, text = printed(visit(demo / "report.html"))
    assert "Who has recourse" in text and "0010" not in text and "Yours sincerely" not in text


def test_the_letters_print_one_to_a_page_with_nothing_internal(visit, demo, notices):
    sheets, text = printed(visit(demo / "letters.html"))
    ready = notices.index[notices["review"].isna()].tolist()
    assert sheets == len(ready) < len(notices) and not INTERNAL.search(text)
    assert re.findall(r"application number: (\d+)", text) == ready


def test_search_and_the_review_lists_links(visit, demo, notices):
    page = visit(demo / "report.html")
    shown = page.locator(".letter:visible")
    first = notices["review"].dropna().index[0]
    for _ in range(2):  # the second time, the address names that notice already
        page.get_by_label("Find by id").fill(" 0010")
        assert page.locator("summary:visible").count() == 1 and "0010" in shown.inner_text()
        page.get_by_role("link", name=first).click()
        assert first in shown.inner_text()
        assert shown.bounding_box()["y"] < page.viewport_size["height"]
    page.get_by_label("Find by id").fill("0001")  # who was approved
    assert not shown.count() and page.get_by_text("No notice on this page").is_visible()


def test_only_the_very_id_opens_a_letter(visit, tmp_path):
    X = pd.DataFrame({"savings": [9, 2, 9, 2, 2]}, ["12", "123", "a7", "A7", "beyond"])
    actions = resp.ActionSet({"savings": resp.Integer(max=10, direction="up")})
    result = resp.explain(lambda X: X["savings"] / 10, X, actions, threshold=0.7)
    with pytest.warns(UserWarning, match="reference group"):
        html = resp.reports.html_report(result, limit=2)
    (tmp_path / "r.html").write_text(html, encoding="utf-8")
    page = visit(tmp_path / "r.html")
    box, shown = page.get_by_label("Find by id"), page.locator(".letter:visible")
    for other in ("12", "a7", "", "beyond"):
        box.fill("123")
        assert "Application 123" in shown.inner_text()
        box.fill(other)
        assert not shown.count()
    assert page.get_by_text("may still be denied").is_visible()
    box.fill("12")
    assert "Application 123" not in printed(page)[1]


def test_long_and_right_to_left_ids_on_a_phone(visit, tmp_path):
    data = resp.datasets.load("german_readable")
    ids = [f"{'W' * 120}{n}" if n % 2 else f"\u202eطلب-{'٣' * 80} {n}" for n in range(100)]
    X = data.X[:100].set_axis(ids).assign(branch=["B" * 90, "فرع"] * 50)
    result = resp.explain(lender.fit(), X, data.actions)
    html = resp.reports.html_report(result, title="T" * 90, by="branch", sensitive=["checking"])
    (tmp_path / "r.html").write_text(html, encoding="utf-8")
    page = visit(tmp_path / "r.html")
    page.set_viewport_size({"width": 390, "height": 800})
    for row in (ids[1], ids[4]):
        page.get_by_label("Find by id").fill(row)
        assert row in page.locator(".letter:visible").inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
    # The id's direction must not spill over into the words after it.
    tag = page.locator("details[open] summary .note")
    assert tag.evaluate(
        """tag => { const at = (i) => { const range = new Range();
            range.setStart(tag.firstChild, i); range.setEnd(tag.firstChild, i + 1);
            return range.getBoundingClientRect().x; };
          return at(0) < at(5); }"""
    )
    assert not Axe().run(page).violations_count
