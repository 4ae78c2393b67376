"""How a classifier's answers improved during training."""

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.figure import Figure
from numpy.typing import ArrayLike


def learning_curve(history: ArrayLike) -> Figure:
    """Plot the share of right answers in ``model.history_``, in up to 40 blocks of trials."""
    right = np.asarray(history, dtype=float)
    blocks = np.array_split(right, np.clip(len(right) // 20, 1, 40))
    figure, axes = plt.subplots(figsize=(6, 3.5), layout="constrained")
    axes.plot(np.cumsum([len(block) for block in blocks]), [block.mean() for block in blocks], ".-")
    axes.set(
        xlabel="training trial", ylabel="right before the reward", xlim=(0, None), ylim=(0, 1.02)
    )
    axes.spines[["top", "right"]].set_visible(False)
    return figure
