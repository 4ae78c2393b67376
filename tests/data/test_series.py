import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io.arff import loadarff

from cortex_sim import read_dataset
from cortex_sim.data import source

X = np.random.default_rng(0).normal(size=(8, 6)).round(4)
Y = np.array([1, 2, 1, 2, 3, 3, 1, 2])
WORDS = np.array(["walk", "Run fast", "walk", "Run fast", "é", "é", "walk", "Run fast"])
TS = "@problemName a\n@equalLength true\n@seriesLength 3\n@classLabel true a B\n@data\n"
ARFF = "@relation a\n@attribute p numeric\n@attribute q numeric\n@attribute k {a,'b c'}\n@data\n"


def table(labels=Y, values=X, delimiter=",", last=False):
    rows = [
        [*row, label] if last else [label, *row] for row, label in zip(values, labels, strict=True)
    ]
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def write_and_read(content, name="data.csv", **options):
        path = tmp_path_factory.mktemp("series") / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dataset(path, **options)

    return write_and_read


def assert_same(found, series, labels):
    assert len(found[0]) == len(series)
    for ours, theirs in zip(found[0], series, strict=True):
        assert ours.shape == np.shape(theirs)
        assert_allclose(ours, theirs, atol=1e-5)
    assert found[1] is None if labels is None else found[1].tolist() == list(labels)


@pytest.mark.parametrize(
    ("name", "count", "channels", "lengths", "classes", "missing"),
    [
        ("ItalyPowerDemand_TRAIN.ts", 67, 1, (24, 24), 2, 0),
        ("UnitTest_TRAIN.ts", 20, 1, (24, 24), 2, 0),
        ("UnitTest_TEST.ts", 22, 1, (24, 24), 2, 0),
        ("UnitTestTimeStamps_TRAIN.ts", 4, 1, (4, 4), 2, 0),
        ("BasicMotions_TRAIN.ts", 40, 6, (100, 100), 4, 0),
        ("BasicMotions_TEST.ts", 40, 6, (100, 100), 4, 0),
        ("PickupGestureWiimoteZ_TRAIN.ts", 50, 1, (29, 361), 10, 0),
        ("MinimalJapaneseVowels_TRAIN.ts", 20, 12, (10, 26), 9, 0),
        ("MinimalJapaneseVowels_TEST.ts", 20, 12, (10, 23), 9, 0),
        ("DodgerLoopGame_TRAIN.tsv", 20, 1, (288, 288), 2, 65),
        ("Coffee_TRAIN_comma.txt", 28, 1, (286, 286), 2, 0),
    ],
)
def test_samples_have_their_sizes(shared, name, count, channels, lengths, classes, missing):
    series, labels = read_dataset(shared / "formats" / name)
    shapes = np.array([np.atleast_2d(each).shape for each in series])
    assert (len(series), len(labels), len(set(labels))) == (count, count, classes)
    assert set(shapes[:, 0]) == {channels}
    assert (shapes[:, 1].min(), shapes[:, 1].max()) == lengths
    assert sum(np.isnan(each).sum() for each in series) == missing


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("ItalyPowerDemand_TRAIN.ts", "ItalyPowerDemand_TRAIN.arff"),
        ("ItalyPowerDemand_TRAIN.ts", "../ucr/ItalyPowerDemand/ItalyPowerDemand_TRAIN.tsv.xz"),
        ("BasicMotions_TRAIN.ts", "BasicMotions_TRAIN.arff"),
        ("PickupGestureWiimoteZ_TRAIN.ts", "PickupGestureWiimoteZ_TRAIN.tsv"),
        ("DodgerLoopGame_TRAIN.tsv", "DodgerLoopGame_TRAIN_converted.ts"),
    ],
)
def test_one_data_set_reads_alike_from_two_formats(shared, one, other):
    assert_same(read_dataset(shared / "formats" / one), *read_dataset(shared / "formats" / other))


def test_samples_match_numpy_and_scipy(shared):
    formats = shared / "formats"
    for path in [formats / "Coffee_TRAIN_whitespace.txt", *shared.glob("ucr/*/*_TRAIN.tsv.xz")]:
        rows = np.loadtxt(path)
        series, labels = read_dataset(path)
        assert_array_equal(series, rows[:, 1:])
        assert (labels.dtype.kind, labels.tolist()) == ("i", rows[:, 0].tolist())
    rows, _ = loadarff(formats / "BasicMotions_TRAIN.arff")
    expected = [row[0].tolist() for row in rows], [row[1].decode() for row in rows]
    assert_same(read_dataset(formats / "BasicMotions_TRAIN.arff"), *expected)
    stamped, _ = read_dataset(formats / "UnitTestTimeStamps_TRAIN.ts")
    assert stamped[0].tolist() == [241.97, 241.75, 241.64, 241.71]
    series, targets = read_dataset(formats / "Covid3Month_TEST.ts")
    assert (series.shape, targets.dtype.kind) == ((61, 84), "f")


