"""Comparisons of classifiers over many data sets. `errors` is ``(data sets, classifiers)``."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Comparison(NamedTuple):
    """Each array has a value for each classifier."""

    wins: NDArray[np.int64]
    """The sets on which none did better."""
    arithmetic_rank: NDArray[np.float64]
    geometric_rank: NDArray[np.float64]
    mpce: NDArray[np.float64]
    critical_difference: float
    """Mean ranks further apart than this differ at the 5% level, by Nemenyi's test."""


def mpce(errors: ArrayLike, classes: ArrayLike) -> NDArray[np.float64]:
    """The mean per-class error: over the sets, the mean of the error over the number of classes.

    Examples
    --------
    >>> float(mpce([0.2, 0.5], classes=[2, 10]).round(3))
    0.075
    """
    errors, classes = np.asarray(errors, float), np.asarray(classes, float)
    if not errors.size or classes.shape != errors.shape[:1]:
        raise ValueError("errors needs a row, and classes a number, for each data set")
    if not np.all((errors >= 0) & (errors <= 1)):
        raise ValueError("errors must be shares from 0 to 1, with none missing")
    return np.asarray((errors.T / classes).mean(axis=-1))


def compare(
    errors: ArrayLike, classes: ArrayLike, ties: Literal["average", "min"] = "average"
) -> Comparison:
    """Classifiers that tie share the mean of their ranks, as Nemenyi's test needs, or the least."""
    from scipy import stats  # slow to import, and every worker of a grid comes here

    per_class, errors = mpce(errors, classes), np.asarray(errors, float)
    if errors.ndim != 2 or errors.shape[1] < 2:
        raise ValueError("errors needs a column for each of two or more classifiers")
    ranks, (sets, count) = stats.rankdata(errors, ties, axis=1), errors.shape
    spread = np.sqrt(count * (count + 1) / (12 * sets))
    return Comparison(
        np.sum(errors == errors.min(axis=1, keepdims=True), axis=0),
        ranks.mean(axis=0),
        stats.gmean(ranks),
        per_class,
        float(stats.studentized_range.ppf(0.95, count, np.inf) * spread),
    )
