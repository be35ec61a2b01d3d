"""Normalisations of float `[batch, time, height, width, channels]` clips."""

from typing import Any

import keras
import numpy as np
from keras import ops

from rwta_tf.layers import arguments
from rwta_tf.ops import convolution
from rwta_tf.ops.resampling import gaussian_blur
from rwta_tf.ops.shapes import Tensor, per_frame


class _Normalization(keras.layers.Layer):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return input_shape


@keras.saving.register_keras_serializable("rwta_tf")
class SubtractiveNormalization(_Normalization):
    """Subtracts a Gaussian local mean, then divides each clip by its standard deviation.

    Args:
        sigma: The Gaussian's width in pixels.
        floor: The least divisor, so that the noise of a flat clip is not blown up.
    """

    def __init__(self, sigma: float = 3.0, floor: float = 2.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        arguments.positive(sigma=sigma, floor=floor)
        self.sigma, self.floor = sigma, floor
        self.built = True

    def call(self, clips: Tensor, margin: int = 0) -> Tensor:
        """`margin` pixels on every side inform the local mean and are then cut off."""
        detail = clips - per_frame(lambda images: gaussian_blur(images, self.sigma), clips)
        if margin:
            detail = detail[:, :, margin:-margin, margin:-margin]
        power = ops.mean(ops.square(detail), axis=(1, 2, 3, 4), keepdims=True)
        return detail * ops.rsqrt(ops.maximum(power, self.floor**2))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"sigma": self.sigma, "floor": self.floor}


@keras.saving.register_keras_serializable("rwta_tf")
class HistogramEqualization(_Normalization):
    """Spreads each frame's whole-number levels evenly over 0..255."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.built = True

    def call(self, clips: Tensor) -> Tensor:
        batch, time = ops.shape(clips)[:2]
        levels = ops.reshape(ops.cast(ops.clip(clips, 0, 255), "int32"), (batch * time, -1))
        bins = ops.reshape(levels + 256 * ops.arange(batch * time)[:, None], (-1,))
        ones = ops.ones_like(bins, dtype="float32")
        histogram = ops.scatter(bins[:, None], ones, (batch * time * 256,))
        below = ops.cumsum(ops.reshape(histogram, (-1, 256)), axis=1)
        rank = ops.reshape(ops.take(ops.reshape(below, (-1,)), bins), (batch * time, -1))
        rank = rank - ops.min(rank, axis=1, keepdims=True)
        spread = 255.0 * rank / ops.maximum(ops.max(rank, axis=1, keepdims=True), 1.0)
        return ops.reshape(spread, ops.shape(clips))


@keras.saving.register_keras_serializable("rwta_tf")
class ZCA(_Normalization):
    """ZCA whitening as a convolution, so that it is small and fits any frame size.

    `adapt` takes the covariance C of the data's patches and keeps the rows of (C + εI)^(-1/2)
    that belong to the central pixel. Until then the layer changes nothing.

    Args:
        kernel_size: The patches' side.
        epsilon: ε. The default suits pixels in [-1, 1].
    """

    def __init__(self, kernel_size: int = 9, epsilon: float = 0.1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        arguments.odd_sizes(kernel_size=kernel_size)
        arguments.positive(epsilon=epsilon)
        self.kernel_size, self.epsilon = kernel_size, epsilon

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        size, channels = self.kernel_size, input_shape[-1] or 0
        self.mean = self.add_weight((channels,), "zeros", trainable=False, name="mean")
        identity = self._central_rows(np.eye(size * size * channels))
        self.kernel = self.add_weight(
            identity.shape, lambda *_, **__: identity, trainable=False, name="kernel"
        )

    def adapt(self, clips: Tensor) -> None:
        """Fits the layer to a sample of training clips."""
        clips = ops.convert_to_numpy(clips)
        if not self.built:
            self.build(clips.shape)
        images, size = clips.reshape(-1, *clips.shape[2:]), self.kernel_size
        arguments.require(size <= min(images.shape[1:3]), "kernel_size", "within a frame", size)
        mean = images.mean(axis=(0, 1, 2), dtype="float64")
        windows = np.lib.stride_tricks.sliding_window_view(images, (size, size), axis=(1, 2))
        chosen = np.random.default_rng(0).integers(windows.shape[:3], size=(30_000, 3))
        patches = (windows[*chosen.T].transpose(0, 2, 3, 1) - mean).reshape(len(chosen), -1)
        variances, axes = np.linalg.eigh(patches.T @ patches / len(patches))
        self.mean.assign(mean)
        self.kernel.assign(self._central_rows(axes / np.sqrt(variances + self.epsilon) @ axes.T))

    def _central_rows(self, matrix: np.ndarray) -> np.ndarray:
        size = self.kernel_size
        channels = len(matrix) // size**2
        square = matrix.reshape(size, size, channels, size, size, channels)
        return square[:, :, :, size // 2, size // 2].astype("float32")

    def call(self, clips: Tensor) -> Tensor:
        return per_frame(self._whiten, clips)

    def _whiten(self, images: Tensor) -> Tensor:
        margin = self.kernel_size // 2
        for axis in (1, 2):  # Repeating the edge keeps it from looking like a contour.
            length = ops.shape(images)[axis]
            source = ops.clip(ops.arange(length + 2 * margin) - margin, 0, length - 1)
            images = ops.take(images, source, axis=axis)
        return convolution.directly(images - self.mean, self.kernel, "valid")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"kernel_size": self.kernel_size, "epsilon": self.epsilon}
