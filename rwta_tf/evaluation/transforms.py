"""Linear scikit-learn transformers that go before the SVM."""

from typing import Any, Self

import numpy as np
import scipy.linalg
from sklearn.base import BaseEstimator, TransformerMixin


class SoftScaler(TransformerMixin, BaseEstimator):
    """Centres features and evens out their scales halfway, to a mean squared length of one.

    Full standardisation would blow up features that are nearly always zero.
    """

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        self.mean_, spread = X.mean(axis=0, dtype="float64").astype(X.dtype), X.std(axis=0)
        scale = spread + spread.mean() + 1e-12
        self.scale_ = scale * max(float(np.linalg.norm(spread / scale)), 1e-6)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.asarray((X - self.mean_) / self.scale_)


class SlowFeatures(TransformerMixin, BaseEstimator):
    """Slow feature analysis (Wiskott and Sejnowski, 2002).

    Keeps the unit-variance directions that change least from one row to the next. `fit` takes the
    rows in time order, with the recording that each belongs to as `y`.
    """

    def __init__(self, n_components: int = 100) -> None:
        self.n_components = n_components

    def fit(self, X: np.ndarray, y: np.ndarray | None = None) -> Self:
        self.mean_ = X.mean(axis=0, dtype="float64")
        centred = X - self.mean_
        steps = np.diff(centred, axis=0)
        steps = steps if y is None else steps[y[1:] == y[:-1]]
        variance, change = centred.T @ centred / len(X), steps.T @ steps / max(len(steps), 1)
        change += (1e-4 * np.trace(change) / len(change) + 1e-12) * np.eye(len(change))
        ratios, directions = scipy.linalg.eigh(variance, change)
        scaled = directions / np.sqrt(np.maximum(ratios, 1e-6))
        self.components_ = scaled[:, ::-1][:, : self.n_components].T
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.asarray((X - self.mean_) @ self.components_.T)
