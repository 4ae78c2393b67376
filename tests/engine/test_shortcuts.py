"""Reading and setting variables gives what stock Brian2 gives, errors included."""

import numpy as np
import pytest
from brian2 import Hz, NeuronGroup, Quantity, Synapses, ms, mV

VALUES = {
    "number": 2.5,
    "integer": 3,
    "volts": 3 * mV,
    "hertz": 3 * Hz,
    "array": np.arange(4.0),
    "array of volts": np.arange(4.0) * mV,
    "one in an array": np.array([2.0]),
    "too few": np.arange(3.0) * mV,
    "list": [1, 2, 3, 4],
    "text": "i * 2",
    "nan": np.nan,
}


def outcome(action):
    try:
        result = action()
    except Exception as error:
        return type(error)
    values = np.asarray(result)
    return type(result), values.dtype, str(values), getattr(result, "dim", None)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("value", VALUES.values(), ids=VALUES)
def test_matches_stock_brian2(on, value):
    def outcomes():
        group = NeuronGroup(
            4, "v : volt\nx : 1\nn : integer\nlevel : volt (shared)\nk : 1 (shared)"
        )
        unconnected = Synapses(group, group, "w : 1")
        for owner, names in ((group, "v v_ x n level level_ k i"), (unconnected, "w")):
            for name in names.split():
                yield outcome(lambda: setattr(owner, name, value))  # noqa: B023
                for item in (slice(None), 1, -1, 4, slice(1, 3)):
                    yield outcome(lambda: getattr(owner, name).__setitem__(item, value))  # noqa: B023
                    yield outcome(lambda: getattr(owner, name)[item])  # noqa: B023

    with on("cortex"):
        ours = list(outcomes())
    with on("runtime"):
        assert ours == list(outcomes())


def test_strings_still_see_the_callers_names(cortex):
    group = NeuronGroup(3, "v : volt", threshold="False")
    (synapses := Synapses(group, group, on_pre="v += 1*mV")).connect(j="i")
    size, lag = 2 * mV, 3 * ms  # noqa: F841
    group.v, synapses.delay = "i * size", "i * lag"
    assert isinstance(group.v[:], Quantity)
    assert group.v["v > size"] / mV == pytest.approx([4])
    assert synapses.delay[:] / ms == pytest.approx([0, 3, 6])


def test_a_random_assignment_to_some_synapses_gives_no_warning(cortex, caplog):
    group = NeuronGroup(5, "")
    (synapses := Synapses(group, group, "w : 1")).connect()
    synapses.w[:20] = "1 + rand()"
    assert np.count_nonzero(synapses.w[:]) == 20
    assert "order of execution" not in caplog.text
