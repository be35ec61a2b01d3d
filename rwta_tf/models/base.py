"""What every model shares: the working size, windows, the readout, and training without labels."""

import os
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import keras
import numpy as np
from keras import ops

from rwta_tf.errors import UserError
from rwta_tf.layers import arguments
from rwta_tf.layers.detector import Detector
from rwta_tf.layers.novelty import MAP_SHAPE, Novelty
from rwta_tf.layers.readout import Readout
from rwta_tf.layers.working_size import WorkingSize
from rwta_tf.models import live
from rwta_tf.models.objective import Batch, Objective, mean_over_replicas
from rwta_tf.ops import device, gradients
from rwta_tf.ops.shapes import Size, Tensor
from rwta_tf.ops.windows import Windowing


class VideoModel(keras.Model):
    """The base of all zoo models.

    Calling a model on uint8 `[batch, time, height, width, 1 or 3]` frames gives `[batch, dim]`
    features: the mean over the clip's windows. `fit` needs neither labels nor a loss.

    A subclass creates its weights in `__init__`, ends it with `finish_building(dim, options)`,
    and defines `window_features` and `clip_losses`.

    Args:
        frame_size, resize, channels, region: See `WorkingSize`.
        frame_rate: Frames a second at which videos are read; by default every frame.
        source_rate: Frames a second of sources that carry no times, such as arrays.
        intensity_range: The values that are read as black and white in footage that is not 8-bit.
        window: Frames for each feature vector.
        hop: Frames from one window to the next; by default `window`.
        class_names: The classes of the classifier, if there is one.
        detector: The arguments of a `Detector`, if the classes are timed. Else they exclude each
            other, and the classifier is a `Readout`.
        novelty: The arguments of `Novelty`, once a run has learned what is usual.
    """

    # Settings that leave the features of given frames as they are, so a classifier outlives them.
    neutral_settings: ClassVar[tuple[str, ...]] = ("class_names", "detector", "source_rate")
    # How many windows `fit_vocabulary` wants; 0 if the model has no vocabulary.
    vocabulary_windows = 0

    @arguments.recorded
    def __init__(
        self,
        frame_size: Sequence[int] = (176, 236),
        resize: str = "shrink",
        channels: int = 1,
        region: Sequence[float] | None = None,
        frame_rate: float | None = None,
        window: int = 5,
        hop: int | None = None,
        class_names: Sequence[str] | None = None,
        source_rate: float | None = None,
        intensity_range: tuple[float, float] | None = None,
        detector: dict[str, Any] | None = None,
        novelty: dict[str, int] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.window, self.hop = window, window if hop is None else hop
        arguments.counts(window=self.window, hop=self.hop)
        arguments.require(self.hop <= window, "hop", f"at most the window, {window}", hop)
        self.windowing = Windowing(self.window, self.hop)
        if frame_rate is not None:
            arguments.positive(frame_rate=frame_rate)
        if source_rate is not None:
            arguments.positive(source_rate=source_rate)
        if intensity_range is not None:
            rising = intensity_range[0] < intensity_range[1]
            arguments.require(rising, "intensity_range", "[black, white], rising", intensity_range)
        self.source_rate, self.intensity_range = source_rate, intensity_range
        self.working_size = WorkingSize(frame_size, resize, channels, region)
        self.channels, self.frame_rate = channels, frame_rate
        self.class_names = tuple(class_names or ())
        self.detector = None if detector is None else Detector(**detector)
        self.novelty = None if novelty is None else Novelty(**novelty)
        # How many later windows a window's scores wait for.
        self.delay = 0 if self.detector is None else self.detector.delay
        self._options: dict[str, Any] = {}

    def finish_building(self, feature_size: int, options: dict[str, Any] | None = None) -> None:
        """Adds the classifier. `options` are constructor arguments that are not `recorded`."""
        self.feature_size = feature_size
        self.record_arguments(options or {})
        if self.detector is not None:
            self.detector.build((None, None, feature_size))
            self.detector.trainable = False
        elif self.class_names:
            self.readout = Readout(len(self.class_names))
            self.readout.build((None, feature_size))
            self.readout.trainable = False
        self.built = True

    def record_arguments(self, options: dict[str, Any]) -> None:
        """Keeps constructor arguments for `get_config`."""
        self._options.update(options)

    def window_features(self, windows: Tensor) -> Tensor:
        """Float32 `[n, dim]` for uint8 `[n, window, ...]` frames at the working size."""
        raise NotImplementedError

    def window_outputs(self, windows: Tensor) -> dict[str, Tensor]:
        """The `features`, and whatever else the model says of each window."""
        if self.novelty is None:
            return {"features": self.window_features(windows)}
        description = self.window_description(windows)
        return {"features": description["features"]} | self.novelty(description)

    def window_description(self, windows: Tensor) -> dict[str, Tensor]:
        """What `Novelty` takes. Models with a vocabulary have it."""
        raise NotImplementedError

    def window_shapes(self) -> dict[str, tuple[int, ...]]:
        """The shapes of one window's `window_outputs`."""
        others = {} if self.novelty is None else {"novelty": (), "novelty_map": MAP_SHAPE}
        return {"features": (self.feature_size,), **others}

    def clip_losses(self, batch: Batch) -> dict[str, Tensor]:
        """The unsupervised `"loss"` and any figures worth logging, each `[batch]`."""
        raise NotImplementedError

    def adapt(self, clips: Tensor) -> None:
        """Fits the preprocessing to a sample of training clips at the working size."""

    def fit_vocabulary(self, windows: Sequence[np.ndarray]) -> None:
        """Fits the pooling to windows at the working size, once the network is trained."""

    def feature_blocks(self) -> dict[str, slice]:
        """Parts of the features whose weight the labels decide."""
        return {}

    def window_codes(self, windows: Tensor) -> dict[str, Tensor]:
        """The dense codes of `[n, window, ...]` frames, with a row for each window."""
        raise UserError(f"{type(self).__name__} has no dense codes. Leave out --codes.")

    def filters(self) -> np.ndarray | None:
        """Pictures of what was learned, `[rows, columns, height, width, 1 or 3]`."""
        return None

    def signatures(self) -> dict[str, Callable[..., dict[str, Tensor]]]:
        """Methods to export beside the default. They take `frames` and perhaps a `state`."""
        return {}

    def state_shape(self, height: Size, width: Size) -> tuple[Size, ...]:
        """The shape of one clip's `state` for raw frames of this size. Its last axis is fixed."""
        raise NotImplementedError

    def clips_at_once(self, time: int, height: Size, width: Size) -> Size:
        """How many clips to process together. A rule on shapes, so that runs are repeatable."""
        return 16

    def windows_at_once(self, height: Size, width: Size) -> Size:
        """The same when extracting features."""
        return self.clips_at_once(self.window, height, width)

    def encoder_variables(self) -> list[keras.Variable]:
        """The weights that `window_features` depends on."""
        return self.trainable_variables

    def reset_recurrence(self) -> None:
        """Makes the last recurrence, if there is one, hand on its input unchanged."""

    def objectives(self) -> dict[str, Objective]:
        """The stages that a recipe can name."""
        found = {"unsupervised": Objective(self.clip_losses, self.trainable_variables)}
        if self.class_names and self.detector is None:
            head = [self.readout.kernel, self.readout.bias]
            found["supervised"] = Objective(self._label_losses, self.encoder_variables() + head)
        return found

    def _label_losses(self, batch: Batch) -> dict[str, Tensor]:
        return self.classification_losses(self.window_features(batch.clips), batch.labels)

    def classification_losses(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        logits = self.readout(features)
        loss = ops.sparse_categorical_crossentropy(labels, logits, from_logits=True)
        correct = ops.equal(ops.argmax(logits, axis=-1), ops.cast(labels, "int32"))
        return {"loss": loss, "accuracy": ops.cast(correct, "float32")}

    def call(self, frames: Tensor, training: bool = False) -> Tensor:
        return ops.mean(self.features_by_window(self.working_size(frames), training), axis=1)

    def features_by_window(self, clips: Tensor, training: bool = False) -> Tensor:
        """`[batch, windows, dim]` for clips of any length at the working size."""
        # A gradient keeps every window's maps anyway, and XLA has none for a loop.
        at_once = None if training else self.windows_at_once(*ops.shape(clips)[2:4])
        (features,) = self.windowing.map(
            lambda windows: (self.window_features(windows),), clips, at_once, (self.feature_size,)
        )
        return features

    def outputs_by_window(self, clips: Tensor) -> dict[str, Tensor]:
        """`window_outputs`, as `[batch, windows, ...]`, for clips at the working size."""
        shapes, at_once = self.window_shapes(), self.windows_at_once(*ops.shape(clips)[2:4])

        def in_order(windows: Tensor) -> tuple[Tensor, ...]:
            outputs = self.window_outputs(windows)
            return tuple(outputs[name] for name in shapes)

        values = self.windowing.map(in_order, clips, at_once, *shapes.values())
        return dict(zip(shapes, values, strict=True))

    def describe(self, frames: Tensor) -> dict[str, Tensor]:
        """What `serving_default` answers, but for the `label`.

        Timed classes get their highest score in the clip.
        """
        if self.class_names and (frames.shape[1] or self.window) < self.window:
            raise UserError(
                f"The classifier needs {self.window} frames or more. Pass longer clips."
            )
        outputs = self.outputs_by_window(self.working_size(frames))
        by_window = outputs["features"]
        outputs["features"] = ops.mean(by_window, axis=1)
        if self.detector is not None:
            outputs["scores"] = ops.max(self.detector(by_window), axis=1)
        elif self.class_names:
            outputs["scores"] = self.scores(outputs["features"])
        return outputs

    def scores(self, features: Tensor) -> Tensor:
        """A score from 0 to 1 for each of `class_names`, from `[..., dim]` features.

        Timed classes take `[batch, windows, dim]`; a row of `[batch, dim]` has no neighbours.
        """
        if not self.class_names:
            raise UserError("This model has no classifier. Train it with --labels to add one.")
        if self.detector is None:
            return ops.softmax(self.readout(features))
        in_time = len(features.shape) == 3
        return self.detector(features) if in_time else self.detector(features[:, None])[:, 0]

    def evidence(self, features: Tensor) -> Tensor:
        """The first half of `scores`, which takes each window alone."""
        return self.scores(features) if self.detector is None else self.detector.project(features)

    def evidence_size(self) -> int:
        return len(self.class_names) if self.detector is None else self.detector.components

    def judge(self, evidence: Tensor) -> Tensor:
        """The second half: scores for all but the first and last `delay` windows."""
        return evidence if self.detector is None else self.detector.judge(evidence)

    def is_live(self) -> bool:
        """Whether `start` and `detect` have anything to say."""
        return bool(self.class_names) or len(self.window_shapes()) > 1

    def start(self, frames: Tensor) -> dict[str, Tensor]:
        """Starts a stream. See `detect`."""
        batch, _, height, width, _ = ops.shape(frames)
        return self.detect(frames, ops.zeros((batch, live.Stream(self, height, width).state_size)))

    def detect(self, frames: Tensor, state: Tensor) -> dict[str, Tensor]:
        """Takes a stream's next frames, and returns a new `state` and the windows that are due.

        Their `scores` are `[batch, windows, classes]`, with none or several windows in a call. A
        window is due once `delay` later ones are complete.
        """
        if not self.is_live():
            raise UserError("This model has no classifier. Train it with --labels to add one.")
        live.check_finite(state)
        return live.Stream(self, *ops.shape(frames)[2:4]).advance(frames, state)

    def compute_loss(
        self,
        x: Tensor = None,
        y: Tensor = None,
        y_pred: Tensor = None,
        sample_weight: Tensor = None,
        training: bool = True,
    ) -> Tensor:
        if self.loss is not None:
            return super().compute_loss(x, y, y_pred, sample_weight, training)
        losses = self.clip_losses(Batch(self.working_size(x)))["loss"]
        return mean_over_replicas(losses, sample_weight)

    def make_predict_function(self, force: bool = False) -> Any:
        fresh = force or self.predict_function is None
        made = super().make_predict_function(force)
        if fresh and device.tuned() and not (self.run_eagerly or self.jit_compile):
            self.predict_function: Any = device.for_any_size(self.predict_function)
        return made

    def export(
        self,
        filepath: str | os.PathLike[str],
        format: str = "tf_saved_model",
        verbose: bool | None = None,
        input_signature: Any = None,
        **kwargs: Any,
    ) -> None:
        """Keras's own export, by default with every axis of the frames open."""
        frames = keras.InputSpec("uint8", (None,) * 5, name="frames")
        with gradients.automatic():
            super().export(filepath, format, verbose, input_signature or [frames], **kwargs)

    def compute_output_spec(self, frames: Tensor, training: bool = False) -> keras.KerasTensor:
        self.working_size.compute_output_spec(frames)
        return keras.KerasTensor((frames.shape[0], self.feature_size), "float32")

    def get_config(self) -> dict[str, Any]:
        own = {"name": self.name, "trainable": self.trainable, "dtype": self.dtype_policy.name}
        return own | dict(self._options)
