"""The linear SVM, with its C and its calibration chosen by cross-validation."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import joblib
import numpy as np
import scipy.optimize
import scipy.special
import sklearn
from sklearn.decomposition import PCA
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC

from rwta_tf.evaluation.transforms import SlowFeatures, SoftScaler
from rwta_tf.layers.readout import Readout

_PENALTIES = (0.1, 1.0, 10.0, 100.0)
_FOLDS = 3
_MOST_FOR_SELECTION = 9000


@dataclasses.dataclass(frozen=True)
class Samples:
    """Labelled features. Rows of one `item` are classified together; a `group` is never split."""

    features: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    items: np.ndarray

    def __getitem__(self, rows: Any) -> "Samples":
        return Samples(self.features[rows], self.labels[rows], self.groups[rows], self.items[rows])

    def by_item(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean of `values` over each item's rows, and each item's first row."""
        _, first, item, counts = np.unique(self.items, True, True, True)
        totals = np.zeros((len(first), *values.shape[1:]))
        np.add.at(totals, item, values)
        return totals / counts[:, None], first

    def weights(self) -> np.ndarray:
        """Every class counts equally, and within it every item."""
        _, item, counts = np.unique(self.items, return_inverse=True, return_counts=True)
        share = 1.0 / counts[item]
        balanced = share / np.bincount(self.labels, share)[self.labels]
        return np.asarray(balanced / balanced.mean())

    def folds(self, most: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Stratified folds of whole groups; none if some class has a single group."""
        pairs = np.unique(np.stack([self.labels, self.groups], axis=1), axis=0)
        count = min(most, np.unique(pairs[:, 0], return_counts=True)[1].min())
        if count < 2:
            return []
        first = np.unique(self.items, return_index=True)[1]
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=0)
        tests = (test for _, test in splitter.split(first, self.labels[first], self.groups[first]))
        masks = (np.isin(self.items, self.items[first[test]]) for test in tests)
        return [(~m, m) for m in masks if m.any() and len(np.unique(self.labels[~m])) > 1]


@dataclasses.dataclass(frozen=True)
class FittedReadout:
    """`pipeline` is linear up to its last step, the SVM, and predicts class numbers."""

    pipeline: Pipeline
    temperature: float
    classes: int

    def logits(self, features: np.ndarray) -> np.ndarray:
        return _margins(self.pipeline, features, self.classes) * self.temperature

    def fold_into(self, layer: Readout) -> None:
        center = self.pipeline[0].mean_.astype("float64")
        bias = self.logits(center[None])[0]
        layer.center.assign(center)
        layer.bias.assign(bias)
        layer.kernel.assign(self.logits(center + np.eye(len(center))) - bias)


def reduction(features: np.ndarray, components: int) -> list[Any]:
    """Fitted steps that scale features and keep their leading principal components."""
    scaler = SoftScaler().fit(features)
    if features.shape[1] <= components:
        return [scaler]
    rows = features[:: -(-len(features) // 20_000)]
    pca = PCA(min(components, len(rows)), svd_solver="randomized", iterated_power=2, random_state=0)
    with np.errstate(invalid="ignore"):  # Constant features have no variance to share out.
        return [scaler, pca.fit(scaler.transform(rows))]


def slow_reduction(
    features: np.ndarray, sequence: np.ndarray, components: int, slow: int
) -> list[Any]:
    """`reduction`, then the slowest directions of unlabelled sequences."""
    # With nearly as many directions as rows, some would be slow by accident.
    steps = reduction(features, min(components, max(len(features) // 5, 1)))
    reduced = make_pipeline(*steps).transform(features)
    steps.append(SlowFeatures(slow).fit(reduced, sequence))
    return [*steps, SoftScaler().fit(steps[-1].transform(reduced))]


def fit(samples: Samples, classes: int, steps: Sequence[Any]) -> FittedReadout:
    """Fits the SVM behind the fitted, linear `steps`."""
    reduced = dataclasses.replace(
        samples, features=make_pipeline(*steps).transform(samples.features)
    )
    penalty, temperature = _select(
        reduced[:: -(-len(samples.labels) // _MOST_FOR_SELECTION)], classes
    )
    return FittedReadout(make_pipeline(*steps, _svm(reduced, penalty)), temperature, classes)


def _select(samples: Samples, classes: int) -> tuple[float, float]:
    """The C and the temperature that give held-out items the highest likelihood."""
    folds = samples.folds(_FOLDS)
    if not folds:
        return 10.0, 1.0
    choices = []
    for penalty in _PENALTIES:
        margins = np.zeros((len(samples.labels), classes))
        for train, test in folds:
            margins[test] = _margins(_svm(samples[train], penalty), samples.features[test], classes)
        means, first = samples.by_item(margins)
        choices.append((*_calibrate(means, samples[first]), penalty))
    _, temperature, penalty = min(choices)
    return penalty, temperature


def _calibrate(margins: np.ndarray, items: Samples) -> tuple[float, float]:
    count, classes = margins.shape
    # As in Platt scaling, a perfect record on n items is not taken for certainty.
    doubt = 1.0 / (count + 2)
    target = np.where(np.arange(classes) == items.labels[:, None], 1 - doubt, doubt / (classes - 1))
    target *= items.weights()[:, None] / count

    def loss(log_temperature: float) -> float:
        logits = margins * np.exp(log_temperature)
        return float(-(target * scipy.special.log_softmax(logits, axis=1)).sum())

    best = scipy.optimize.minimize_scalar(loss, bounds=(-3, 7), method="bounded")
    return float(best.fun), float(np.exp(best.x))


def _svm(samples: Samples, penalty: float) -> OneVsRestClassifier:
    # The primal solver draws no random numbers, so threads cannot change its result.
    with sklearn.config_context(enable_metadata_routing=True), joblib.parallel_config("threading"):
        svm = LinearSVC(C=penalty, dual=False, tol=1e-3).set_fit_request(sample_weight=True)
        jobs = -1 if samples.features.size > 1e6 else None
        return OneVsRestClassifier(svm, n_jobs=jobs).fit(
            samples.features, samples.labels, sample_weight=samples.weights()
        )


def _margins(classifier: Any, features: np.ndarray, classes: int) -> np.ndarray:
    """One column for each class, also with two classes or when a fold lacked some."""
    found = classifier.decision_function(features)
    margins = np.full((len(features), classes), -1e3)
    margins[:, classifier.classes_] = np.stack([-found, found], 1) if found.ndim == 1 else found
    return margins
