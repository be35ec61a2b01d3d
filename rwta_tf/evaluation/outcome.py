"""What a protocol finds for one feature extractor."""

from typing import NamedTuple

import numpy as np

from rwta_tf.evaluation.intervals import Score
from rwta_tf.evaluation.readouts import FittedReadout


class Outcome(NamedTuple):
    scores: dict[str, Score]  # The headline comes first.
    readout: FittedReadout | None  # The classifier to ship.
    truth: np.ndarray
    predicted: np.ndarray
