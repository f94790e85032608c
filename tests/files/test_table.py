"""A file as people save it gives the clean file's table, or a message with the row and column."""

import io
import logging
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import resp
from resp.errors import ActionSetError, DataError
from resp.files import limits, read_table

ACTIONS = resp.ActionSet(
    {
        "age": resp.Integer(mutable=False),
        "net_income": resp.Real(mutable=False),
        "housing": resp.Category(values=["rent", "own", "café", "None"]),
        "guarantor": resp.Binary(),
    }
)
CLEAN = """\
id,age,net_income,housing,guarantor
007,35,2500.5,rent,1
012,41,12000.25,None,0
113,-9,,café,0
"""
TABLE = pd.DataFrame(
    {
        "age": [35, 41, -9],
        "net_income": [2500.5, 12000.25, np.nan],
        "housing": ["rent", "None", "café"],
        "guarantor": [1, 0, 0],
    },
    index=pd.Index(["007", "012", "113"], name="id"),
)
SEMICOLONS = CLEAN.replace(",", ";")


def swap(text, *pairs):
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.fixture
def read(tmp_path):
    def read(content, name="loans.csv", actions=ACTIONS, id_column="id", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, actions, id_column=id_column, **options)

    return read


def workbook(formats=(), merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell, number_format in formats:
            sheet[cell].number_format = number_format
        for cells in merged:
            sheet.merge_cells(cells)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


ROWS = [
    ["id", "age", "net_income", "housing", "guarantor"],
    ["007", 35, 2500.5, "rent", True],
    ["012", 41, "12,000.25", "None", "no"],
    [113, -9, None, "café", 0],
]

SAME = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": swap(SEMICOLONS, ("2500.5", "2.500,5"), ("12000.25", "12.000,25")),
    "thousands spaces": swap(SEMICOLONS, ("2500.5", "2\u00a0500,5"), ("12000.25", "12 000,25")),
    "thousands commas": swap(CLEAN, ("2500.5", '"2,500.50"'), ("12000.25", '"12,000.25"')),
    "Swiss thousands": swap(CLEAN, ("12000.25", "12’000.25")),
    "currency": swap(CLEAN, ("2500.5", "$2500.50"), ("12000.25", '"$12,000.25"')),
    "accounting negative": swap(CLEAN, ("-9", "(9)")),
    "counts as floats": swap(CLEAN, (",35,", ",35.0,")),
    "title rows": "Loans, March; by age\nExported,2025-03-01\n\n" + CLEAN,
    "padded title": "Loans,,,,\n,,,,\n" + CLEAN,
    "separator line": "sep=;\n" + SEMICOLONS,
    "blank lines": "\n" + CLEAN.replace("\n", "\n  \n") + ",,,,\n",
    "header case and spaces": swap(CLEAN, ("id,age,net_income", " ID , Age ,Net Income")),
    "value case and spaces": swap(CLEAN, ("rent", " RENT\u00a0"), ("café", "Cafe\u0301 ")),
    "yes and no": swap(CLEAN, (",1\n", ",Yes\n"), (",0\n", ", no\n")),
    "true and false": swap(CLEAN, (",1\n", ",TRUE\n"), (",0\n", ",FALSE\n")),
    "missing as a word": swap(CLEAN, (",,", ",N/A,")),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "index from pandas": "".join(
        f"{n - 1 if n else ''},{line}" for n, line in enumerate(CLEAN.splitlines(True))
    ),
}


@pytest.mark.parametrize("form", SAME)
def test_each_form_gives_the_clean_table(read, form):
    pd.testing.assert_frame_equal(read(SAME[form]), TABLE, check_dtype=form != "counts as floats")


