import json
from pathlib import Path

import numpy as np
import pytest
from brian2 import Synapses
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits

import cortex_sim
from cortex_sim import ColumnClassifier
from cortex_sim.column.network import ColumnNetwork

DIGITS = load_digits()
X, y = DIGITS.images, DIGITS.target


@pytest.mark.parametrize("interneurons", [False, True])
def test_only_with_interneurons_does_each_group_have_one_sign(cortex, interneurons):
    plan = ColumnClassifier(hidden=30, interneurons=interneurons).plan(X[:30], y[:30])
    signs = {}
    for each in ColumnNetwork(plan.design, plan.weights, plan.lesson).network.objects:
        if isinstance(each, Synapses) and "kind" in vars(each):
            signs.setdefault(each.source.name, set()).add(each.kind)
    assert all(len(each) == 1 for each in signs.values()) == interneurons
    assert set.union(*signs.values()) == {"excitatory", "inhibitory"}


def test_it_learns_and_no_sample_affects_the_next():
    model = ColumnClassifier(interneurons=True, epochs=2, random_state=0, progress=False)
    assert model.fit(X[:600], y[:600]).score(X[600:900], y[600:900]) > 0.8
    assert_array_equal(model.activity(X[:6])[::-1], model.activity(X[5::-1]))


def test_a_file_of_format_3_still_gives_its_answers():
    saved = Path(__file__).parents[1] / "saved"
    expected = json.loads((saved / "format-3.json").read_text())["interneurons"]
    model = cortex_sim.load(saved / "format-3-interneurons.cortex")
    assert model.design_.interneurons
    assert_allclose(model.predict_proba(np.array(expected["X"])), expected["shares"], atol=0.01)
