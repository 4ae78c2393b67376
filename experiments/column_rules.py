"""The reward rules, compared at otherwise default settings."""

from cortex_sim.column.rules import RULES
from experiments import study
from experiments.sets import SENTENCES


def main() -> None:
    chosen = study.options(__doc__, ["Digits", *SENTENCES])
    cases = {(rule, name): (name, {"rule": rule}) for rule in RULES for name in chosen.sets}
    study.write_accuracies(chosen.out / "rules", study.compare(chosen, cases))


if __name__ == "__main__":
    main()