@pytest.mark.parametrize("form", ["title rows", "padded title", "decimal commas", "yes and no"])
def test_a_file_reads_the_same_without_an_action_set(read, form):
    pd.testing.assert_frame_equal(read(SAME[form], actions=None), TABLE)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (swap(CLEAN, ("2500.5", "about 2500")), r"row 1 \(line 2\), column 'net_income'.*not a n"),
        ("Title\n\n" + swap(CLEAN, ("41", "#DIV/0!")), r"row 2 \(line 5\), column 'age'"),
        (swap(CLEAN, ("2500.5", "inf")), "row 1.*'net_income'"),
        (swap(CLEAN, ("2500.5", "25%")), "row 1.*'net_income'.*percent"),
        (swap(CLEAN, ("2500.5", "10²")), "row 1.*'net_income'"),
        (swap(CLEAN, ("2500.5", "€2500"), ("12000.25", "$12000")), "row 2.*currency"),
        (swap(CLEAN, (",1\n", ",maybe\n")), "row 1.*'guarantor'.*yes, no"),
        (swap(SEMICOLONS, ("2500.5", "2500,5")), "row 2.*'net_income'.*another decimal mark"),
        (swap(SEMICOLONS, ("2500.5", "2.500"), ("12000.25", "900")), "row 1.*2.5 or 2500"),
        (swap(CLEAN, ("2500.5", '"2,500"'), ("12000.25", "900")), "row 1.*2500 or 2.5"),
        (swap(CLEAN, ("2500.5", "2,500.5")), r"row 1 \(line 2\) has 6 cells"),
        (swap(CLEAN, ("2500.5,rent,1", "2,500,rent,")), "row 1.* has 6 cells"),
        (CLEAN.removesuffix(",0\n"), "row 3.* has 4 cells"),
        (swap(CLEAN, ("None", '"None')), "line 3.*quotation mark"),
        (CLEAN + "Total,67,14500.75,,1\n", "row 4.*totals"),
        (swap(CLEAN, ("housing", "housng")), "no column 'housing'.*Did you mean 'housng'"),
        (swap(CLEAN, ("id,", "AGE,")), "no column 'id'"),
        (CLEAN.replace("\n", ",Age\n", 1).replace("1\n", "1,1\n").replace("0\n", "0,1\n"), "both"),
        (CLEAN.split("\n", 1)[1], "line 1 holds values"),
        ("", "is empty"),
        (workbook(Loans=ROWS), "not a text file"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_what_is_unclear_gets_a_message(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


def test_the_decimal_mark_comes_from_the_user_another_column_or_the_type(read):
    unclear = swap(SEMICOLONS, ("2500.5", "2.500"), ("12000.25", "900"))
    assert read(unclear, decimal=",")["net_income"].iloc[0] == 2500
    assert read(unclear, decimal=".")["net_income"].iloc[0] == 2.5
    assert read(swap(unclear, (";35;", ";35,0;")))["net_income"].iloc[0] == 2500
    whole = ACTIONS.replace(net_income={"type": "integer"})
    assert read(unclear, actions=whole)["net_income"].iloc[0] == 2500
    assert read(unclear.replace(";", ","))["net_income"].iloc[0] == 2.5


def test_an_unknown_level_is_named_and_stops_no_other_row(read, warned):
    assert read(swap(CLEAN, ("rent", "rnt")))["housing"].tolist() == ["rnt", "None", "café"]
    assert "row 1 (line 2), column 'housing'" in warned()
    assert "Did you mean 'rent'" in warned()


def test_levels_that_differ_only_in_case_are_not_confused(read):
    actions = resp.ActionSet({"grade": resp.Category(values=["Aa", "AA"])})
    assert read("id,grade\n1,AA\n2,Aa\n", actions=actions)["grade"].tolist() == ["AA", "Aa"]
    with pytest.raises(DataError, match="row 1.*could be any of 'Aa', 'AA'"):
        read("id,grade\n1,aa\n", actions=actions)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "cp1250"])
def test_another_encoding_must_be_named(read, encoding):
    actions = resp.ActionSet({"city": resp.Category(values=["Łódź", "Šťáhlavy"])})
    data = "id,city\n1,Šťáhlavy\n".encode(encoding)
    assert read(data, actions=actions, encoding=encoding)["city"].item() == "Šťáhlavy"
    with pytest.raises(DataError, match="(is not UTF-8|holds NUL).*--encoding"):
        read(data, actions=actions)


def test_a_file_that_passes_for_windows_1252_says_so(read, warned):
    unclear = swap(CLEAN, ("007", "Ł7"), ("café", "own")).encode("cp1250")
    assert read(unclear, encoding="cp1250").index[0] == "Ł7"
    read(unclear)
    assert "read as Windows-1252" in warned()


def test_rows_count_from_one_and_other_columns_are_kept(read):
    table = read(CLEAN, id_column=None)
    assert table.index.tolist() == [1, 2, 3]
    assert table["id"].tolist() == ["007", "012", "113"]
    assert read(CLEAN.split("\n")[0]).shape == (0, 4)


