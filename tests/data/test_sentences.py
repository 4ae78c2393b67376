import csv
import io

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cortex_sim import read_dataset
from cortex_sim.data import source

SENTENCES = ["Good, really good", 'She said "no"', "très bien", "dull; slow"]
LABELS = [1, 0, 1, 0]
TSV = 'Good, really good\t1\nShe said "no"\t0\ntrès bien\t1\ndull; slow\t0\n'
CSV = '"Good, really good",1\n"She said ""no""",0\ntrès bien,1\ndull; slow,0\n'


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "file.txt"

    def write_and_read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        X, y = read_dataset(path, **options)
        return X.tolist(), None if y is None else y.tolist()

    return write_and_read


@pytest.mark.parametrize(
    "content",
    [
        TSV,
        CSV,
        "\ufeffText,LABEL\r\n" + CSV.replace("\n", "\r\n"),
        TSV.replace("\n", "\r"),
        "Reviews, January\n\n,\nsentence,class\n" + CSV.replace("\n", "\n,\n"),
        "Satz\tKlasse\n" + TSV,
        "text,label,,\n" + CSV.replace("\n", ".0,,\n"),
        'sep=;\nlabel;text\n1;Good, really good\n0;She said "no"\n1;très bien\n0;"dull; slow"',
        'Good, really good, 1\nShe said "no", 0\ntrès bien, 1\ndull; slow, 0',
        ",text,label\n" + "".join(f"{k},{line}\n" for k, line in enumerate(CSV.splitlines())),
        "".join(f"r{k}\t{line}\n" for k, line in enumerate(TSV.splitlines())),
    ],
)
def test_files_as_people_save_them(read, content):
    assert read(content) == (SENTENCES, LABELS)


def test_stray_quotes_never_join_lines(read):
    assert read('"It starts\t1\nhere\t0\nand ends"\t1\n')[0] == ['"It starts', "here", 'and ends"']


def test_a_title_without_a_header_is_reported(read):
    with pytest.warns(UserWarning, match="above line 2"):
        assert read("My reviews\n" + TSV) == (SENTENCES, LABELS)


def test_labels_that_are_not_plain_numbers_stay_text(read):
    assert read("a b\t01\nc d\t1\n")[1] == ["01", "1"]
    assert read("fine\tcomment\nwhy?\tquestion\nokay\tcomment\n")[1] == [
        "comment",
        "question",
        "comment",
    ]


@pytest.mark.parametrize("header", ["", "text\n"])
def test_sentences_without_labels(read, header):
    lines = ["Good, really good", "Bad, awful", "so so", "Well, no"]
    assert read(header + "\n".join(lines)) == (lines, None)


def test_options_settle_a_doubt(read):
    content = "stars,text,mood\n5,nice one,up\n5,poor one,down\n1,bad one,down\n"
    with pytest.raises(ValueError, match="columns 1, 3 could hold the labels"):
        read(content)
    assert read(content, label_column="Mood")[1] == ["up", "down", "down"]
    assert read(content, label_column=1)[1] == [5, 5, 1]
    assert read(TSV.encode("cp1252"), encoding="cp1252") == (SENTENCES, LABELS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        ("text,label\n", "header but no sentences"),
        (TSV + "lost\n", "line 5 has no label"),
        (TSV + "lost\tNaN\n", "line 5 has no label"),
        ("text,label\n" + CSV + "a,b,c\n", "line 6 should have 2 cells"),
        ("a b\tPos\nc d\tpos\ne f\tneg\n", "differ only in letter case"),
        ("0.5\n0.7\n", "only numbers"),
        (TSV.encode("cp1252"), "not utf-8"),
        (TSV.encode("utf-16"), "not utf-8"),
    ],
)
def test_bad_files_are_named(read, content, cause):
    with pytest.raises(ValueError, match=f"cannot read .*file.txt: .*{cause}"):
        read(content)


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(source, "MAX_BYTES", 10)
    with pytest.raises(ValueError, match="larger than the limit"):
        read(TSV)


@given(
    st.lists(
        st.tuples(st.text('ab ,;"\n\x85é', max_size=12), st.sampled_from(["up", "down"])),
        min_size=1,
    ),
    st.sampled_from("\t,;|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([1, -1]),
)
@example([(";", "up")] * 3, ",", csv.QUOTE_MINIMAL, 1)
def test_whatever_the_csv_module_writes_comes_back(read, rows, delimiter, quoting, direction):
    rows = [(f"x{text}x", label) for text, label in rows]
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=delimiter, quoting=quoting)
    writer.writerows(row[::direction] for row in [("text", "label"), *rows])
    assert list(zip(*read(buffer.getvalue()), strict=True)) == rows


@given(st.lists(st.sampled_from([*'\t,;|"\n\n 01a', "text", "label", "id"]), max_size=25))
def test_any_text_is_read_or_refused_with_a_cause(read, pieces):
    try:
        X, y = read("".join(pieces))
    except ValueError as error:
        assert "cannot read" in str(error)
    else:
        assert y is None or len(X) == len(y)


@pytest.mark.parametrize("name", ["imdb_labelled.txt", "amazon_cells_labelled.txt"])
def test_the_real_files_give_every_line(shared, name):
    path = shared / "sentiment" / name
    X, y = read_dataset(path)
    assert (len(X), y.sum()) == (1000, 500)
    lines = path.read_text(encoding="utf-8").rstrip("\n").split("\n")
    assert [x.replace('"', "").strip() for x in X] == [
        line[:-2].replace('"', "").strip() for line in lines
    ]
