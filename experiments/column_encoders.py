"""The encoders, compared at otherwise default settings, each on the sets that it applies to."""

from experiments import study
from experiments.sets import MADE_UP, SENTENCES, SERIES

PAPER = ("poisson", "position", "separate", "sets", "gaussian")
ENCODERS = {
    "Digits": ("values", "ttfs", *PAPER),
    **dict.fromkeys(SENTENCES, ("words", *PAPER)),
    **dict.fromkeys(SERIES, ("values", "delta")),
    **dict.fromkeys(MADE_UP, ("differences", "frames")),
}


def main() -> None:
    chosen = study.options(__doc__, list(ENCODERS))
    cases = {
        (name, encoder): (name, {"encoder": encoder})
        for name in chosen.sets
        for encoder in ENCODERS[name]
    }
    study.write_accuracies(chosen.out / "encoders", study.compare(chosen, cases))


if __name__ == "__main__":
    main()
