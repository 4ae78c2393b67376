import numpy as np
import pytest
from numpy.testing import assert_allclose

from cortex_sim.evaluation import compare, mpce
from experiments.mtsnn import ucr

PAPER = ucr.read_errors(ucr.PAPER)
CLASSES = [row["classes"] for row in PAPER.values()]


def table(names):
    return [[row[name] for name in names] for row in PAPER.values()]


def test_the_papers_mpce_follows_from_its_tables():
    errors = np.array(table(["MT-SNN", "ResNet", "DTW"]))
    assert mpce(errors, CLASSES).round(4).tolist() == [0.0188, 0.0231, 0.0392]
    # Table 4 prints DTW's errors on these two sets in each other's rows.
    rows = [list(PAPER).index(name) for name in ("TwoLeadECG", "TwoPatterns")]
    errors[rows, 2] = errors[rows[::-1], 2]
    assert mpce(errors, CLASSES).round(4).tolist() == [0.0188, 0.0231, 0.0397]


def test_the_papers_wins_and_ranks_follow_from_its_table_5():
    found = compare(table(ucr.TABLES["deep"]), CLASSES, ties="min")
    assert found.wins.tolist() == [11, 2, 16, 10, 21]
    assert_allclose(found.arithmetic_rank, [2.70, 4.27, 2.50, 2.64, 2.18], atol=0.005)
    assert_allclose(found.geometric_rank, [2.34, 4.03, 2.09, 2.33, 1.80], atol=0.005)


def test_our_copy_of_the_tables_agrees_with_the_published_errors(shared):
    published = ucr.read_errors(shared / "ucr_published_errors.csv")
    names = ("n_classes", "MT-SNN_paper", "FCN_paper", "ResNet_paper")
    expected = [[published[each][name] for name in names] for each in PAPER]
    assert table(["classes", "MT-SNN", "FCN", "ResNet"]) == expected
    assert round(published["TwoLeadECG"]["1NN-DTW"], 3) == PAPER["TwoPatterns"]["DTW"]


def test_the_critical_difference_is_demsars():
    found = compare(np.random.default_rng(0).random((14, 4)), [2] * 14)
    assert round(found.critical_difference, 2) == 1.25  # his example of 4 classifiers on 14 sets
    assert_allclose(found.arithmetic_rank.sum(), 10)


@pytest.mark.parametrize("errors", [[0.1, np.nan], [12, 30], [0.1]])
def test_missing_errors_and_percentages_are_refused(errors):
    with pytest.raises(ValueError, match="errors"):
        mpce(errors, [2, 3])
