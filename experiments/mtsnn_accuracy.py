"""MT-SNN's test error on the 12 development sets of the UCR archive.

    python -m experiments.mtsnn_accuracy UCR_FOLDER [--recipe paper] [--seeds 0 1 2]

UCR_FOLDER holds NAME/NAME_TRAIN.* and NAME/NAME_TEST.*. Each model is that of the last epoch, and
is scored once on every test case. MPCE is the mean over the sets of error / classes.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from cortex_sim import MTSNNClassifier
from experiments.sets import read_split

DEVELOPMENT_SETS = (
    "Beef",
    "CBF",
    "Coffee",
    "DiatomSizeReduction",
    "ECGFiveDays",
    "FaceFour",
    "GunPoint",
    "ItalyPowerDemand",
    "Lightning7",
    "MoteStrain",
    "SonyAIBORobotSurface1",
    "TwoLeadECG",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--recipe", default="default")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    options = parser.parse_args()
    per_class = []
    print("| Set | Mean error | Lowest | Highest | Fit, s |")
    for name in DEVELOPMENT_SETS:
        train, test = (read_split(options.folder, name, split) for split in ("TRAIN", "TEST"))
        errors, seconds = [], []
        for seed in options.seeds:
            model = MTSNNClassifier(recipe=options.recipe, random_state=seed, progress=False)
            started = time.perf_counter()
            model.fit(*train)
            seconds.append(time.perf_counter() - started)
            errors.append(1 - model.score(*test))
        per_class.append(np.array(errors) / len(model.classes_))
        cells = " | ".join(f"{each(errors):.3f}" for each in (np.mean, np.min, np.max))
        print(f"| {name} | {cells} | {np.mean(seconds):.1f} |", flush=True)
    by_seed = np.mean(per_class, axis=0)
    print(f"MPCE {by_seed.mean():.4f}; by seed {by_seed.round(4).tolist()}")


if __name__ == "__main__":
    main()
