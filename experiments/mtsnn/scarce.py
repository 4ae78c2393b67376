"""The paper's Tables 7 and 8: the sets with two classes, trained on a tenth of each class.

Each seed draws its own tenth. The nearest neighbour, by Euclidean distance, gets the same cases.
"""

import sys

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from experiments import study
from experiments.mtsnn import common, jobs
from experiments.sets import Split

SHARE = 0.1


def nearest_neighbour(split: Split, seed: int) -> float:
    X, X_test, y, y_test = split
    rows = jobs.subset(y, SHARE, seed)
    return float(KNeighborsClassifier(1).fit(X[rows], y[rows]).score(X_test, y_test))


def main() -> None:
    chosen = common.options(__doc__)
    sets = {
        name: each for name, each in common.read(chosen).items() if len(np.unique(each[2])) == 2
    }
    if not sets:
        sys.exit("error: none of these sets has two classes")
    settings = {share: common.single(chosen) | {"share": share} for share in (SHARE, 1.0)}
    results, rows = common.run(chosen, jobs.scarce_accuracy, sets, settings), []
    for name, split in sets.items():
        ours = (common.spread([each["accuracy"] for each in results[name, k]]) for k in settings)
        nearest = common.spread([nearest_neighbour(split, seed) for seed in chosen.seeds])
        commonest = np.unique(split[3], return_counts=True)[1].max() / len(split[3])
        rows.append([name, results[name, SHARE][0]["cases"], *ours, nearest, f"{commonest:.3f}"])
    header = ["Test accuracy", "Cases", "On 10%", "On all", "Nearest, on 10%", "Commonest class"]
    study.write_table(chosen.out / "scarce", header, rows)


if __name__ == "__main__":
    main()
