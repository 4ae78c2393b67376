"""One call of ``Network.run``: prepare the objects, drive the loop, report."""

import inspect
import sys
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from types import SimpleNamespace
from typing import Any

from brian2 import BrianObject, Equations, Group, Network, Quantity, prefs, second
from brian2.core.magic import MagicNetwork
from brian2.core.network import TextReport

from cortex_sim.engine.program import FINISHED, PAUSED, Program
from cortex_sim.engine.threads import Pace

_LONGEST_CHUNK = 0.1  # seconds, for Python operations that suddenly turn slow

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
    length = checked_length(duration)
    objects = _sorted_objects(network)
    clocks = list(dict.fromkeys(each.clock for each in objects))
    network._clocks = set(clocks)
    start, first, last = network.t, network.t_, network.t_ + length
    for clock in clocks:
        clock.set_interval(start, Quantity(last, dim=second.dim))
    program = device.prepare(network, objects, clocks, namespace, profile)
    if not objects:
        return
    network._stopped = Network._globally_stopped = False
    notify = reporter(report)

    began = reported = time.perf_counter()
    if notify:
        notify(0 * second, 0.0, start, duration)
    program.start(first)
    Network._globally_running = True
    try:
        with closing(Pace(device.threads)) as pace:
            for _ in _chunks(device, network, program, pace):
                now = time.perf_counter()
                if notify and now > reported + report_period:
                    notify((now - began) * second, (network.t_ - first) / length, start, duration)
                    reported = now
                if device._maximum_run_time is not None and now - began > float(
                    device._maximum_run_time
                ):
                    network.stop()
    finally:
        Network._globally_running = False
        network.t_ = program.loop.now  # also after an exception, so that a run can go on from here
    if program.draws_random:
        device.stream.settle()
    elapsed = time.perf_counter() - began
    if not _stopped(network):
        network.t_ = last

    done = (network.t_ - first) / length if _stopped(network) and length else 1.0
    device._last_run_time, device._last_run_completed_fraction = elapsed, done
    device.threads_used = pace.threads
    warn_of_invalid_values(objects)
    if notify:
        notify(elapsed * second, done, start, duration)
    network._profiling_info = _profile(objects, program) if profile else None
    _finish(network, objects)


def checked_length(duration: Quantity) -> float:
    """In seconds."""
    if not float(duration) >= 0:
        raise ValueError(f"Function 'run' expected a non-negative duration but got '{duration}'")
    return float(duration)


def _sorted_objects(network: Network) -> list[BrianObject]:
    """``network.sorted_objects``, spared three look-ups of a preference that cost 40 us each."""
    schedule = network._schedule or prefs["core.network.default_schedule"]
    view = SimpleNamespace(objects=network.objects, schedule=schedule)
    return list(Network.sorted_objects.fget(view))


def _finish(network: Network, objects: Sequence[BrianObject]) -> None:
    """``network.after_run``, without a second sorting or a garbage collection."""
    if type(network).after_run not in (Network.after_run, MagicNetwork.after_run):
        network.after_run()
        return
    for each in objects:
        if each.active:
            each.after_run()
    if isinstance(network, MagicNetwork):
        network.objects.clear()
        # The next run() calls inspect.stack(), which searches every module for each frame that
        # has no file, as in a notebook. That would be most of a short run's time.
        for frame, _ in traceback.walk_stack(inspect.currentframe()):
            home = frame.f_globals.get("__name__", "")
            inspect.modulesbyfile.setdefault(frame.f_code.co_filename, home)


def _chunks(device: Any, network: Network, program: Program, pace: Pace) -> Iterator[None]:
    """Run `program` to its end or until stopped. Between two chunks, Python handles Ctrl-C."""
    loop, bound = program.loop, None
    while not _stopped(network):
        loop.steps, loop.team, loop.shared = pace.steps, pace.team, 0
        began, steps = time.perf_counter(), pace.steps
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
            if _stopped(network) or now - began > _LONGEST_CHUNK:
                steps, loop.steps = steps - loop.steps, 0
        if status == FINISHED:
            return
        pace.record(steps, time.perf_counter() - began, loop.shared > 0)
        yield


def _stopped(network: Network) -> bool:
    return bool(network._stopped or Network._globally_stopped)


def warn_of_invalid_values(objects: Sequence[BrianObject]) -> None:
    """Brian2's check for NaN and overflow, after a quicker one that finds any cause for it."""
    for group in objects:
        equations = vars(group).get("equations")
        if isinstance(group, Group) and isinstance(equations, Equations):
            arrays = (group.variables[name].get_value() for name in equations.diff_eq_names)
            if not all(
                -1e50 <= float(each.min(initial=0)) <= float(each.max(initial=0)) <= 1e50
                for each in arrays
            ):
                group._check_for_invalid_states()


def reporter(report: str | Report | None) -> Report | None:
    """The function that the ``report`` argument of ``run`` stands for."""
    streams = {"text": sys.stdout, "stdout": sys.stdout, "stderr": sys.stderr}
    if report is None or callable(report):
        return report
    if not isinstance(report, str):
        raise TypeError(f"report must be a function or a string, not {type(report).__name__}")
    if report not in streams:
        raise ValueError(f"report must be a function or one of {list(streams)}, not {report!r}")
    text: Report = TextReport(streams[report])
    return text


def _profile(objects: Sequence[BrianObject], program: Program) -> list[tuple[str, Quantity]]:
    totals: defaultdict[str, float] = defaultdict(float)
    for operation, seconds in zip(program.operations, program.seconds, strict=True):
        totals[operation.name] += seconds
    return [(each.name, totals[each.name] * second) for each in objects if each.active]
