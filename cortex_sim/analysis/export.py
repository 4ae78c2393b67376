"""Recordings as Neo objects and NWB files."""

import tempfile
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from shutil import copyfileobj
from typing import Any
from uuid import uuid4

import numpy as np
from brian2 import get_dimensions, get_unit

from cortex_sim.analysis.recording import Recording
from cortex_sim.analysis.spikes import Trace
from cortex_sim.atomic import replacing
from cortex_sim.engine.adapter.public import powers_of
from cortex_sim.extras import require

_BASE_UNITS = ("m", "kg", "s", "A", "K", "mol", "cd")  # in Brian2's order
_NAMED_UNITS = {"V", "A", "S", "Hz", "s", "F", "ohm"}


def to_neo(recording: Any) -> Any:
    """A ``neo.Block`` with one segment, for a `Recording` or anything that `Recording.of` takes.

    Each neuron has a spike train, annotated with its "population" and "neuron". Each trace is a
    signal with a channel for each neuron. Units are SI.
    """
    require("export to Neo", "neo", "neo")
    import neo

    recording = Recording.of(recording)
    block, segment = neo.Block(name="cortex_sim"), neo.Segment(name="simulation")
    block.segments.append(segment)
    segment.spiketrains = [
        neo.SpikeTrain(
            np.asarray(times).clip(min=float(spikes.start)),
            units="s",
            t_start=float(spikes.start),
            t_stop=float(spikes.stop),
            name=f"{name} {number}",
            population=name,
            neuron=number,
        )
        for name, spikes in recording.spikes.items()
        for number, times in enumerate(spikes.trains())
    ]
    for name, trace in recording.traces.items():
        segment.add(_signal(name, trace))
    return block


def to_nwb(recording: Any, path: str | PathLike[str], **metadata: Any) -> None:
    """Write an NWB file, through Neo. `metadata`, such as ``experimenter``, goes to ``NWBFile``."""
    require("export to NWB", "neo", "neo", "pynwb")
    from neo.io import NWBIO

    usual = {
        "session_description": "A simulation with cortex_sim",
        "identifier": str(uuid4()),
        "session_start_time": datetime.now(UTC),
    }
    with tempfile.TemporaryDirectory() as scratch, replacing(path) as file:
        draft = Path(scratch, "draft.nwb")
        NWBIO(str(draft), "w", **usual | metadata).write_all_blocks([to_neo(recording)])
        with draft.open("rb") as written:
            copyfileobj(written, file)


def _signal(name: str, trace: Trace) -> Any:
    import neo
    import quantities

    dimensions = get_dimensions(trace.values)
    powers = zip(_BASE_UNITS, powers_of(dimensions), strict=True)
    units = "*".join(f"{unit}**{power}" for unit, power in powers if power) or "dimensionless"
    if (short := str(get_unit(dimensions))) in _NAMED_UNITS:
        units = short
    values, times = np.asarray(trace.values).T, np.asarray(trace.t) * quantities.s
    facts = {"units": units, "name": name, "array_annotations": {"neuron": np.asarray(trace.i)}}
    steps = np.diff(times.magnitude)
    if not (len(steps) and np.allclose(steps, steps[0], rtol=1e-4, atol=0)):
        return neo.IrregularlySampledSignal(times, values, **facts)
    period = (times[-1] - times[0]) / len(steps)
    return neo.AnalogSignal(values, t_start=times[0], sampling_period=period, **facts)
