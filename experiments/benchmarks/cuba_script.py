"""CUBA as a whole script, for timing from start to exit: ``cuba_script.py DEVICE``."""

import sys

import brian2

from experiments.benchmarks.standard import cuba

if sys.argv[1] == "cortex":
    import cortex_sim  # noqa: F401

    brian2.set_device("cortex")
else:
    brian2.set_device("cpp_standalone", directory="standalone")
brian2.seed(1)
objects = cuba()
brian2.Network(objects).run(1 * brian2.second)
print(objects[-1].num_spikes)
