"""What both classifiers owe to scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from cortex_sim import ColumnClassifier, MTSNNClassifier
from cortex_sim.mtsnn.recipes import RECIPES

# Small, to be quick.
COLUMN = ColumnClassifier(hidden=100, epochs=3, presentations=4, progress=False, random_state=0)
MTSNN = MTSNNClassifier(
    recipe=replace(RECIPES["default"], networks=2, updates=20), progress=False, random_state=0
)


@parametrize_with_checks([COLUMN, MTSNN])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", [COLUMN, MTSNN], ids=["column", "mtsnn"])
def test_a_pipeline_in_a_grid_search(model):
    rng = np.random.default_rng(0)
    y = np.array(["up", "down"] * 20)
    X = np.where(y == "up", 1, -1)[:, None] * np.linspace(-2, 2, 12) + rng.normal(size=(40, 12))
    step = type(model).__name__.lower()
    search = GridSearchCV(
        make_pipeline(StandardScaler(), model),
        {f"{step}__epochs": [5, 10]},
        cv=2,
        error_score="raise",
    )
    assert search.fit(X, y).best_score_ > 0.85
    assert search.predict(X[:2]).tolist() == ["up", "down"]
