"""Reading a video at a model's working size, a few frames at a time."""

import concurrent.futures
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from keras import ops

from rwta_tf.data.reading.video import UnreadableVideoError, Video
from rwta_tf.models.base import VideoModel
from rwta_tf.ops.compiling import compiled

_PIXELS_AT_ONCE = 2**20  # Of those that are read.


class Window(NamedTuple):
    start: float
    end: float  # When its last frame gives way to the next.
    frames: np.ndarray


class Reader:
    """Streams frames and windows exactly as `model` would cut them from the whole video."""

    def __init__(self, model: VideoModel) -> None:
        self.model = model
        layer = model.working_size
        # The size travels as the shape of an array, which is fixed for JAX and open for TensorFlow.
        self._resize = compiled(layer, lambda pair: layer.resized(pair[0], *ops.shape(pair[1])[1:]))

    def shrink(self, frames: Sequence[np.ndarray]) -> np.ndarray:
        """Raw frames at the working size. Only the pixels that count are copied."""
        layer, size = self.model.working_size, frames[0].shape[:2]
        read, target = layer.pixels_read(*size), layer.output_size(*size)
        pixels = np.stack([frame[read] for frame in frames])
        if pixels.shape[1:] == (*target, layer.channels):
            return pixels
        return np.asarray(self._resize((pixels[None], np.zeros((1, *target), "uint8")))[0])

    def frames(self, video: Video, start: float = 0.0) -> Iterator[tuple[float, np.ndarray]]:
        """Seconds and working-size frames, from `start` or a little earlier."""
        raw = video.frames(start, self.model.frame_rate, self.model.intensity_range)
        for time, first in raw:
            rows, cols, _ = first[self.model.working_size.pixels_read(*first.shape[:2])].shape
            more = min(_PIXELS_AT_ONCE // (rows * cols), 15)
            times, frames = zip((time, first), *itertools.islice(raw, more), strict=True)
            # The last batch is filled up, because a new shape would be compiled anew.
            frames += frames[-1:] * (more + 1 - len(frames))
            yield from zip(times, self.shrink(frames), strict=False)

    def check_fills_a_window(self, video: Video) -> None:
        """A classifier would take the frames that pad a shorter video for stillness."""
        extent, window, rate = video.extent(), self.model.window, self.model.frame_rate
        count = math.ceil(extent.seconds * rate - 0.01) if rate else extent.frames
        if count < window:
            raise UnreadableVideoError(
                f"{video.name} is too short for a classifier: it has {count} of the {window} "
                "frames in a window. Use longer videos, or train with a lower model.window."
            )

    def windows(self, video: Video, start: float = 0.0, end: float = np.inf) -> Iterator[Window]:
        """The windows of the frames from `start` up to `end`."""
        period = 1 / (self.model.frame_rate or video.extent().rate)
        frames = itertools.takewhile(lambda item: item[0] < end - 1e-6, self.frames(video, start))
        within = (item for item in frames if item[0] >= start - 1e-6)
        for window in self.model.windowing.of_stream(within):
            times, pictures = zip(*window, strict=True)
            yield Window(times[0], times[-1] + period, np.stack(pictures))


def batched[Item](items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    iterator = iter(items)
    while batch := list(itertools.islice(iterator, size)):
        yield batch


def one_ahead[Item](items: Iterator[Item]) -> Iterator[Item]:
    """Computes the next item on another thread while the caller works on this one."""
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        pending = pool.submit(next, items, None)
        while (item := pending.result()) is not None:
            pending = pool.submit(next, items, None)
            yield item
