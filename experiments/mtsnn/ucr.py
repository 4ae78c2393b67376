"""The paper's Tables 4 and 5 and Figures 8 and 9, for any folder of UCR sets.

paper_errors.csv holds the error rates of those two tables. A set that is not in them is scored,
but left out of the comparisons.
"""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from cortex_sim import plots
from cortex_sim.evaluation import compare, mpce
from experiments import study
from experiments.mtsnn import common, jobs

DEVELOPMENT = (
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
"""The sets on whose test errors the default recipe was chosen."""
PAPER = Path(__file__).with_name("paper_errors.csv")
TABLES = {
    "traditional": ("DTW", "COTE", "BOSSVS", "PROP", "BOSS", "SE1", "TSBF", "MT-SNN"),
    "deep": ("MCNN", "MLP", "FCN", "ResNet", "MT-SNN"),
}

Errors = Mapping[str, Mapping[str, float]]
"""By set, then classifier."""


def read_errors(path: Path) -> Errors:
    """A table with a row for each "dataset"."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = {row.pop("dataset"): row for row in csv.DictReader(file)}
    return {name: {key: float(each) for key, each in row.items()} for name, row in rows.items()}


def write_errors(
    path: Path, ours: Mapping[str, Sequence[float]], classes: Mapping[str, int], others: Errors
) -> None:
    """Each set's error beside `others`, with the MPCE of each part."""
    known = [name for name in ours if name in others]
    parts = {
        "development": [name for name in known if name in DEVELOPMENT],
        "evaluation": [name for name in known if name not in DEVELOPMENT],
    }
    columns, rows = list(next(iter(others.values()))), []

    def summary(title: str, names: list[str]) -> list[str]:
        sizes = [classes[name] for name in names]
        theirs = mpce([list(others[name].values()) for name in names], sizes)
        mine = common.spread(mpce([ours[name] for name in names], sizes), 4)
        return [f"**MPCE, {len(names)} {title}**", mine, *(f"{each:.4f}" for each in theirs)]

    for title, names in parts.items():
        for name in names:
            theirs = (f"{each:.3f}" for each in others[name].values())
            rows.append([name, common.spread(ours[name]), *theirs])
        rows += [summary(f"{title} sets", names)] if names else []
    rows += [summary("sets", known)] if known else []
    rows += [[k, common.spread(ours[k]), *[""] * len(columns)] for k in ours if k not in others]
    study.write_table(path, ["Set", "Ours", *columns], rows)


def write_ranks(
    path: Path, ours: Mapping[str, Sequence[float]], classes: Mapping[str, int], others: Errors
) -> None:
    """Wins, ranks and MPCE, and the critical-difference diagram. Errors count to three decimals."""
    if not (names := [name for name in ours if name in others]):
        return
    errors = np.round([[np.mean(ours[k]), *others[k].values()] for k in names], 3)
    titles, found = ["Ours", *others[names[0]]], compare(errors, [classes[k] for k in names])
    rows = (
        [title, wins, f"{mean:.2f}", f"{geometric:.2f}", f"{per_class:.4f}"]
        for title, wins, mean, geometric, per_class in zip(titles, *found[:4], strict=True)
    )
    header = [f"On {len(names)} sets", "Wins", "Arithmetic rank", "Geometric rank", "MPCE"]
    study.write_table(path, header, rows)
    ranks = dict(zip(titles, found.arithmetic_rank, strict=True))
    plots.critical_difference(ranks, found.critical_difference).savefig(f"{path}.png", dpi=100)


def main() -> None:
    parser = study.parser(__doc__)
    parser.add_argument(
        "--published", type=Path, help="by default ucr_published_errors.csv, if it is beside DATA"
    )
    chosen = common.options(__doc__, own=parser)
    paper, usual = read_errors(PAPER), chosen.data.resolve().with_name("ucr_published_errors.csv")
    rivals: dict[str, Errors] = {
        title: {
            name: {key.replace("MT-SNN", "Paper"): row[key] for key in keys}
            for name, row in paper.items()
        }
        for title, keys in TABLES.items()
    }
    if chosen.published or usual.is_file():
        rivals["recent"] = {
            name: {k: each for k, each in row.items() if k[:2] != "n_" and "_paper" not in k}
            for name, row in read_errors(chosen.published or usual).items()
        }

    settings = {"": jobs.settings(chosen.quick, chosen.recipe)}
    results = common.run(chosen, jobs.score, common.read(chosen), settings)
    ours = {name: [each["error"] for each in seeds] for (name, _), seeds in results.items()}
    classes = {name: seeds[0]["classes"] for (name, _), seeds in results.items()}
    recent = rivals.get("recent", {})
    shown = [
        k
        for k in ("HC2", "MR-Hydra", "InceptionTime")
        if all(k in recent.get(n, ()) for n in paper)
    ]
    beside = {
        name: {
            "Paper": row["MT-SNN"],
            "ResNet": row["ResNet"],
            **{k: recent[name][k] for k in shown},
        }
        for name, row in paper.items()
    }
    write_errors(chosen.out / "ucr", ours, classes, beside)
    for title, others in rivals.items():
        write_ranks(chosen.out / f"ucr_{title}", ours, classes, others)


if __name__ == "__main__":
    main()
