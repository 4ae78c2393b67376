"""Made-up inputs of any size, written to the current folder. Nothing was tuned on them."""

from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image

SCRIPT = """
from brian2 import *

seed(1)
cells = NeuronGroup(
    {size},
    '''dv/dt = (v**2 + drive + s) / (10*ms) : 1
    ds/dt = -s / (5*ms) : 1
    drive : 1 (constant)''',
    threshold="v > 10", reset="v = -10", method="rk2",
)
cells.drive = "0.3 + 0.5 * randn()"
synapses = Synapses(cells, cells, "w : 1", on_pre="s += w")
synapses.connect(p=100 / {size})
synapses.w, synapses.delay = "0.05 * randn()", "rand() * 5*ms"
spikes, voltage = SpikeMonitor(cells), StateMonitor(cells, "v", record=range(10))
run(1 * second)
"""


def series(count: int, length: int) -> NDArray[np.float64]:
    """Random walks that ripple at one of three periods, each after its label."""
    rng, labels = np.random.default_rng(count), np.arange(count)[:, None] % 3
    ripple = 3 * np.sin(np.arange(length) / (1 + labels) + rng.uniform(0, 7, (count, 1)))
    return np.hstack([labels, (rng.normal(size=(count, length)).cumsum(1) + ripple).round(5)])


def write_series(count: int, length: int = 200) -> str:
    np.savetxt("series.csv", series(count, length), "%.8g", ",")
    return "series.csv"


def write_sentences(count: int) -> str:
    """Twelve words by Zipf's law, some of which depend on the class."""
    rng = np.random.default_rng(count)
    words = ["".join(each) for each in rng.choice([*"abcdefghijklmnoprstu"], (50_000, 6))]
    ranks = rng.zipf(1.3, (count, 12)) % (len(words) - 1)
    ranks[1::2, :3] += 1 - ranks[1::2, :3] % 2
    lines = (f"{' '.join(words[k] for k in row)},{n % 2}\n" for n, row in enumerate(ranks))
    Path("sentences.csv").write_text("text,label\n" + "".join(lines))
    return "sentences.csv"


def write_images(count: int) -> str:
    """Stripes at one of four angles, 120 by 160 pixels."""
    rng, (y, x) = np.random.default_rng(count), np.mgrid[:120, :160]
    for number in range(count):
        angle = number % 4 * np.pi / 4
        stripes = np.sin((x * np.cos(angle) + y * np.sin(angle)) / 20 + rng.random())
        pixels = 128 + 80 * stripes[..., None] * rng.uniform(0.5, 1, 3)
        Image.fromarray(pixels.astype(np.uint8)).save(_place("images", number, 4, ".jpg"))
    return "images"


def write_clips(count: int) -> str:
    """Two seconds of a texture that drifts one of two ways, 240 by 320 pixels."""
    rng = np.random.default_rng(count)
    for number in range(count):
        texture = np.kron(rng.integers(0, 255, (6, 8)), np.ones((40, 40))).astype(np.uint8)
        with av.open(_place("clips", number, 2, ".mp4"), "w") as file:
            stream = file.add_stream("mpeg4", 25, width=320, height=240)
            for time in range(50):
                pixels = np.roll(texture, 3 * time, number % 2)
                file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "gray")))
            file.mux(stream.encode())
    return "clips"


def _place(folder: str, number: int, classes: int, suffix: str) -> Path:
    (path := Path(folder, f"class {number % classes}")).mkdir(parents=True, exist_ok=True)
    return path / f"{number}{suffix}"
