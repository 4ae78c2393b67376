"""The paper's Figure 14: masked IF and TAIF networks under Gaussian noise.

The paper does not say whether its training series are noisy too, so both are scored. The series
of these sets have a standard deviation of 1.
"""

import numpy as np
from matplotlib.figure import Figure

from cortex_sim.plots.style import COLOURS
from experiments import study
from experiments.mtsnn import common, jobs

SETS, NEURONS, LEVELS = ("CBF", "Coffee", "GunPoint"), ("if", "taif"), [0.0, 0.5, 1.0, 1.5]
TRAINING = {"noisy": "-", "clean": ":"}


def main() -> None:
    chosen = common.options(__doc__, SETS)
    settings = {
        (neuron, level): common.single(chosen, neuron=neuron)
        | {"level": level, "test_levels": LEVELS}
        for neuron in NEURONS
        for level in LEVELS
    }
    results = common.run(chosen, jobs.noisy_accuracy, common.read(chosen), settings)
    figure, rows = Figure((2 + 3 * len(chosen.sets), 3.2), layout="constrained"), []
    panels = figure.subplots(1, len(chosen.sets), sharey=True, squeeze=False)[0]
    for axes, name in zip(panels, chosen.sets, strict=True):
        for training, dashes in TRAINING.items():
            for neuron, colour in zip(NEURONS, COLOURS, strict=False):
                scores = np.array(
                    [
                        [each[k] for each in results[name, (neuron, level * (training == "noisy"))]]
                        for k, level in enumerate(LEVELS)
                    ]
                )
                label = f"{neuron.upper()}, trained {training}"
                axes.plot(LEVELS, scores.mean(axis=1), f"o{dashes}", color=colour, label=label)
                axes.fill_between(
                    LEVELS, scores.min(1), scores.max(1), color=colour, alpha=0.12, lw=0
                )
                rows.append([f"{name}: {label}", *map(common.spread, scores)])
        axes.set(title=name, xlabel="noise (standard deviation)", xticks=LEVELS)
    study.write_table(chosen.out / "noise", ["Test accuracy at noise", *map(str, LEVELS)], rows)
    panels[0].set_ylabel("test accuracy, and range of the seeds")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    figure.savefig(chosen.out / "noise.png", dpi=90)


if __name__ == "__main__":
    main()
