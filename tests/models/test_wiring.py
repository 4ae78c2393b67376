import networkx as nx
import numpy as np
import pytest
from brian2 import NeuronGroup, Synapses, meter, mm, ms, nS, second, seed, um
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from cortex_sim import analysis
from cortex_sim.models import connect_by_distance, connect_graph, connect_matrix


def synapses(sources, targets=None, model="w : 1", **options):
    source = NeuronGroup(sources, "", threshold="False")
    target = source if targets is None else NeuronGroup(targets, "")
    return Synapses(source, target, model, on_pre="w *= 1", **options)


@pytest.mark.parametrize(
    ("profile", "shape"),
    [
        ("gaussian", lambda x: np.exp(-x * x / 2)),
        ("exponential", lambda x: np.exp(-x)),
        ("disc", lambda x: x <= 1),
    ],
)
def test_probability_follows_distance_on_a_torus(monkeypatch, profile, shape):
    monkeypatch.setattr("cortex_sim.models.wiring._PAIRS_AT_ONCE", 50_000)
    seed(0)
    places, made = np.random.default_rng(0).uniform(-500, 500, (800, 2)), synapses(800)
    speed, how = 0.5 * meter / second, {"peak": 0.6, "profile": profile, "box": 1 * mm}
    lengths = connect_by_distance(made, places * um, width=100 * um, speed=speed, **how)
    apart = np.linalg.norm((places[:, None] - places + 500) % 1000 - 500, axis=2)
    assert_allclose(lengths / um, apart[made.i[:], made.j[:]])
    assert_allclose(made.delay[:] / ms, lengths / speed / ms)
    assert np.all(made.i[:] != made.j[:])
    edges, others = np.arange(0, 401, 50), apart[apart > 0]
    expected = np.histogram(others, edges, weights=0.6 * shape(others / 100))[0]
    found = np.histogram(lengths / um, edges)[0]
    assert np.all(np.abs(found - expected) <= 4 * np.sqrt(expected))


def test_overlapping_subgroups_get_no_autapse():
    group, places = NeuronGroup(5, ""), np.arange(5) * um
    made = Synapses(group[1:4], group[2:])
    connect_by_distance(made, places[1:4], places[2:], width=1 * mm, profile="disc")
    assert len(made) == 7 and np.all(made.i[:] + 1 != made.j[:] + 2)


@settings(max_examples=15)
@given(st.integers(1, 9), st.integers(1, 9), st.floats(0, 1), st.integers(0, 99))
def test_matrices_and_graphs_come_back(sources, targets, density, draw):
    matrix = sparse.random_array((sources, targets), density=density, rng=draw)
    made, again = (synapses(sources, targets, "w : siemens") for _ in range(2))
    connect_matrix(made, matrix, unit=nS)
    assert_allclose(analysis.to_matrix(made).toarray(), matrix.toarray() * 1e-9)
    nodes = list(graph := analysis.to_graph(made))
    connect_graph(again, graph, "w", nS * 1e9, nodes[:sources], nodes[sources:])
    assert_allclose(analysis.to_matrix(again).toarray(), matrix.toarray() * 1e-9)


def test_numbered_nodes_are_those_neurons_and_undirected_edges_go_both_ways():
    made = synapses(4)
    connect_graph(made, nx.Graph([(3, 1, {"weight": 2}), (0, 1)]))
    connect_matrix(made, np.eye(4) * 5)
    expected = [[5, 1, 0, 0], [1, 5, 0, 2], [0, 0, 5, 0], [0, 2, 0, 5]]
    assert_array_equal(analysis.to_matrix(made).toarray(), expected)
    assert analysis.to_graph(made).number_of_edges() == 8


@pytest.mark.parametrize(
    ("connect", "message"),
    [
        (lambda s: connect_matrix(s, np.ones((2, 3))), r"\(sources, targets\) = \(3, 3\)"),
        (lambda s: connect_matrix(s, np.eye(3) * nS), "'w' is in"),
        (lambda s: connect_matrix(s, np.eye(3), "weight"), "no synaptic variable 'weight'"),
        (lambda s: connect_graph(s, nx.path_graph(4)), "from 2 to 3 does not join"),
        (lambda s: connect_by_distance(s, np.ones(3), width=1 * um), "positions needs a unit"),
        (lambda s: connect_by_distance(s, np.ones(2) * um, width=1 * um), "2 positions for 3"),
    ],
)
def test_a_mistake_connects_nothing(connect, message):
    with pytest.raises(ValueError, match=message):
        connect(made := synapses(3))
    assert len(made) == 0
