"""The device that hands each run to a standalone program, such as one for a GPU."""

import tempfile
import time
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from brian2 import Network, Quantity, get_device, second

from cortex_sim.backends import building, project, support, transfer
from cortex_sim.backends.generation import generating, round_up
from cortex_sim.backends.targets import TARGETS, Target
from cortex_sim.engine import CortexDevice
from cortex_sim.engine.adapter import monitors
from cortex_sim.engine.adapter import run as adapter
from cortex_sim.engine.adapter.inputs import check_inputs
from cortex_sim.engine.adapter.names import Namespace
from cortex_sim.engine.randomness import RandomKey
from cortex_sim.engine.reports import Report, reporter


class StandaloneDevice(CortexDevice):
    """Objects are built, connected, read and written as on the CPU engine. Only runs differ.

    ``set_device("cortex_cuda", build_only=folder)`` makes a run write its project there and
    compile it, and no more.
    """

    target: Target
    options = (*CortexDevice.options, "build_only")

    def __init__(self, backend: str = "cuda") -> None:
        super().__init__()
        self.backend = backend
        self._build_only: Path | None = None
        self._cut_off: WeakKeyDictionary[Network, dict[float, str]] = WeakKeyDictionary()

    def activate(self, build_on_run: bool = True, **options: Any) -> None:
        folder = options.get("build_only")
        self._build_only = None if folder is None else Path(folder)
        if self._build_only:
            project.check_destination(self._build_only)
        self.target = TARGETS[self.backend](folder is None)
        super().activate(build_on_run, **options)

    def simulate(
        self,
        network: Network,
        duration: Quantity,
        namespace: Namespace,
        report: str | Report | None = None,
        report_period: float = 10.0,
        profile: bool = False,
    ) -> None:
        """If this fails or is interrupted, the network stays as it was."""
        objects, start, report = network.sorted_objects, network.t, reporter(report)
        if profile:
            raise NotImplementedError("profile=True needs the backend 'cpu'")
        if not (adapter.checked_length(duration) and objects):
            return network.after_run()
        support.check(objects)
        check_inputs([each for each in objects if each.active])
        if pathway := self._cut_off.get(network, {}).get(network.t_):
            raise NotImplementedError(
                f"spikes on their way through '{pathway}' do not outlast a run on this backend. "
                "Join the runs into one, or use the backend 'cpu'"
            )
        clocks = sorted(dict.fromkeys(each.clock for each in objects), key=lambda each: each.dt_)
        began = time.perf_counter()

        def tell(share: float) -> None:
            if report:
                report((time.perf_counter() - began) * second, share, start, duration)

        with tempfile.TemporaryDirectory(prefix="cortex_sim_") as scratch:
            folder = Path(scratch)
            with generating(
                self.target, self, network, clocks, duration, namespace, folder
            ) as code:
                project.complete(self.target, code, clocks, folder)
                transfer.write_inputs(code, objects, folder)
            seed = RandomKey.draw().seed >> 32 if code.draws_random else 0
            project.write_job(folder, clocks, report_period if report else 0, seed)
            program = building.build(self.target, folder)
            if self._build_only:
                return project.export(program, folder, self._build_only)
            seconds = project.execute(program, folder, tell)
            transfer.Results(code, objects, folder).apply()
        adapter.note_run_time(self, seconds, 1.0)
        monitors.begin_watching(objects, network.t_)
        network.t_ = float(start + duration)
        monitors.end_watching(objects, network.t_)
        for clock in clocks:
            clock.variables["timestep"].set_value(adapter.last_step(clock))
            clock.variables["t"].set_value(adapter.last_step(clock) * clock.dt_)
        if pathway := support.in_flight(objects):
            self._cut_off.setdefault(network, {})[network.t_] = pathway
        return adapter.warn_of_invalid_values(objects)


def room_for(neurons: int) -> int:
    """The size to give a group of which only the first `neurons` are used.

    A standalone program is compiled for the sizes of its groups. With this, one serves many.
    """
    device = get_device()
    if not isinstance(device, StandaloneDevice):
        return neurons
    return round_up(max(neurons, device.target.least_room))
