"""``cortex-sim demo``."""

from pathlib import Path
from typing import Annotated

import typer

import cortex_sim
from cortex_sim.cli.common import HELD_OUT, AsJson, Backend, Seed, accuracy, hold_out, report

_SHOWN = 3


def demo(
    out: Annotated[Path, typer.Option(help="The folder for the pictures.")] = Path("cortex-demo"),
    backend: Backend = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Watch a cortical column learn handwritten digits, and draw its spikes."""
    import matplotlib

    matplotlib.use("agg")
    from sklearn.datasets import load_digits

    from cortex_sim import plots

    out.mkdir(parents=True, exist_ok=True)
    digits = load_digits()
    X, X_test, y, y_test = hold_out(digits.images, digits.target, HELD_OUT, seed)
    model = cortex_sim.ColumnClassifier(backend=backend or "cpu", random_state=seed).fit(X, y)
    score = accuracy(model, X_test, y_test)

    raster, curve = out / "raster.png", out / "learning.png"
    figure = plots.column_raster(model.record(X_test[:_SHOWN]))
    shown = ", ".join(map(str, y_test[:_SHOWN]))
    figure.suptitle(f"The held-out digits {shown}, each shown {model.presentations} times")
    figure.savefig(raster, dpi=120)
    plots.learning_curve(model.history_).savefig(curve, dpi=120)
    text = f"Accuracy on {len(y_test)} held-out digits: {score:.3f}\nPictures: {raster}, {curve}"
    report(as_json, text, accuracy=score, raster=str(raster), learning_curve=str(curve))