@given(
    delimiter=st.sampled_from([",", ";", "\t", "|", ", ", "  "]),
    last=st.booleans(),
    words=st.booleans(),
    header=st.sampled_from([None, "t{}", "{}", "40{}.5"]),
    name=st.sampled_from(["label", "CLASS"]),
    title=st.sampled_from(["", "Trial 3, day 2\n\n", "# exported\n"]),
    ending=st.sampled_from(["\n", "\r\n", "\n\n"]),
    mark=st.sampled_from(["", "\ufeff"]),
)
def test_a_table_reads_the_same_however_it_is_saved(
    read, delimiter, last, words, header, name, title, ending, mark
):
    labels = np.char.replace(WORDS, " ", "_" if delimiter == "  " else " ") if words else Y
    text = table(labels, X, delimiter, last)
    if header:
        text = table([name], [map(header.format, range(6))], delimiter, last) + text
    if delimiter == ";":
        text = text.replace(".", ",")
    assert_same(read(mark + (title + text).replace("\n", ending)), X, labels)


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("labels", [Y, WORDS, None])
def test_what_pandas_writes(read, index, labels):
    frame = pd.DataFrame(X)
    frame = frame if labels is None else frame.assign(species=labels)
    assert_same(read(frame.to_csv(index=index)), X, labels)


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize("labels", [Y, WORDS])
@pytest.mark.parametrize("padding", [None, "", "NaN"])
def test_unequal_lengths_and_gaps(read, last, labels, padding):
    series = [row[: 3 + k % 4].copy() for k, row in enumerate(X)]
    series[2][1] = np.nan
    rows = [[*row, *[padding] * (padding is not None) * (6 - len(row))] for row in series]
    assert_same(read(table(labels, rows, last=last).replace("nan", "?")), series, labels)


def test_whole_numbers_are_labels_only_if_they_stand_out(read):
    counts = np.random.default_rng(1).poisson(40, size=(24, 10))
    labels = np.tile(Y, 3)
    assert_same(read(table(labels, counts)), counts, labels)
    assert_same(read(table(labels, counts, last=True)), counts, labels)
    unlabelled = table(counts[:, 0], counts[:, 1:])
    assert_same(read(unlabelled), counts, None)
    assert_same(read(unlabelled, label_column=1), counts[:, 1:], counts[:, 0])
    assert_same(read(unlabelled, length=9), counts[:, 1:], counts[:, 0])
    assert_same(read(table(), length=7), np.c_[Y, X], None)
    assert_same(read(table(), label_column=0), np.c_[Y, X], None)
    assert_same(read(table([0] * 8, np.c_[X, Y])), np.c_[[0] * 8, X], Y)


def test_names_of_rows_are_no_part_of_a_series(read):
    dates = [f"2026-01-0{day}" for day in range(1, 9)]
    assert_same(read(table(dates, [[*row, y] for row, y in zip(X, Y, strict=True)])), X, Y)
    assert_same(read(table(range(8), [[*row, y] for row, y in zip(X, Y, strict=True)])), X, Y)
    assert_same(
        read(table(range(8), [[*row, y] for row, y in zip(X, WORDS, strict=True)])), X, WORDS
    )
    assert_same(read(table(["?"] * 8)), X, None)


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compressed_files(read, module, monkeypatch):
    name = "data.tsv" + {gzip: ".gz", bz2: ".bz2", lzma: ".xz"}[module]
    packed = module.compress(table().encode() * 50)
    assert_same(read(packed, name), np.tile(X, (50, 1)), np.tile(Y, 50))
    with pytest.raises(ValueError, match="cannot be unpacked"):
        read(packed[:-20], name)
    monkeypatch.setattr(source, "MAX_BYTES", 2000)
    with pytest.raises(ValueError, match="larger than the limit"):
        read(packed, name)


def test_a_zip_must_hold_one_file(tmp_path):
    for name in ("one", "two"):
        with zipfile.ZipFile(tmp_path / "data.zip", "a") as archive:
            archive.writestr(name, table())
        if name == "one":
            assert_same(read_dataset(tmp_path / "data.zip"), X, Y)
    with pytest.raises(ValueError, match="holds 2 files"):
        read_dataset(tmp_path / "data.zip")


