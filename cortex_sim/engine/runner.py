"""One call of ``Network.run``: prepare the objects, drive the loop, report."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from brian2 import BrianObject, Group, Network, Quantity, second
from brian2.core.network import TextReport

from cortex_sim.engine.kernel import Kernel
from cortex_sim.engine.program import FINISHED, PAUSED, Operation, Program

_CHUNK_SECONDS = 0.02
"""Compiled code returns to Python about this often, for Ctrl-C and progress reports."""

Report = Callable[[Quantity, float, Quantity, Quantity], Any]


def run_network(
    device: Any,
    network: Network,
    duration: Quantity,
    report: str | Report | None,
    report_period: float,
    namespace: Mapping[str, Any],
    profile: bool,
) -> None:
    """Advance `network` by `duration`, as Brian2's runtime mode would."""
    if duration < 0:
        raise ValueError(f"Function 'run' expected a non-negative duration but got '{duration}'")
    objects = network.sorted_objects
    clocks = list(dict.fromkeys(each.clock for each in objects))
    network._clocks = set(clocks)
    start, end = network.t, network.t + duration
    for clock in clocks:
        clock.set_interval(start, end)
    network.before_run(namespace)
    if not objects:
        return
    notify = _reporter(report)
    program = device.program(list(_operations(objects, clocks)), clocks, profile)

    began = reported = time.perf_counter()
    notify(0 * second, 0.0, start, duration)
    Network._globally_running = True
    try:
        for _ in _chunks(device, network, program):
            now = time.perf_counter()
            if report is not None and now > reported + report_period:
                notify(
                    (now - began) * second, float((network.t - start) / duration), start, duration
                )
                reported = now
            if device._maximum_run_time is not None and now - began > float(
                device._maximum_run_time
            ):
                network.stop()
    finally:
        Network._globally_running = False
    elapsed = time.perf_counter() - began
    if not _stopped(network):
        network.t_ = float(end)

    done = float((network.t - start) / duration) if duration > 0 else 1.0
    device._last_run_time, device._last_run_completed_fraction = elapsed, done
    for each in objects:
        if isinstance(each, Group):
            each._check_for_invalid_states()
    notify(elapsed * second, done, start, duration)
    network.after_run()
    network._profiling_info = _profile(objects, program) if profile else None


def _operations(objects: Sequence[BrianObject], clocks: list[Any]) -> Iterator[Operation]:
    for each in objects:
        if not each.active:
            continue
        plain = getattr(each.run, "__func__", None) is BrianObject.run
        for action in each.code_objects if plain else [each.run]:
            # A code object comes as a weak proxy, whose bound methods lead to the object itself.
            action = action.run.__self__ if isinstance(action, Kernel) else action
            yield Operation(each.name, clocks.index(each.clock), action)


def _chunks(device: Any, network: Network, program: Program) -> Iterator[None]:
    """Run `program` to its end or until stopped, yielding now and then between two steps."""
    program.start()
    loop, steps, bound = program.loop, 1, None
    while not _stopped(network):
        loop.steps, began = steps, time.perf_counter()
        while True:
            if bound != device.array_version:
                bound = device.array_version
                program.bind()
            status = program.advance()
            network.t_ = loop.now
            if status in (FINISHED, PAUSED):
                break
            called = time.perf_counter()
            program.operations[status].action()
            now = time.perf_counter()
            program.seconds[status] += now - called
            if _stopped(network) or now - began > _CHUNK_SECONDS:
                loop.steps = 0
        if status == FINISHED:
            return
        steps = (
            steps * 4 if time.perf_counter() - began < _CHUNK_SECONDS / 4 else max(steps // 2, 1)
        )
        yield


def _stopped(network: Network) -> bool:
    return bool(network._stopped or Network._globally_stopped)


def _reporter(report: str | Report | None) -> Report:
    streams = {"text": sys.stdout, "stdout": sys.stdout, "stderr": sys.stderr}
    if report is None:
        return lambda *_: None
    if callable(report):
        return report
    if not isinstance(report, str):
        raise TypeError(f"report must be a function or a string, not {type(report).__name__}")
    if report not in streams:
        raise ValueError(f"report must be a function or one of {list(streams)}, not {report!r}")
    reporter: Report = TextReport(streams[report])
    return reporter


def _profile(objects: Sequence[BrianObject], program: Program) -> list[tuple[str, Quantity]]:
    totals: defaultdict[str, float] = defaultdict(float)
    for operation, seconds in zip(program.operations, program.seconds, strict=True):
        totals[operation.name] += seconds
    return [(each.name, totals[each.name] * second) for each in objects if each.active]
