"""MT-SNN as a scikit-learn classifier."""

from numbers import Integral
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from cortex_sim.compiler import require_compiler
from cortex_sim.data.labels import check_count, encode_labels
from cortex_sim.data.series_arrays import Series, check_series
from cortex_sim.mtsnn import storage
from cortex_sim.mtsnn.architecture import Architecture, check_timesteps
from cortex_sim.mtsnn.checkpoint import Checkpoint
from cortex_sim.mtsnn.fitting import fit_networks
from cortex_sim.mtsnn.hardware import choose_device
from cortex_sim.mtsnn.inputs import Preparation
from cortex_sim.mtsnn.neuron import NEURONS
from cortex_sim.mtsnn.prediction import Predictor
from cortex_sim.mtsnn.recipes import RECIPES, Recipe
from cortex_sim.mtsnn.training import Lesson

if TYPE_CHECKING:
    from cortex_sim.mtsnn.simulation import SpikingNetwork


class MTSNNClassifier(ClassifierMixin, BaseEstimator):
    """A spiking residual network for time series, with masked timesteps and TAIF neurons.

    It takes ``(n, length)``, ``(n, channels, length)``, or a list of series of any lengths. They
    need no scaling. NaN marks a missing value or, at the end of a series, padding.

    Parameters
    ----------
    timesteps
        Of each of the three blocks. A block keeps the steps of its input with most spikes.
    neuron
        "taif", or for comparison "if" or "lif".
    epochs
        Passes over the training set. By default the recipe's, which follow its size.
    recipe
        "default", "paper", or a `Recipe`.
    device
        "cpu", "cuda", or "auto" for a CUDA card if there is one.
    checkpoint
        A folder. An interrupted fit leaves its state there, and the same fit resumes from it.
    progress
        Whether `fit` draws a progress bar on standard error.
    random_state
        The seed of the first weights, the order of the series and dropout.

    Attributes
    ----------
    classes_
        The labels, in the order of the columns of `predict_proba`.
    loss_curve_
        The mean training loss of each epoch.
    preparation_, networks_
        How series are scaled, and the trained networks.

    Examples
    --------
    >>> time = np.arange(40)
    >>> waves = [np.sin(time / period + phase) for period in (1, 3) for phase in range(6)]
    >>> model = MTSNNClassifier(epochs=20, random_state=0, progress=False)
    >>> model.fit(waves, ["fast"] * 6 + ["slow"] * 6).predict([np.cos(time / 3)]).tolist()
    ['slow']
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "timesteps": ["array-like"],
        "neuron": [StrOptions(set(NEURONS))],
        "epochs": [None, Interval(Integral, 1, None, closed="left")],
        "recipe": [StrOptions(set(RECIPES)), Recipe],
        "device": [StrOptions({"auto", "cpu", "cuda"})],
        "checkpoint": [None, str, PathLike],
        "progress": ["boolean"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        timesteps: tuple[int, ...] = (5, 3, 1),
        neuron: str = "taif",
        epochs: int | None = None,
        recipe: str | Recipe = "default",
        device: str = "auto",
        checkpoint: str | PathLike[str] | None = None,
        progress: bool = True,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.timesteps = timesteps
        self.neuron = neuron
        self.epochs = epochs
        self.recipe = recipe
        self.device = device
        self.checkpoint = checkpoint
        self.progress = progress
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Train new networks. If this fails or is interrupted, the old ones stay."""
        classes, preparation, lesson = self.plan(X, y)
        if (device := choose_device(self.device)).type == "cpu":
            require_compiler()
        seed = int(check_random_state(self.random_state).randint(2**31))
        checkpoint = None
        if self.checkpoint is not None:
            fixed = isinstance(self.random_state, Integral)
            checkpoint = Checkpoint(self.checkpoint, lesson, seed if fixed else None)
        self.networks_, self.loss_curve_ = fit_networks(
            lesson, seed, device, checkpoint, self.progress
        )
        self.classes_, self.preparation_ = classes, preparation
        return self

    def plan(self, X: Any, y: Any) -> tuple[NDArray[Any], Preparation, Lesson]:
        """All that `fit` prepares before it trains: the classes, the scaling and the task."""
        self._validate_params()
        check_timesteps(timesteps := tuple(self.timesteps))
        recipe = RECIPES[self.recipe] if isinstance(self.recipe, str) else self.recipe
        series = check_series(X)
        classes, labels = encode_labels(y)
        check_count(len(series), labels)
        deviations = any(recipe.member(k).deviations for k in range(recipe.networks))
        preparation = Preparation.fit(series, labels, recipe.differences, deviations)
        lesson = Lesson(
            torch.cat([torch.from_numpy(each).float() for each in preparation.batches(series)]),
            torch.from_numpy(labels),
            Architecture.of(recipe, preparation.shape, len(classes), timesteps, self.neuron),
            recipe,
            int(self.epochs or recipe.epochs(len(labels))),
        )
        return classes, preparation, lesson

    @property
    def n_features_in_(self) -> int:
        """The length of the training series, or that to which they were padded."""
        return self.preparation_.length

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The softmax of the networks' mean output. It ranks the classes, but is not calibrated."""
        check_is_fitted(self)
        series: Series = check_series(X)
        self.preparation_.check(series)
        predictor = Predictor(self.networks_, choose_device(self.device))
        scores = predictor.scores(self.preparation_, series)
        probabilities: NDArray[np.float64] = softmax(scores, axis=1)
        return probabilities

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable label."""
        winners = self.predict_proba(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[winners]
        return labels

    def to_network(self, backend: str = "cpu") -> "SpikingNetwork":
        """The trained model as Brian2 groups and synapses, to run on `backend`."""
        from cortex_sim.mtsnn.simulation import SpikingNetwork  # Brian2 is slow to import

        check_is_fitted(self)
        return SpikingNetwork(self.networks_, self.preparation_, self.classes_, backend)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to exactly `path`. A failed save leaves the old file whole."""
        check_is_fitted(self)
        storage.save(self, path)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags
