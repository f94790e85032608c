import re
from pathlib import Path

import pytest
from reports.bankruptcy import PAST, PEOPLE, QUIET, explained, points

from resp.errors import DataError
from resp.reports import Wording, audit_reasons, draft_notices
from resp.reports.letter import today_in_words
from resp.reports.wording import FRAME, SENTENCES, FactorWording

pytestmark = QUIET
PAGE = (Path(__file__).parents[2] / "book" / "reference" / "wording-file.md").read_text("utf-8")


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "w.toml").write_text(text, encoding=encoding)
        return Wording.from_toml(tmp_path / "w.toml")

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_documented_file_gives_the_documented_letter(read, encoding):
    text, letter = re.findall(r"```(?:toml|text)\n(.*?)\n```", PAGE, re.DOTALL)
    result = explained(80, PEOPLE.assign(name="A. Applicant"))
    notices = draft_notices(result, wording=read(text, encoding), score=points)
    letter = letter.replace("3 January 2027", today_in_words("en"))
    assert notices.text(0) == letter and notices.table["codes"].tolist() == ["B1"]


def test_every_key_is_documented():
    keys = {*Wording.model_fields, *FactorWording.model_fields, *FRAME, *SENTENCES}
    assert keys <= set(re.findall(r"`\[?(\w+)", PAGE))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[letter", "not valid TOML"),
        ("", "is empty"),
        ("format = 2", "format = 2"),
        ("sensitve = []", "Did you mean 'sensitive'"),
        ("factors = 3", "factors = 3"),
        ("letter.creditr = 'x'", "Did you mean 'creditor'"),
        ("letter.creditor = 5", "5"),
        ("letter.option = 'Way {n}'", "may use: number"),
        ("letter.recipient = 'Dear {name}'", "has {name}"),
        ("factors.savings.units = 'DM'", "'savings'.*Did you mean 'unit'"),
        ("factors.saving.unit = 'DM'", "Did you mean 'savings'"),
        ("factors.savings.reason = '{valeu}'", "Did you mean 'value'"),
        ("factors.savings.reasons.few = 'x'", "'few'"),
        ("factors.bankruptcy.change = '{change}'", "may use: current, suggested."),
        ("factors.bankruptcy.reasons.1 = 'x'", r"none of \['yes', 'no', 'missing'\]"),
        ("codes.A = ['saving']", "The code 'A'.*Did you mean 'savings'"),
        ("automatic = 'bankrupt'", "Did you mean 'bankruptcy'"),
    ],
)
def test_a_slip_in_the_file_is_named(read, text, message):
    with pytest.raises(DataError, match=message):
        draft_notices(explained(80), wording=read(text))


def test_a_letter_without_its_address_is_listed_for_review():
    result = explained(80, PEOPLE.assign(town=[None] + ["x"] * 19))
    notices = draft_notices(
        result, reference=PAST.assign(town="x"), sentences={"recipient": "{town}"}
    )
    assert notices.review["review"].tolist() == ["The letter has no town."]


def test_a_code_can_stand_for_a_group():
    wording = Wording(groups={"All": ["savings", "bankruptcy"]}, codes={"A": "All"})
    result = explained(80)
    codes = draft_notices(result, wording=wording).table.set_index("row")["codes"]
    assert audit_reasons(result, codes, codes=wording).reasons["score"].tolist() == [0.5]
