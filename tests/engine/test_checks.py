"""A bad index or parameter fails with its object and its value."""

import re

import numpy as np
import pytest
from brian2 import BrianObjectException

from cortex_sim.engine import immediate

HEADER = """
from brian2 import *
other = NeuronGroup(3, 'x : 1')
G = NeuronGroup(3, 'v : 1\\nk : integer\\nseen : 1 (linked)', threshold='True', name='G')
G.seen = linked_var(other, 'x', index='k')
H = NeuronGroup(3, 'v : 1', threshold='True', name='H')
table = TimedArray(ones((2, 2)), ms)
def go(*objects): Network(other, G, H, *objects).run(1 * ms, namespace=globals())
"""
CASES = {
    "G.run_regularly('k = 7\\nv = seen'); go()": r"'G_run.*index 'k' of 'seen' is 7",
    "G.k = -1; go(StateMonitor(G, 'seen', 0, name='M'))": r"'M'.* is -1,",
    "G.k = 10**9; G.run_on_event('spike', 'seen = 1'); go()": r"'G_spike_res.* is 1000000000,",
    "G.k = 3; G.v = 'exp(seen)'": r"'G'.* is 3, .* 0 to 2",
    "G.run_regularly('v = exp(table(t, i))'); go()": r"'G_run.*'table' is 2,",
    "G.run_regularly('v = exp(table(t, k - 4))'); go()": r"'G_run.*'table' is -4,",
    "G.v[[1, 5]] = 'i'": r"'G'.* is 5,",
    "G.k = '10**10'": r"'G'.*10000000000 does not fit 'k'",
    "G.k = 'log(v - 1)'": r"'G'.*nan does not fit 'k'",
    "G.run_regularly('v = poisson(v - 2)'); go()": r"'G_run.*poisson.* is -2",
    "G.run_regularly('i = 1'); go()": r"(?s)G_run.*'i' is read-only",
    "go(PoissonInput(H, 'v', 10, 20 * kHz, 1))": r"'poissoninput.*20000 Hz",
    "go(PoissonInput(H, 'v', 10, -1 * Hz, 1))": r"'poissoninput.*-1 Hz",
    "go(PoissonInput(H, 'v', 2.5, 1 * Hz, 1))": r"'poissoninput.* is 2.5",
    "go(PoissonGroup(2, '(1 + 30 * t / ms) * kHz', name='P'))": r"'P_spike.*13000 Hz",
    "b = BinomialFunction(5, 1.5); G.v = 'b()'": r"p=1.5",
    "go(SpikeGeneratorGroup(2, [0.5], [0] * ms, name='P'))": r"'P'.*0.5 is not a whole",
    "go(SpikeGeneratorGroup(2, [0], [1e6] * second, name='P'))": r"'P'.*1000000.0 s",
    "go(SpikeGeneratorGroup(2, [0, 1], [2, 1] * ms, sorted=True, name='P'))": r"'P'.*0.001 s",
    "go(SpikeGeneratorGroup(2, [0, 1, 0], [10, 20, 30] * us, name='P'))": r"'P'.*3 spikes",
    "Synapses(H, H, name='S').connect(i=2**32 + 1, j=0)": r"'S'.*i = 4294967297",
    "Synapses(H, H, name='S').connect(p=1.5)": r"'S'.*1.5",
    "Synapses(H, H, name='S').connect(n=-1)": r"'S'.*-1",
    "Synapses(H, H, name='S').connect(n='1 - i')": r"'S'.*n is -1",
    "Synapses(H, H, name='S').connect(p='sqrt(i - 1)')": r"'S'.*probability.*nan",
    "Synapses(H, H, name='S').connect(j='i + 1')": r"'S'.*j is 3",
    "Synapses(H, H, name='S').connect(j='i + 2**32')": r"'S'.*j is 4294967296",
    "Synapses(H, H, name='S').connect(j='k for k in range(0, 3, i)')": r"'S'.*step.* 0",
    "Synapses(H, H, name='S').connect(j='k for k in sample(3, size=4)')": r"'S'.*sample is 4",
    "Synapses(H, H, 'w : 1').connect('w > 0')": r"connect cannot use 'w'",
    "K = NeuronGroup(3, 's : 1 (shared)'); S = Synapses(H, K, 's_post = 1 : 1 (summed)')\n"
    "S.connect(); go(K, S)": r"shared variable 's'",
    "S = Synapses(H, H); S.connect(); S.j[:][0] = 9": r"read-only",
    "S = Synapses(H, H, on_pre='delay += ms', name='S'); S.connect(); go(S)": r"(?s)S_pre.*delays",
    "go(NeuronGroup(1, '', dt=-1 * ms, name='N'))": r"'N_clock'.*-1",
    "device.insert_code('main', 'exit(1);')": r"insert_code",
    "set_device('cortex', thread=2)": r"Did you mean 'threads'",
}


@pytest.mark.parametrize(("script", "message"), CASES.items())
def test_the_error_names_the_object_and_the_value(cortex, monkeypatch, script, message):
    compiled_too = "go(" not in script and ("='" in script or "= '" in script)
    for limit in [10**9, 0] if compiled_too else [10**9]:
        for name in ("LARGE_ASSIGNMENT", "LARGE_CONNECTION"):
            monkeypatch.setattr(immediate, name, limit)
        refusals = (
            BrianObjectException,
            IndexError,
            NotImplementedError,
            SyntaxError,
            TypeError,
            ValueError,
        )
        with np.errstate(all="ignore"), pytest.raises(refusals) as error:
            exec(HEADER + script, {})
        assert re.search(message, f"{error.value} {error.value.__cause__}")


def test_an_index_is_only_checked_where_it_is_used(cortex):
    names = {}
    exec(HEADER + "G.run_regularly('v = int(i < 2 and table(t, i) > 0)'); go()", names)
    assert names["G"].v[:].tolist() == [1, 1, 0]


def test_a_link_that_has_not_grown_with_its_synapses(cortex):
    script = """
B = Synapses(H, H, 'u : 1 (linked)', on_pre='v += u', name='B')
B.connect(j='i'); B.u = linked_var(other, 'x'); B.connect(); go(B)"""
    with pytest.raises(BrianObjectException, match="'u' has 3 values, but 12 are needed"):
        exec(HEADER + script, {})
