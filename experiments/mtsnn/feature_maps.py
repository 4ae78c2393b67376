"""The paper's Figures 10 to 13: the spikes of trained LIF, IF and TAIF encoders, by timestep."""

import numpy as np
from matplotlib.figure import Figure

from cortex_sim.plots.style import COLOURS
from experiments import study
from experiments.mtsnn import common, jobs

NEURONS, CHANNELS = ("lif", "if", "taif"), 5


def main() -> None:
    chosen = common.options(__doc__, ["Lightning2"])
    settings = {neuron: common.single(chosen, neuron=neuron) for neuron in NEURONS}
    sets = common.read(chosen)
    results, rows = common.run(chosen, jobs.encoder_spikes, sets, settings), []
    for (name, neuron), seeds in results.items():
        shares = np.transpose([each["shares"] for each in seeds])
        accuracy = common.spread([each["accuracy"] for each in seeds])
        rows.append([f"{name}: {neuron.upper()}", *map(common.spread, shares), accuracy])
    steps = [f"t = {k + 1}" for k in range(len(shares))]
    study.write_table(chosen.out / "feature_maps", ["Share firing", *steps, "Accuracy"], rows)

    name, figure = chosen.sets[0], Figure((11, 6.5), layout="constrained")
    panels = figure.subplots(1 + len(steps), len(NEURONS), sharex=True, sharey="row")
    for (top, *below), neuron, colour in zip(panels.T, NEURONS, COLOURS, strict=False):
        top.plot(sets[name][1][0], color="0.2", linewidth=0.8)
        top.set_title(neuron.upper())
        for axes, fired in zip(below, results[name, neuron][0]["first"], strict=True):
            places = [np.flatnonzero(each) for each in fired.T[:CHANNELS]]
            axes.eventplot(places, colors=colour, linelengths=0.8, linewidths=0.5)
    for axes, label in zip(
        panels[:, 0], ["series", *(f"{k}\nchannel" for k in steps)], strict=True
    ):
        axes.set_ylabel(label)
    figure.supxlabel(f"position along the first test series of {name}", fontsize="medium")
    figure.savefig(chosen.out / "feature_maps.png", dpi=90)


if __name__ == "__main__":
    main()
