"""Synaptic operations in a prediction: with masking, without, and for the same layers with ReLU.

A spike that reaches a synapse is one addition, counted on the simulator. With ReLU, every weight
takes one multiply-add at each position. The encoder's multiply-adds are the same for all.
"""

import numpy as np

from experiments import study
from experiments.mtsnn import common, jobs

SETS, CASES = ("ItalyPowerDemand", "GunPoint", "Lightning7"), 50
SCHEDULES = ((5, 5, 5), (5, 3, 1), (3, 3, 3), (3, 2, 1))


def main() -> None:
    chosen = common.options(__doc__, SETS)
    settings = {k: common.single(chosen, timesteps=k) | {"cases": CASES} for k in SCHEDULES}
    rows = []
    for (name, steps), seeds in common.run(
        chosen, jobs.operations, common.read(chosen), settings
    ).items():
        additions, relu = np.array([each["additions"] for each in seeds]), seeds[0]["relu"]
        rows.append(
            [
                f"{name}, {'-'.join(map(str, steps))}",
                common.spread([each["accuracy"] for each in seeds]),
                common.spread(additions / 1e6, 2),
                f"{relu / 1e6:.2f}",
                f"{additions.mean() / relu:.2f}",
                f"{seeds[0]['encoder'] / 1e6:.2f}",
            ]
        )
    header = ["Millions", "Accuracy", "Additions", "With ReLU", "Ratio", "Encoder"]
    study.write_table(chosen.out / "operations", header, rows)


if __name__ == "__main__":
    main()
