"""The column with STDP, and with the same hidden layer's synapses frozen at their start."""

from typing import Any

from experiments import study
from experiments.sets import SENTENCES, SERIES, VIDEOS

CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "Digits": ("Digits", {}),
    "Digits, 50 hidden": ("Digits", {"hidden": 50}),
    "Digits, TAIF": ("Digits", {"neuron": "taif"}),
    **{name: (name, {}) for name in (*SENTENCES, *SERIES, *VIDEOS)},
}


def main() -> None:
    chosen = study.options(__doc__, ["Digits", *SENTENCES, *SERIES, *VIDEOS])
    cases = {
        (title, column): (name, parameters | {"stdp": column == "STDP"})
        for title, (name, parameters) in CASES.items()
        for column in ("STDP", "Frozen")
    }
    study.write_accuracies(chosen.out / "stdp", study.compare(chosen, cases))


if __name__ == "__main__":
    main()
