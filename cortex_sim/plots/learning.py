"""How a classifier learned, and what it confuses."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cortex_sim.plots.style import COLOURS, axes_for, figure_of, plain

_MOST_WRITTEN = 20  # classes


def learning_curve(history: Any, ax: Axes | None = None) -> Figure:
    """Of a fitted model, or of a column's ``history_``.

    For a column it is the share of right answers in up to 40 blocks of trials, and for MT-SNN the
    loss of each epoch.
    """
    axes, model = axes_for(ax), getattr(history, "column_", history)
    if hasattr(model, "loss_curve_"):
        axes.plot(np.arange(len(model.loss_curve_)) + 1, model.loss_curve_, color=COLOURS[0])
        axes.set(xlabel="epoch", ylabel="training loss", xlim=(0, None), ylim=(0, None))
        return figure_of(axes)
    right = np.asarray(getattr(model, "history_", model), dtype=float)
    blocks = np.array_split(right, np.clip(len(right) // 20, 1, 40))
    ends = np.cumsum([len(block) for block in blocks])
    axes.plot(ends, [block.mean() for block in blocks], ".-", color=COLOURS[0])
    axes.set(xlabel="training trial", ylabel="right before the reward")
    axes.set(xlim=(0, None), ylim=(0, 1.02))
    return figure_of(axes)


def confusion_matrix(labels: Any, predictions: Any, ax: Axes | None = None) -> Figure:
    """How many samples of each class got each answer."""
    from sklearn.metrics import ConfusionMatrixDisplay
    from sklearn.utils.multiclass import unique_labels

    axes, classes = axes_for(ax, (5.5, 4.5)), unique_labels(labels, predictions)
    ConfusionMatrixDisplay.from_predictions(
        labels,
        predictions,
        display_labels=[plain(each) for each in classes],
        include_values=len(classes) <= _MOST_WRITTEN,
        xticks_rotation="vertical" if sum(len(str(k)) for k in classes) > 30 else "horizontal",
        cmap="Blues",
        ax=axes,
    ).im_.colorbar.set_label("samples")
    axes.set(xlabel="answer", ylabel="true class")
    axes.tick_params(labelsize="medium" if len(classes) <= _MOST_WRITTEN else "xx-small")
    return figure_of(axes)
