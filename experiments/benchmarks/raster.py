"""Times a raster of ten million spikes, from the arrays to a PNG file."""

import io
import time

import matplotlib
import numpy as np
from brian2 import second

from cortex_sim import analysis, plots

SPIKES, NEURONS = 10_000_000, 80_000


def main() -> None:
    matplotlib.use("agg")
    rng = np.random.default_rng(0)
    i, t = rng.integers(NEURONS, size=SPIKES), np.sort(rng.uniform(0, 30, SPIKES)) * second
    for count in (1, 8):
        parts = {
            str(k): slice(k * NEURONS // count, (k + 1) * NEURONS // count) for k in range(count)
        }
        started = time.perf_counter()
        spikes = analysis.Spikes(i, t, NEURONS, 0 * second, 30 * second)
        plots.raster(spikes, parts).savefig(io.BytesIO(), format="png")
        print(f"{count} populations: {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    main()
