import numpy as np
import pytest
from brian2 import ms, mV, second
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose

from cortex_sim import plots
from cortex_sim.analysis import Spikes


@pytest.fixture(autouse=True)
def _closed():
    yield
    plt.close("all")


def inked(figure, axes, x, y):
    """Whether the picture has colour within two pixels of each point."""
    figure.canvas.draw()
    dark = np.asarray(figure.canvas.buffer_rgba())[::-1, :, :3].min(axis=2) < 235
    places = axes.transData.transform(np.c_[x, y]).astype(int)
    return np.array([dark[row - 2 : row + 3, col - 2 : col + 3].any() for col, row in places])


@pytest.mark.parametrize("dpi", [57, 100, 173])
def test_a_large_raster_drops_no_spike_even_a_lone_one(dpi):
    rng = np.random.default_rng(dpi)
    lone = np.c_[
        np.r_[0, rng.uniform(0, 10, 150), 10], np.r_[49_999, rng.integers(6000, 50_000, 151)]
    ]
    t, i = np.r_[np.c_[rng.uniform(0, 10, 300_000), rng.integers(5000, size=300_000)], lone].T
    figure = plots.raster(Spikes(i.astype(int), t * second, 50_000, 0 * second, 10 * second))
    figure.set_dpi(dpi)
    [axes] = figure.axes
    axes.set_axis_off()
    assert inked(figure, axes, *lone.T).all()
    assert not inked(figure, axes, lone[:, 0], np.full(len(lone), 5600 + 300)).all()
    assert axes.images[0].counts.sum() == len(t)
    axes.set(xlim=(2, 2.1), ylim=(99.5, 199.5))
    assert inked(
        figure, axes, *(k[(t > 2) & (t < 2.1) & (i >= 100) & (i < 200)] for k in (t, i))
    ).all()
    assert axes.images[0].counts.sum() == np.sum((t > 2) & (t < 2.1) & (i >= 100) & (i < 200))


def test_a_raster_by_population_goes_on_the_given_axes(run):
    figure, (_, ax) = plt.subplots(2)
    parts = {"$E": run.cells[:30], "I": run.cells[30:]}
    assert plots.raster(run.spikes, parts, ax=ax) is figure
    figure.canvas.draw()
    assert sum(len(each.get_xdata()) for each in ax.lines) == run.spikes.num_spikes
    assert_allclose(ax.lines[1].get_ydata(), run.spikes.i[run.spikes.i[:] >= 30])
    assert ax.get_xlabel() == "time (ms)" and len(ax.get_yticklabels()) == 2


def test_traces_get_a_panel_and_a_label_for_each_unit(run):
    top, bottom = plots.traces(run.states, neurons=7).axes
    assert (top.get_ylabel(), bottom.get_ylabel()) == ("v (mV)", "g_ampa (nS)")
    assert_allclose(top.lines[0].get_ydata(), run.states.v[1] / mV)
    with pytest.raises(ValueError, match="differ in their units"):
        plots.traces(run.states, ax=top)
    with pytest.raises(ValueError, match="neuron 4 was not recorded"):
        plots.traces(run.states, "v", [4])


def test_activity_shows_the_rate(run):
    [axes] = plots.activity(run.spikes, 10 * ms).axes
    assert_allclose(axes.patches[0].get_data().values.mean(), run.spikes.num_spikes / 40)


def test_weights_show_each_synapse(run):
    shown = plots.weight_matrix(run.synapses).axes[0].images[0].get_array()
    assert_allclose(shown[run.synapses.i[:], run.synapses.j[:]], run.synapses.w[:])
    assert shown.count() == len(run.synapses)
    [bars] = plots.weight_histogram(run.synapses).axes[0].patches
    assert bars.get_data().values.sum() == len(run.synapses)
    large = plots.weight_matrix(np.arange(1200.0).repeat(800).reshape(1200, 800))
    assert_allclose(large.axes[0].images[0].get_array()[:, 0], np.arange(1, 1200, 3))


def test_a_diagram_has_each_population_and_projection(run):
    [axes] = plots.network_diagram(run.network, {"a": run.cells[:30], "b": run.cells[30:]}).axes
    assert [each.get_text() for each in axes.texts] == ["a\n30", "b\n10"]
    assert len(axes.patches) == 2 + 4


def test_confusion_counts_by_true_class():
    figure = plots.confusion_matrix(["$a", "$a", "b"], ["$a", "b", "b"])
    figure.canvas.draw()
    assert figure.axes[0].images[0].get_array().tolist() == [[1, 1], [0, 1]]


def test_a_critical_difference_joins_close_ranks():
    [axes] = plots.critical_difference({"a": 1.2, "b": 1.9, "c": 2.6, "d": 4.0}, 0.8).axes
    bars = [list(each.get_xdata()) for each in axes.lines if each.get_linewidth() > 2]
    assert bars == [[1.2, 1.9], [1.9, 2.6]]
