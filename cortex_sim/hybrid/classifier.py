"""The column and a transformer as one scikit-learn classifier."""

from numbers import Integral
from os import PathLike, fspath
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted

from cortex_sim.backends import check_backend
from cortex_sim.column.classifier import ColumnClassifier
from cortex_sim.data.labels import check_count, encode_labels
from cortex_sim.encoders.samples import are_bytes, kind_of
from cortex_sim.hybrid import storage
from cortex_sim.hybrid.joining import Scores, fit_weights
from cortex_sim.hybrid.transformer import DEFAULTS, Transformer, Vectors

HALVES = ("column", "transformer")

_VARIANCE = 3.0  # of the vectors in all, as logistic regression sees them: more lets it fit closer


class HybridClassifier(ClassifierMixin, BaseEstimator):
    """A frozen pretrained transformer beside a cortical column, for sentences, images and videos.

    Each half scores the classes: the column by its activity, and the transformer through a linear
    layer. A shallow layer adds the two up. It learns their weights from scores that the halves gave
    to samples they were not trained on.

    Parameters
    ----------
    transformer
        A model's name on Hugging Face, or its folder. By default all-MiniLM-L6-v2 for sentences,
        and DINOv2-small for images and videos.
    column
        An untrained `ColumnClassifier`, for other settings than its defaults.
    folds
        The parts that are held out in turn. A fit trains that many columns, and then one on all.
    progress
        Whether bars are drawn on standard error.
    random_state
        The seed of the folds and, unless it has its own, of the column.

    Attributes
    ----------
    classes_
        The labels, in the order of the columns of `predict_proba`.
    column_
        The trained column.
    weights_, held_out_accuracy_
        Of the column and of the transformer.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "transformer": [None, str, PathLike],
        "column": [None, ColumnClassifier],
        "folds": [Interval(Integral, 2, None, closed="left")],
        "progress": ["boolean"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        transformer: str | PathLike[str] | None = None,
        column: ColumnClassifier | None = None,
        folds: int = 3,
        progress: bool = True,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.transformer = transformer
        self.column = column
        self.folds = folds
        self.progress = progress
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Train both halves and join them. If this fails or is interrupted, the old model stays."""
        self._validate_params()
        check_backend(self.column.backend if self.column else "cpu")
        classes, labels = encode_labels(y)
        if (kind := kind_of(X)) not in DEFAULTS:
            raise ValueError("the hybrid takes sentences, images or videos, not rows of numbers")
        samples = list(np.asarray(X, object).ravel() if kind == "sentences" else X)
        check_count(len(samples), labels)
        if (sizes := np.bincount(labels)).min() < 2:
            rare = classes.tolist()[sizes.argmin()]
            raise ValueError(f"the hybrid needs two samples of each class, but {rare!r} has one")
        name = fspath(self.transformer or DEFAULTS[kind])
        name = str(Path(name).resolve()) if Path(name).is_dir() else name
        white = 255.0 if kind == "sentences" else _white(samples)
        transformer = Transformer(name, kind, self.progress)
        vectors = transformer.embed(samples, white)

        column = clone(self.column or ColumnClassifier())
        column.set_params(progress=column.progress and self.progress)
        if column.random_state is None:
            column.set_params(random_state=self.random_state)
        scores = np.empty((len(HALVES), len(labels), len(classes)))
        for train, test in self._splits(labels):
            part = clone(column).fit([samples[k] for k in train], labels[train])
            head = _fit_head(vectors[train], labels[train])
            scores[:, test] = part.activity([samples[k] for k in test]), _apply(head, vectors[test])

        self.column_, self.head_ = column.fit(samples, classes[labels]), _fit_head(vectors, labels)
        self.weights_ = fit_weights(scores, labels)
        self.held_out_accuracy_ = np.mean(scores.argmax(axis=2) == labels, axis=1)
        self.classes_, self.kind_, self.white_ = classes, kind, white
        self.transformer_, self.probe_ = name, transformer.probe()
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The softmax of the halves' weighted scores."""
        scores = np.array(list(self.half_scores(X).values()))
        probabilities: NDArray[np.float64] = softmax(np.tensordot(self.weights_, scores, 1), axis=1)
        return probabilities

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable label."""
        winners = self.predict_proba(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[winners]
        return labels

    def half_scores(self, X: Any) -> dict[str, Scores]:
        """``(samples, classes)`` of the "column", in Hz, and of the "transformer", as logits."""
        check_is_fitted(self)
        transformer = Transformer(self.transformer_, self.kind_, self.progress)
        probe = transformer.probe()
        if probe.shape != self.probe_.shape or probe @ self.probe_ < 0.999:
            raise ValueError(f"{self.transformer_!r} is no longer the transformer of this model")
        logits = _apply(self.head_, transformer.embed(X, self.white_))
        return dict(zip(HALVES, (self.column_.activity(X), logits), strict=True))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to exactly `path`. The transformer is only named there."""
        check_is_fitted(self)
        storage.save(self, path)

    def _splits(self, labels: NDArray[np.intp]) -> list[tuple[NDArray[np.intp], ...]]:
        """Each class is dealt out over the folds, so every training part has every class."""
        order = check_random_state(self.random_state).permutation(len(labels))
        order = order[labels[order].argsort(kind="stable")]
        tests = [order[k :: self.folds] for k in range(min(self.folds, len(labels)))]
        return [(np.setdiff1d(order, test), test) for test in tests]


def _white(samples: list[Any]) -> float:
    """The value of a white pixel."""
    brightest = 255 if are_bytes(samples) else max(np.max(each) for each in samples)
    return float(brightest) if brightest > 0 else 1.0


def _fit_head(vectors: Vectors, labels: NDArray[np.intp]) -> Scores:
    """``(classes, dimensions + 1)``: a linear layer, with its bias last."""
    mean, spread = vectors.mean(axis=0), np.sqrt(vectors.var(axis=0).sum() / _VARIANCE) or 1
    linear = LogisticRegression(max_iter=1000).fit((vectors - mean) / spread, labels)
    weights = linear.coef_ / spread
    head = np.column_stack([weights, linear.intercept_ - weights @ mean]).astype(float)
    return head if len(head) > 1 else np.vstack([-head, head]) / 2


def _apply(head: Scores, vectors: Vectors) -> Scores:
    return vectors @ head[:, :-1].T + head[:, -1]
