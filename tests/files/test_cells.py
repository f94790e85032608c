"""Cells that are not plain numbers, and rows that are not applicants, in workbooks and CSV."""

import csv
import datetime
import zipfile

import openpyxl
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import resp
from resp.errors import DataError
from resp.files import read_table

HEADER = ["id", "income", "use"]
ROWS = [["a", 1000, 35], ["b", 2000, 80], ["c", 3000, 50]]
VALUES = [[1000, 35], [2000, 80], [3000, 50]]
TOTAL, NOTE = ["Total", 6000, 165], ["Source: our records", None, None]
REAL = resp.ActionSet(dict.fromkeys(HEADER[1:], resp.Real(mutable=False)))
WHOLE = resp.ActionSet(dict.fromkeys(HEADER[1:], resp.Integer(mutable=False)))


def save(path, rows, formats=(), header=HEADER):
    if path.suffix == ".csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([header, *rows])
        return path
    book = openpyxl.Workbook()
    for row in [header, *rows]:
        book.active.append(row)
    for cell, number_format in dict(formats).items():
        book.active[cell].number_format = number_format
    book.save(path)
    return path


def with_use(*cells):
    return [[*row[:2], cell] for row, cell in zip(ROWS, cells, strict=True)]


def read(path, actions=REAL):
    return read_table(path, actions, id_column="id")


@pytest.fixture(params=["csv", "xlsx"])
def path(request, tmp_path):
    return tmp_path / f"loans.{request.param}"


@pytest.fixture
def xlsx(tmp_path):
    return tmp_path / "loans.xlsx"


@pytest.mark.parametrize("actions", [REAL, WHOLE])
@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (True, "yes or no among numbers"),
        (False, "yes or no among numbers"),
        ("yes", "number"),
        ("80%", "is a percentage.*delete the % signs"),
        (datetime.date(2025, 3, 5), "2025-03-05.* is a date. Replace it"),
        (datetime.time(10, 30), "10:30.* is not a"),
        ("#DIV/0!", "spreadsheet's error"),
        ("#####", "spreadsheet's error"),
    ],
)
def test_a_cell_that_is_no_number_is_named(path, actions, cell, message):
    with pytest.raises(DataError, match=rf"row 2 \(line 3\), column 'use'.*{message}"):
        read(save(path, with_use(1, cell, 50)), actions)


@pytest.mark.parametrize("actions", [REAL, WHOLE, None])
def test_a_column_of_truth_values_is_ones_and_zeros(path, actions):
    assert read(save(path, with_use(True, False, True)), actions)["use"].tolist() == [1, 0, 1]


@pytest.mark.parametrize("cell", [True, "yes"])
def test_yes_is_no_code_among_others(path, warned, cell):
    save(path, with_use(1, cell, 2))
    codes = resp.ActionSet({"use": resp.Category(values=[1, 2])})
    assert read(path, codes)["use"].tolist() == [1, str(cell), 2]
    assert "row 2 (line 3), column 'use'" in warned()
    flags = resp.ActionSet({"use": resp.Category(values=[0, 1])})
    assert read(path, flags)["use"].tolist() == [1, 1, 2]


@pytest.mark.parametrize("number_format", ["0%", "0.00%", "#,##0.0 %;[Red]-0.0 %"])
def test_a_percentage_among_plain_numbers_is_refused(xlsx, number_format):
    save(xlsx, with_use(35, 0.8, 50), {"C3": number_format})
    for actions in (REAL, None):
        with pytest.raises(DataError, match="row 2.*'use': 80% .* holds 0.8.*plain 35"):
            read(xlsx, actions)
    unlisted = read(xlsx, resp.ActionSet({"income": resp.Real(mutable=False)}))
    assert unlisted["use"].tolist() == [35, "80%", 50]


def test_a_column_of_percentages_is_read_as_stored_and_says_so(xlsx, warned):
    save(xlsx, with_use(0.35, 1, 1.5), dict.fromkeys(["C2", "C3", "C4"], "0%"))
    assert read(xlsx)["use"].tolist() == [0.35, 1, 1.5]
    assert "35% is formatted as a percentage, and holds 0.35" in warned()
    with pytest.raises(DataError, match="the feature is an integer"):
        read(xlsx, WHOLE)


@pytest.mark.parametrize("number_format", ['0"%"', r"0\%", "0_%", "$#,##0.00"])
def test_a_format_that_scales_nothing_changes_nothing(xlsx, warned, number_format):
    assert read(save(xlsx, ROWS, {"C3": number_format})).to_numpy().tolist() == VALUES
    assert not warned()


