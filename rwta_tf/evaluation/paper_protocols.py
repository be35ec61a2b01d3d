"""The RWTA paper's protocols for stills, turntable views and faces."""

import numpy as np

from rwta_tf import console
from rwta_tf.data.papers.in_memory import Faces, InMemoryData, Items, Stills, Turntable
from rwta_tf.evaluation import readouts
from rwta_tf.evaluation.extractors import Extractor
from rwta_tf.evaluation.intervals import Score, accuracy
from rwta_tf.evaluation.outcome import Confusion, Outcome, adding_readout
from rwta_tf.recipes.recipe import Evaluation


def _features(data: InMemoryData, items: Items, extractor: Extractor) -> np.ndarray:
    result = np.empty(0)
    with console.progress(total=len(items), desc="Features", unit="clip", leave=False) as bar:
        done = 0
        for clips in data.batches(items):
            features = extractor(clips)
            result = result if done else np.empty((len(items), features.shape[1]), "float32")
            result[done : done + len(clips)] = features
            done += len(clips)
            bar.update(len(clips))
    return result


def _samples(features: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> readouts.Samples:
    return readouts.Samples(features, labels, groups, np.arange(len(labels)))


def _svm(
    samples: readouts.Samples, data: InMemoryData, settings: Evaluation
) -> readouts.FittedReadout:
    steps = readouts.reduction(samples.features, settings.components)
    return readouts.fit(samples, len(data.class_names), steps)


def _outcome(
    data: InMemoryData,
    scores: dict[str, Score],
    readout: readouts.FittedReadout,
    truth: np.ndarray,
    predicted: np.ndarray,
) -> Outcome:
    names = data.class_names
    add = adding_readout(lambda: readout, names)
    return Outcome(scores, add, Confusion.of(truth, predicted, names))


def stills(data: Stills, extractor: Extractor, settings: Evaluation) -> Outcome:
    """Fits on the training images, or the first few of each class, and scores the test images."""
    truth = data.test.labels
    if extractor.head is not None:
        predicted = extractor.head(_features(data, data.test, extractor)).argmax(axis=1)
        confusion = Confusion.of(truth, predicted, data.class_names)
        return Outcome({"accuracy": accuracy(predicted == truth)}, None, confusion)
    readout = stills_svm(data, np.arange(len(data.train)), extractor, settings)
    test = _features(data, data.test, extractor)
    predicted = readout.pipeline.predict(test)
    scores = {"accuracy": accuracy(predicted == truth)}
    for count in (count for count in settings.label_counts if count < len(data.train)):
        few = data.train.first_of_each_class(count)
        guesses = stills_svm(data, few, extractor, settings).pipeline.predict(test)
        scores[f"accuracy with {count} labels"] = accuracy(guesses == truth)
    return _outcome(data, scores, readout, truth, predicted)


def stills_svm(
    data: Stills, rows: np.ndarray, extractor: Extractor, settings: Evaluation
) -> readouts.FittedReadout:
    """Fits these `rows` of the training images. Only the reduction's are ever held unreduced."""
    items, early = data.train[rows], np.zeros(len(rows), bool)
    early[readouts.spread(len(rows))] = True
    features = _features(data, items[early], extractor)
    steps = readouts.reduction(features, settings.components)
    features = readouts.transform(features, steps)
    reduced = np.empty((len(rows), features.shape[1]), features.dtype)
    reduced[early] = features
    if not early.all():
        reducing = Extractor(lambda clips: readouts.transform(extractor(clips), steps))
        reduced[~early] = _features(data, items[~early], reducing)
    # Images are independent; a few large groups only make the folds quicker to draw.
    samples = _samples(reduced, items.labels, rows % 101)
    return readouts.fit_reduced(samples, len(data.class_names), steps)


def turntable(data: Turntable, extractor: Extractor, settings: Evaluation) -> Outcome:
    """Fits on four views of each object and classifies every other, alone and by votes."""
    features, owner = _features(data, data.views, extractor), data.views.labels
    view = np.arange(len(owner)) % data.turn
    train, test = data.scored & data.labelled, data.scored & ~data.labelled
    samples = _samples(features[train], owner[train], view[train])
    slow = readouts.slow_reduction(
        features[data.seen], owner[data.seen], settings.components, settings.slow_components
    )
    fitted = {
        "svm": _svm(samples, data, settings),
        "slow": readouts.fit(samples, len(data.class_names), slow),
    }
    predictions = {kind: readout.pipeline.predict(features) for kind, readout in fitted.items()}
    clean = test & ~data.labelled[data.views.rows].any(axis=1)
    scores = {}
    for kind in sorted(fitted, key=lambda kind: kind != settings.readout):
        name, predicted = {"svm": "SVM", "slow": "slow features"}[kind], predictions[kind]
        scores[f"{name}, per frame"] = accuracy((predicted == owner)[test], owner[test])
        if clean.any():
            correct = (predicted == owner)[clean]
            scores[f"{name}, windows without a labelled view"] = accuracy(correct, owner[clean])
        for length in (5, 14):
            recent = owner[:, None] * data.turn + (view[:, None] - np.arange(length)) % data.turn
            voted = np.array([_vote(votes) for votes in predicted[recent[test]]])
            scores[f"{name}, vote of {length}"] = accuracy(voted == owner[test], owner[test])
    chosen = settings.readout
    return _outcome(data, scores, fitted[chosen], owner[test], predictions[chosen][test])


def faces(data: Faces, extractor: Extractor, settings: Evaluation) -> Outcome:
    """Classifies every frame, then lets the first 50, 100 and all frames of a recording vote."""
    train, test = data.train, data.test
    first = np.searchsorted(train.sequence, train.sequence)
    # Neighbouring frames are near copies, so the folds are thirds of each recording.
    third = 3 * (np.arange(len(train)) - first) // np.bincount(train.sequence)[train.sequence]
    readout = _svm(_samples(_features(data, train, extractor), train.labels, third), data, settings)
    predicted = readout.pipeline.predict(_features(data, test, extractor))
    scores = {"per frame": accuracy(predicted == test.labels, test.sequence)}
    recordings = [np.flatnonzero(test.sequence == number) for number in np.unique(test.sequence)]
    for length in (50, 100, None):
        correct = [_vote(predicted[rows[:length]]) == test.labels[rows[0]] for rows in recordings]
        scores[f"vote of {length or 'all'} frames"] = accuracy(np.array(correct))
    return _outcome(data, scores, readout, test.labels, predicted)


def _vote(votes: np.ndarray) -> int:
    """The commonest; of equals, the one that comes first."""
    return int(votes[np.bincount(votes)[votes].argmax()])
