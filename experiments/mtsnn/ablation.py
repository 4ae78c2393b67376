"""The paper's Table 3 and Figure 7: plain networks of IF neurons, masking, and TAIF neurons.

MoteStrain, which also has two classes of sensor readings, stands in for the paper's FordB.
"""

import numpy as np
from matplotlib.figure import Figure

from cortex_sim.plots.style import line
from experiments import study
from experiments.mtsnn import common, jobs

SETS = ("DiatomSizeReduction", "MoteStrain", "Adiac")
MODELS = {
    **{f"Plain, T = {steps}": ("if", (steps,) * 3) for steps in (1, 3, 5, 20)},
    **{
        f"Masked {neuron.upper()}, {'-'.join(map(str, steps))}": (neuron, steps)
        for neuron in ("if", "taif")
        for steps in ((3, 2, 1), (5, 3, 1))
    },
}
POINTS = 10


def main() -> None:
    chosen = common.options(__doc__, SETS)
    points = 2 if chosen.quick else POINTS
    settings = {
        title: common.single(chosen, neuron=neuron, timesteps=steps) | {"points": points}
        for title, (neuron, steps) in MODELS.items()
    }
    results = common.run(chosen, jobs.learning_curve, common.read(chosen), settings)
    curves = {key: np.array([each["accuracy"] for each in seeds]) for key, seeds in results.items()}
    rows = ([k, *(common.spread(curves[name, k][:, -1]) for name in chosen.sets)] for k in MODELS)
    study.write_table(chosen.out / "ablation", ["Test accuracy", *chosen.sets], rows)

    figure = Figure((2 + 3.2 * len(chosen.sets), 3.4), layout="constrained")
    panels = figure.subplots(1, len(chosen.sets), squeeze=False)[0]
    for axes, name in zip(panels, chosen.sets, strict=True):
        for number, title in enumerate(MODELS):
            epochs, look = results[name, title][0]["epochs"], line(number % 4)
            look["linestyle"] = "--" if title.startswith("Plain") else "-"
            axes.plot(epochs, curves[name, title].mean(axis=0), label=title, **look)
        axes.set(title=name, xlabel="epoch")
    panels[0].set_ylabel("test accuracy, mean of the seeds")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    figure.savefig(chosen.out / "ablation.png", dpi=90)


if __name__ == "__main__":
    main()
