"""What users do, step by step. Only the steps are timed, not the making of their inputs."""

import runpy
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import brian2
import numpy as np
import openpyxl
from brian2 import ms, pA, second, um

import cortex_sim
from cortex_sim import analysis, models, plots, protocols, read_dataset
from cortex_sim.backends import use_backend
from cortex_sim.evaluation import grid, run_jobs
from cortex_sim.loading import CLASSIFIERS
from experiments.benchmarks.features import inputs


class Step(NamedTuple):
    title: str
    call: Callable[[], object] | None
    command: str = ""


Scenario = Callable[[int], Iterator[Step]]


def script(size: int) -> Iterator[Step]:
    def run() -> None:
        with use_backend("cpu"):
            brian2.start_scope()
            runpy.run_path("model.py")

    Path("model.py").write_text(inputs.SCRIPT.format(size=size))
    yield Step(f"A Brian2 script, {size:,} neurons for 1 s", run, "run model.py")


def microcircuit(millions: int) -> Iterator[Step]:
    def run() -> None:
        with use_backend("cpu", 0):
            models.Microcircuit(scale).network.run(1.5 * second, namespace={})

    scale = (millions / 299) ** 0.5
    yield Step(
        f"The microcircuit, {millions} million synapses", run, f"microcircuit --scale {scale}"
    )


def files(count: int) -> Iterator[Step]:
    def read(name: str) -> Callable[[], object]:
        return partial(read_dataset, name)

    text = Path(inputs.write_series(count)).read_text()
    yield Step(f"Read {count:,} series of 200 from CSV", read("series.csv"))
    Path("commas.csv").write_text(text.replace(",", ";").replace(".", ","))
    yield Step("The same with decimal commas", read("commas.csv"))
    rows = [line.partition(",") for line in text.split()]
    lines = (f"{values}:{label}\n" for label, _, values in rows)
    Path("series.ts").write_text("@classLabel true\n@data\n" + "".join(lines))
    yield Step("The same from `.ts`", read("series.ts"))
    header = "".join(f"@attribute t{k} numeric\n" for k in range(200))
    Path("series.arff").write_text(f"@attribute class {{0,1,2}}\n{header}@data\n{text}")
    yield Step("The same from ARFF", read("series.arff"))
    sheet = (book := openpyxl.Workbook(write_only=True)).create_sheet()
    for row in inputs.series(count // 10 + 4, 200).tolist():
        sheet.append(row)
    book.save("series.xlsx")
    yield Step("A tenth of them from `.xlsx`", read("series.xlsx"))
    yield Step(f"Read {10 * count:,} sentences", read(inputs.write_sentences(10 * count)))


def classifier(kind: str, write: Callable[[int], str], count: int) -> Iterator[Step]:
    def train() -> None:
        model = getattr(cortex_sim, CLASSIFIERS[kind])(random_state=0, progress=False)
        model.fit(*read_dataset(data, stills=False)).save("model")

    def predict() -> None:
        cortex_sim.load("model").predict(read_dataset(data, stills=False)[0])

    data = write(count)
    name = "MT-SNN" if kind == "mtsnn" else f"the {kind}"
    command = f"train {data} --model {kind} --holdout 0 --out model"
    yield Step(f"Train {name} on {count:,} {Path(data).stem}", train, command)
    write(count + 1)  # other samples, which no cache has seen
    yield Step("Predict as many", predict, f"predict model {data}")
    if kind == "mtsnn":
        X, network = read_dataset(data)[0][: count // 5], cortex_sim.load("model").to_network()
        yield Step("A fifth of them on the simulator", partial(network.run, X))


def recording(neurons: int) -> Iterator[Step]:
    def statistics() -> None:
        for each in (analysis.rates, analysis.cv, analysis.intervals, analysis.synchrony):
            each(spikes)
        analysis.spectrum(spikes), analysis.psth(spikes, [2, 5] * second, 50 * ms, 200 * ms)
        analysis.correlations(spikes.neurons(slice(min(neurons, 200))))

    def draw() -> None:
        plots.raster(analysis.Recording.load("run")).savefig("raster.png")

    rng = np.random.default_rng(0)
    times = np.sort(rng.uniform(0, 10, 100 * neurons)) * second
    spikes = analysis.Spikes(
        rng.integers(neurons, size=len(times)), times, neurons, 0 * ms, 10 * second
    )
    yield Step(f"Statistics of {len(times):,} spikes", statistics)
    yield Step("Save them", partial(analysis.Recording.of(spikes).save, "run"))
    yield Step("Open and draw them", draw, "plot run")
    some = spikes.neurons(slice(neurons // 10))
    yield Step("A tenth of them to Neo", partial(analysis.to_neo, some))
    yield Step("The same to NWB", partial(analysis.to_nwb, some, "run.nwb"))


def wiring(neurons: int) -> Iterator[Step]:
    with use_backend("cpu", 0):
        cells = models.LIF().group(neurons)
        near, copy, other = (models.excitatory(cells, cells, 1 * pA) for _ in range(3))
        places = np.random.default_rng(0).uniform(0, 25 * neurons**0.5, (neurons, 2)) * um
        connect = partial(models.connect_by_distance, near, places, width=50 * um)
        yield Step(f"Connect {neurons:,} neurons by distance", connect)
        near.w = 1
        yield Step(
            "To SciPy and back", lambda: models.connect_matrix(copy, analysis.to_matrix(near))
        )
        yield Step(
            "To networkx and back", lambda: models.connect_graph(other, analysis.to_graph(near))
        )


def protocol(count: int) -> Iterator[Step]:
    currents, cell = np.linspace(0, 900, count) * pA, models.HodgkinHuxley.of("regular spiking")
    yield Step(f"An f-I curve of {count} currents", partial(protocols.fi_curve, cell, currents))


def _mean(data: Any, seed: int) -> float:
    return float(np.mean(data) + seed)


def jobs(count: int) -> Iterator[Step]:
    sweep = grid(_mean, {"data": np.arange(100_000.0)}, {"usual": {}}, range(count))
    run = partial(run_jobs, sweep, "jobs", progress=False)
    yield Step(f"A grid of {count} trivial jobs", run)
    yield Step("Its rerun", run)


SCENARIOS: dict[str, tuple[Scenario, int]] = {
    "script": (script, 5000),
    "microcircuit": (microcircuit, 3),
    "files": (files, 5000),
    "recording": (recording, 10_000),
    "wiring": (wiring, 5000),
    "protocol": (protocol, 100),
    "jobs": (jobs, 200),
    "sentences": (partial(classifier, "column", inputs.write_sentences), 1000),
    "images": (partial(classifier, "column", inputs.write_images), 200),
    "clips": (partial(classifier, "column", inputs.write_clips), 40),
    "series": (partial(classifier, "column", inputs.write_series), 100),
    "mtsnn": (partial(classifier, "mtsnn", inputs.write_series), 50),
    "hybrid": (partial(classifier, "hybrid", inputs.write_sentences), 200),
}
"""Each with its usual size."""