@pytest.mark.parametrize(
    ("saved", "computed", "value"),
    [("", False, None), ("", True, None), ("0", False, None), ("0", True, 0), ("80", False, 80)],
)
def test_a_formula_counts_only_if_it_was_computed(xlsx, saved, computed, value):
    with zipfile.ZipFile(save(xlsx, with_use(0, "=40*2", 50))) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(xlsx, "w") as archive:
        for name, xml in parts.items():
            xml = xml.replace("<v />", "<v></v>").replace("<v></v>", f"<v>{saved}</v>")
            archive.writestr(name, xml.replace('fullCalcOnLoad="1"', "") if computed else xml)
    if value is None:
        with pytest.raises(DataError, match="cell C3 holds a formula with no saved value"):
            read(xlsx)
    else:
        assert read(xlsx)["use"].tolist() == [0, value, 50]


@pytest.mark.parametrize("actions", [REAL, None])
@pytest.mark.parametrize(
    ("rows", "row"),
    [
        ([*ROWS, TOTAL, NOTE], 4),
        ([*ROWS, ["Grand Total:", 6000, None], ["Source", "our records", None]], 4),
        ([*ROWS, TOTAL, ["Average", 2000, 55]], 4),
        ([TOTAL, *ROWS], 1),
        ([*ROWS[:2], ["North Total", 3000, 115], ROWS[2]], 3),
        ([*ROWS[:2], ["Subtotal", 3000, 115], ROWS[2], ["Subtotal", 3000, 50]], 3),
    ],
)
def test_a_row_labelled_as_totals_is_refused_wherever_it_stands(path, actions, rows, row):
    with pytest.raises(DataError, match=f"row {row} .*row of totals"):
        read(save(path, rows), actions)


@pytest.mark.parametrize(
    ("last", "word"),
    [([None, 6000, 165], "sum"), (["Razem", 6000, None], "sum"), (["Average", 2000, 55], "mean")],
)
def test_totals_under_another_label_or_none_are_pointed_out(path, warned, last, word):
    assert len(read(save(path, [*ROWS, last, NOTE]))) == 4
    assert f"row 4 (line 5) holds the {word} of the rows above it" in warned()


def test_one_average_value_is_an_applicant(path, warned):
    for last, is_reported in ((40, False), (120, True)):
        read(save(path, list(enumerate([30, 40, 50, last])), header=["id", "age"]), None)
        assert ("of the rows above it" in warned()) == is_reported


def test_total_may_be_a_level_or_a_name(path, warned):
    save(path, [[1, "total"], [2, "partial"], [3, "partial"]], header=["id", "loss"])
    assert (
        len(read(path, resp.ActionSet({"loss": resp.Category(values=["total", "partial"])}))) == 3
    )
    save(path, list(enumerate(["total", "partial"] * 2)), header=["id", "loss"])
    assert len(read(path, None)) == 4
    save(path, [["Ann", "Total"], ["Bo", "Acme"], ["Cy", "Sum Total"]], header=["id", "employer"])
    assert len(read(path, None)) == 3
    assert not warned()


@pytest.mark.parametrize("actions", [REAL, None])
@pytest.mark.parametrize(
    "notes", [[NOTE], [NOTE[:1], ["Printed on Monday"]], [[None, "in euros"]], [["Rows:", 3]]]
)
def test_notes_below_the_table_are_skipped_with_a_warning(path, warned, actions, notes):
    assert read(save(path, [*ROWS, *notes]), actions).to_numpy().tolist() == VALUES
    assert "took line 5" in warned()


def test_an_applicant_with_empty_cells_is_no_note(path):
    named = [["Ann Lee", 1000, 35], ["Bo Diaz", None, None]]
    assert read(save(path, named)).index.tolist() == ["Ann Lee", "Bo Diaz"]
    housing = resp.ActionSet({"housing": resp.Category(values=["own", "with parents"])})
    save(path, [["own", 30], ["with parents", None]], header=["housing", "age"])
    assert read_table(path, housing)["housing"].tolist() == ["own", "with parents"]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["35%", "80%", "50%"], "percentage"),
        (["3/5/25", "4/5/25", "5/5/25"], "date"),
        (["own", "#REF!", "rent"], "error"),
    ],
)
def test_text_in_a_column_that_only_the_model_reads_is_pointed_out(path, warned, cells, words):
    model = LogisticRegression().fit(pd.DataFrame(VALUES, columns=HEADER[1:]), [0, 1, 1])
    assert read_table(save(path, with_use(*cells)), model=model)["use"].tolist() == cells
    assert "'use' stays text" in warned() and words in warned()