def test_a_model_supplies_the_levels_of_columns_outside_the_action_set(read):
    X = pd.DataFrame({"age": [20, 30, 40], "branch": ["01", "02", "North"], "paid": ["no"] * 3})
    levels = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder())
    encode = make_column_transformer((levels, ["branch", "paid"]), remainder="passthrough")
    model = make_pipeline(encode, LogisticRegression()).fit(X, [0, 1, 1])
    actions = resp.ActionSet({"age": resp.Integer(mutable=False)})
    text = "id,Age,Branch,Paid\n1,20,1,FALSE\n2,30,NORTH ,No\n"
    table = read(text, actions=actions, model=model)
    assert table[["branch", "paid"]].to_numpy().tolist() == [["01", "no"], ["North", "no"]]
    with pytest.raises(ActionSetError, match="'paid' is binary.*fitted on the text 'no'"):
        read(text, actions=resp.ActionSet({"paid": resp.Binary()}), model=model)


def test_a_boosted_models_own_levels_are_used(read):
    X = pd.DataFrame({"age": [20, 30], "branch": pd.Categorical(["north", "south"])})
    model = HistGradientBoostingClassifier(max_iter=1).fit(X, [0, 1])
    assert (
        read("id,age,branch\n1,20,SOUTH\n", actions=None, model=model)["branch"].item() == "south"
    )


def test_a_row_or_column_without_values_is_reported(read, warned):
    read(swap(CLEAN, ("2500.5", ""), ("12000.25", "")) + "114,,,,\n")
    assert "no value at all in 'net_income'" in warned()
    assert "row 4 (line 5) has no value for any feature" in warned()


def test_workbook(read):
    content = workbook(Notes=[["Read me"]], Loans=[["Loans in March"], [], *ROWS])
    pd.testing.assert_frame_equal(read(content, "loans.XLSX"), TABLE)
    numeric_id = workbook([("A2", "000")], Loans=[ROWS[0], [7, *ROWS[1][1:]], *ROWS[2:]])
    pd.testing.assert_frame_equal(read(numeric_id, "loans.xlsx"), TABLE)


def test_a_merged_cell_counts_for_each_of_its_rows(read):
    content = workbook(merged=["A1:E1", "E4:E5"], Loans=[["Loans in March"], *ROWS])
    pd.testing.assert_frame_equal(read(content, "loans.xlsx"), TABLE)


def test_workbook_with_two_tables_needs_a_choice(read):
    content = workbook(March=ROWS, April=ROWS[:2])
    with pytest.raises(DataError, match="'March', 'April'"):
        read(content, "loans.xlsx")
    assert len(read(content, "loans.xlsx", sheet="April")) == 1


def test_parquet_with_its_own_types(read):
    typed = TABLE.astype({"age": "Int16", "housing": "category", "guarantor": bool})
    typed["net_income"] = [Decimal("2500.50"), Decimal("12000.25"), None]
    table = read(typed.rename(columns=str.upper).to_parquet(), "loans.parquet")
    pd.testing.assert_frame_equal(table, TABLE)


@pytest.mark.parametrize("name", ["loans.xlsx", "loans.parquet", "loans.xls"])
def test_a_file_in_another_format_is_named(read, name):
    with pytest.raises(DataError, match=name):
        read(CLEAN, name)


@pytest.mark.parametrize(
    ("limit", "value", "unit"),
    [("MAX_BYTES", 50, "bytes"), ("MAX_ROWS", 2, "rows"), ("MAX_COLUMNS", 4, "columns")],
)
@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_limits(read, monkeypatch, ending, limit, value, unit):
    content = {"csv": CLEAN, "xlsx": workbook(Loans=ROWS), "parquet": TABLE.to_parquet()}[ending]
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(DataError, match=unit):
        read(content, f"loans.{ending}")


def test_a_long_or_packed_file_is_refused_before_it_is_parsed(read, monkeypatch):
    with pytest.raises(DataError, match="1,000,000 rows"):
        read(CLEAN + '"never parsed"x\n' * 1_000_100)
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10_000)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 20_000)
    with pytest.raises(DataError, match="unpacks to 20,000 bytes"):
        read(packed.getvalue(), "loans.xlsx")


def test_skipped_lines_are_reported(read, caplog):
    with caplog.at_level(logging.INFO, "resp"):
        read(SAME["title rows"])
    assert "took line 4 as the header" in caplog.text