def test_numpy_files(tmp_path):
    cube = X.reshape(8, 2, 3)
    np.savez_compressed(tmp_path / "a", X=cube, y=WORDS)
    np.savez(tmp_path / "b", X, Y)
    np.save(tmp_path / "c", np.c_[Y, X])
    np.save(tmp_path / "d", cube)
    assert_same(read_dataset(tmp_path / "a.npz"), cube, WORDS)
    assert_same(read_dataset(tmp_path / "b.npz"), X, Y)
    assert_same(read_dataset(tmp_path / "c.npy"), X, Y)
    assert_same(read_dataset(tmp_path / "d.npy"), cube, None)
    for arrays, cause in [
        ({"X": X, "y": WORDS.astype(object)}, "could run code"),
        ({"X": X, "y": Y[:3]}, "8 series, but labels"),
        ({"a": X, "b": X}, "Name the series X"),
    ]:
        np.savez(tmp_path / "bad", **arrays)
        with pytest.raises(ValueError, match=cause):
            read_dataset(tmp_path / "bad.npz")


def test_ts_and_arff_with_and_without_labels(read):
    assert_same(read(TS + "1,?,3:4,5:B\n"), [[[1, np.nan, 3], [4, 5, np.nan]]], ["B"])
    assert_same(read("@classLabel false\n@data\n1,2\n3,4,5\n"), [[1, 2], [3, 4, 5]], None)
    assert_same(read(ARFF + "1,2,'b c'\n% note\n?, 4, a\n"), [[1, 2], [np.nan, 4]], ["b c", "a"])
    assert_same(read(ARFF + "1,2,?\n"), [[1, 2]], None)


def damaged(line, old, new):
    lines = table().splitlines()
    lines[line - 1] = lines[line - 1].replace(str(old), new, 1)
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (damaged(3, X[2, 1], "oops"), "line 3: cell 3 is 'oops', not a number"),
        (damaged(1, X[0, 1], "oops"), "line 1: cell 3 is 'oops', not a number"),
        (damaged(4, X[3, 1], "inf"), "line 4 holds an infinite value"),
        (damaged(8, f",{X[7, 5]}", ""), "line 8 has 6 cells, but most have 7"),
        (damaged(2, ",", ",0.5,"), "line 2 has 8 cells, but most have 7"),
        (damaged(5, "3,", ","), "line 5 has no label"),
        (table() + "1,NaN,NaN,NaN,NaN,NaN,NaN\n", "line 9 has no values"),
        (table(Y, np.c_[X, Y[::-1]]), "first or the last column"),
        ("time,a,b\n0,0.5,0.1\n1,0.7,0.2\n", "a row for each time step"),
        ("1\t1,250\t2,500\n2\t3,125\t900\n", "decimals or thousands"),
        (TS + "1,2,3:a\n1,x,3:a\n", "line 7: value 2 is 'x'"),
        (TS + "1,2,3:a\n1,2:a\n", "line 7 has 2 steps"),
        (TS + "1,2,3:c\n", "line 6 has the label 'c'"),
        (TS + "1,2,3\n", "line 6 has no label"),
        (TS + "1,2,3:a\n1,2,3:1,2,3:a\n", "line 7 has 2 channels, but line 6 has 1"),
        (TS, "holds no series"),
        (ARFF + "1,2,a\n1,a\n", "line 7 should have 3 cells"),
        (ARFF + "1,2,a\n1,2,?\n", "line 7 has no label"),
        (ARFF + "{0 1, 2 a}\n", "line 6 is sparse"),
    ],
)
def test_a_bad_row_is_reported_with_its_line_and_cause(read, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(content)


@given(
    st.sampled_from(["", TS, ARFF, table(), "label,a,b\n"]),
    st.lists(st.sampled_from([*"12,,;\t :?'\"\n\n", "0.5", "a", "nan", "1,2.5,3\n"]), max_size=30),
)
def test_any_text_is_read_or_refused_with_a_message(read, start, pieces):
    try:
        series, labels = read(start + "".join(pieces))
    except ValueError as error:
        assert str(error).startswith("cannot read")
    else:
        assert labels is None or len(labels) == len(series) > 0


def test_a_row_of_totals_is_not_taken_for_a_series(tmp_path):
    (path := tmp_path / "a.csv").write_text("up,1.5,2,3\ndown,3,2.5,1\nup,0,1,2\nTotal,4.5,5.5,6\n")
    with pytest.raises(ValueError, match="line 4 seems to be a summary"):
        read_dataset(path)
