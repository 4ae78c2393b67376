"""Tables as spreadsheets hold and export them."""

import datetime
import io
import re
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from cortex_sim import read_dataset
from cortex_sim.data import workbook

X = np.random.default_rng(0).normal(size=(12, 14)).round(4)
WORDS, NUMBERS = ["marche", "ходьба", "走る"] * 4, [1, 2, 3] * 4
ROWS = [[label, *row] for label, row in zip(WORDS, X.tolist(), strict=True)]


def as_xlsx(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def edited(content, pattern, replacement):
    old, result = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    with zipfile.ZipFile(result, "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(pattern, replacement, old.read(name)))
    return result.getvalue()


def as_csv(rows, delimiter=",", decimal="."):
    def cell(value):
        return str(value).replace(".", decimal) if isinstance(value, float) else str(value)

    return "".join(delimiter.join(map(cell, row)) + "\r\n" for row in rows).encode("utf-8-sig")


SAVED_AS = st.sampled_from(
    [lambda rows: as_xlsx(a=rows), as_csv, lambda rows: as_csv(rows, ";", ",")]
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("sheets") / "my 'data\""

    def write_and_read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        samples, labels = read_dataset(path, **options)
        return samples, None if labels is None else labels.tolist()

    return write_and_read


def check(found, series=X, labels=WORDS):
    assert_allclose(found[0], series)
    assert found[1] == labels


@given(
    save=SAVED_AS,
    labels=st.sampled_from([WORDS, NUMBERS]),
    last=st.booleans(),
    title=st.sampled_from([[], [["Gait study, 2026"], []]]),
    header=st.booleans(),
    names=st.sampled_from([None, ("Subject ID", [7, 7, 31] * 4), ("Nummer", range(101, 113))]),
    margin=st.booleans(),
    gaps=st.booleans(),
)
def test_series_in_rows(read, save, labels, last, title, header, names, margin, gaps):
    columns = [[f"t{k}", *each] for k, each in enumerate(X.T.tolist())]
    columns.insert(len(columns) * last, ["LABEL", *labels])
    if names and header:
        columns.insert(0, [names[0], *names[1]])
    rows = [[""] * margin + list(row) for row in zip(*columns, strict=True)][not header :]
    rows[5:5] = [[""] * len(columns)] * gaps
    check(read(save(title + rows)), X, labels)


@given(
    save=SAVED_AS,
    labels=st.sampled_from([WORDS, NUMBERS]),
    title=st.sampled_from([[], [["Gait study"], []]]),
    times=st.sampled_from(
        [
            None,
            ["Time (s)", *(np.arange(14) / 4).tolist()],
            ["Zeit", *range(14)],
            ["Class", *range(14)],
            ["", *(datetime.date(2026, 1, k + 1) for k in range(14))],
        ]
    ),
    margin=st.booleans(),
)
def test_series_in_columns(read, save, labels, title, times, margin):
    columns = [[label, *row] for label, row in zip(labels, X.tolist(), strict=True)]
    columns = [[""] * 15] * margin + [times] * bool(times) + columns
    content = save(title + list(zip(*columns, strict=True)))
    check(read(content, transpose=True), X, labels)
    try:
        found = read(content)[1]
    except ValueError as error:
        assert "--transpose" in str(error)
    else:
        assert found is None  # so nothing can be trained on it


def test_columns_of_unequal_length_and_a_bad_cell(read):
    series, labels = read("a,b,c\n1.5,2,3\n4,5.5,6.5\n,7,\n", transpose=True)
    assert ([each.tolist() for each in series], labels) == (
        [[1.5, 4], [2, 5.5, 7], [3, 6.5]],
        [*"abc"],
    )
    with pytest.raises(ValueError, match="column 2: cell 3 is 'x'"):
        read("a,b,a\n1,2,3\n4,x,6\n1,7,2\n", transpose=True)


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        ("1.234,5;12,25;1.000", {}, [1234.5, 12.25, 1000]),
        ("1,234.5;12.25;1,000", {}, [1234.5, 12.25, 1000]),
        ("1\u202f234,5;12,25;3", {}, [1234.5, 12.25, 3]),
        ("1'234.5;12.25;3", {}, [1234.5, 12.25, 3]),
        ("1.250.000;1.250;3", {}, [1250000, 1250, 3]),
        ("1,250;2,500;3,125", {}, [1.25, 2.5, 3.125]),
        ("1.250;2.500;3.125", {}, [1.25, 2.5, 3.125]),
        ("1.250;980;3", {"decimal": ","}, [1250, 980, 3]),
        ("1.250;980;3", {"decimal": "."}, [1.25, 980, 3]),
        ("1.250;980;3", {}, None),
        ("1.250;2,5;3", {}, None),
        ("1,250;2.5;3", {}, None),
    ],
)
def test_thousands_are_never_taken_for_decimals(read, cells, options, values):
    content = f"a;{cells}\nb;{cells}\n" * 2
    if values is None:
        with pytest.raises(ValueError, match=r"decimals or thousands.*--decimal"):
            read(content)
    else:
        check(read(content, **options), [values] * 4, [*"abab"])


def test_thousands_far_down_a_file_are_noticed(read):
    with pytest.raises(ValueError, match=r"'1\.250' could mark"):
        read("a;1,5;2,5;3\nb;2,5;1;7,25\n" * 50 + "a;1.250;2;3\n")


def test_sentences(read):
    rows = [["Reviews"], [], ["Class", "TEXT"], [1, 'très\n"bien", non?'], [0.0, "плохо; да"]]
    sentences, labels = read(as_xlsx(a=rows))
    assert (sentences.tolist(), labels) == (['très "bien", non?', "плохо; да"], [1, 0])


def test_one_sheet_is_found_and_several_need_a_choice(read):
    check(read(as_xlsx(empty=[[None]], data=ROWS)))
    content = as_xlsx(Train=ROWS, Test=ROWS[:6])
    with pytest.raises(ValueError, match=r"\['Train', 'Test'\].*--sheet"):
        read(content)
    for sheet in ("test", 3, "3"):
        check(read(content, sheet=sheet), X[:6], WORDS[:6])
    with pytest.raises(ValueError, match="no sheet 'x'"):
        read(content, sheet="x")


def test_a_formula_gives_its_saved_value_or_an_error(read):
    content = as_xlsx(a=[[*ROWS[0][:-1], "=1+1"], *ROWS[1:]])
    with pytest.raises(ValueError, match="formula in O1 was saved without its value"):
        read(content)
    check(read(edited(content, rb"</f><v ?/>|</f><v></v>", b"</f><v>%r</v>" % float(X[0, -1]))))
    with pytest.raises(ValueError, match="line 2: cell 15 is '#DIV/0!'"):
        read(as_xlsx(a=[ROWS[0], [*ROWS[1][:-1], "#DIV/0!"], *ROWS[2:]]))


def test_wrong_dimensions_lose_no_row(read):
    check(read(edited(as_xlsx(a=ROWS), rb'<dimension ref="[^"]*"', b'<dimension ref="A1:B2"')))


def test_damaged_and_oversized_workbooks(read, monkeypatch):
    content = as_xlsx(a=ROWS)
    for damaged in (content[:-100], edited(content, rb"</sheetData>", b"")):
        with pytest.raises(ValueError, match="damaged"):
            read(damaged)
    monkeypatch.setattr(workbook, "MAX_CELLS", 100)
    with pytest.raises(ValueError, match="limit of 100 cells"):
        read(content)


def test_typographic_minus_signs_prove_nothing_about_thousands(read):
    content = "a\t\N{MINUS SIGN}1.139\t1.174\t0.5\nb\t\N{MINUS SIGN}2.093\t1.5\t0.25\n" * 2
    check(read(content), [[-1.139, 1.174, 0.5], [-2.093, 1.5, 0.25]] * 2, [*"abab"])


def test_line_breaks_in_quoted_cells(read):
    header = ["label", *(f'"t{k}\n(mV)"' for k in range(14))]
    check(read(as_csv([header, *ROWS])))
    check(read(as_csv([['"a\nb"', *ROWS[0][1:]], *ROWS[1:]])), X, ["a\nb", *WORDS[1:]])


def test_an_accent_stored_in_two_ways_is_one_label(read):
    labels = ["\xe9t\xe9", "e\u0301te\u0301", "hiver"] * 4
    rows = [[label, *row] for label, row in zip(labels, X.tolist(), strict=True)]
    check(read(as_csv(rows)), X, ["\xe9t\xe9", "\xe9t\xe9", "hiver"] * 4)


def test_errors_and_display_formats_are_not_passed_over(read):
    rows = [[*row[1:], row[0]] for row in ROWS]
    with pytest.raises(ValueError, match="line 1: cell 1 is '#DIV/0!'"):
        read(as_csv([["#DIV/0!", *rows[0][1:]], *rows[1:]]))
    for form in ("({})", "{}%", "${}"):
        with pytest.raises(ValueError, match=r"line 1: cell 1 is .* not a number"):
            read(as_csv([[form.format(abs(row[0])), *row[1:]] for row in rows]))
    check(read(as_csv([[*row[:-1], "5%"] for row in rows])), X, ["5%"] * 12)


def test_a_row_of_units(read):
    header, units = ["label", *(f"t{k}" for k in range(14))], ["", *["mV"] * 7, *["pA"] * 7]
    check(read(as_csv([header, units, *ROWS]), label_column="label"))
    names, *values = zip(["time", *range(14)], *ROWS, strict=True)
    check(read(as_csv([names, ["s", *["mV"] * 12], *values]), transpose=True))


def test_series_that_only_look_like_times_margins_or_thousands(read):
    rising = [["marche", *range(14)], *ROWS[1:]]
    check(read(as_csv(zip(*rising, strict=True)), transpose=True), [range(14), *X[1:]])
    late = np.c_[np.full((12, 3), np.nan), X]
    check(read(as_csv([[*row, k] for row, k in zip(late, WORDS, strict=True)])), late[:, 1:])
    check(read("1 200,5 300,25\n2 400,5 500,25\n"), [[200.5, 300.25], [400.5, 500.25]], [1, 2])
