"""One presentation of a sentence, a digit, a clip or a series, through every encoder."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

from cortex_sim import read_dataset
from cortex_sim.encoders import ENCODERS
from experiments import clips, study
from experiments.column_bias import REVIEWS
from experiments.column_encoders import PAPER

COLUMNS = 4


def main() -> None:
    chosen = study.options(__doc__)
    waves = np.sin(np.linspace(0, 9, 100) + np.arange(10)[:, None])
    inputs: dict[str, tuple[Any, tuple[str, ...]]] = {
        "a sentence": (read_dataset(REVIEWS)[0], ("words", *PAPER)),
        "a digit": (load_digits().images, ("values", "ttfs", *PAPER)),
        "a moving square": (clips.sweeps(20, 0)[0], ("differences", "frames")),
        "a sine wave": (waves, ("delta",)),
    }
    panels = [(what, X, name) for what, (X, names) in inputs.items() for name in names]
    figure, rows = Figure((12, 9), layout="constrained"), []
    grid = figure.subplots(-(-len(panels) // COLUMNS), COLUMNS)
    for axes, (what, X, name) in zip(grid.flat, panels, strict=True):
        encoder, rng = ENCODERS[name]().fit(X), np.random.default_rng(chosen.seeds[0])
        _, steps, neurons = encoder.spikes(encoder.transform(X[:1]), 0, 1, rng)
        axes.plot(steps, neurons, ".", color="0.15", markersize=2 if len(steps) > 600 else 4, mew=0)
        axes.set(xlim=(-1, encoder.steps), ylim=np.array([-0.03, 1.03]) * (encoder.n_inputs_ - 1))
        axes.set_title(f'"{name}": {what}', fontsize="medium")
        rows.append([name, what, encoder.n_inputs_, encoder.steps, len(steps)])
    figure.supxlabel("time (ms)")
    figure.supylabel("input neuron")
    study.write_table(chosen.out / "gallery", ["Encoder", "Of", "Neurons", "Steps", "Spikes"], rows)
    figure.savefig(chosen.out / "gallery.png", dpi=90)


if __name__ == "__main__":
    main()
