"""RWTA as one would write it with stock Keras layers: the baseline for speed and memory."""

import keras
from keras import layers, ops


class StockRWTA(keras.Model):
    """The paper's network, with the recurrence unrolled and no state limit to pay for."""

    def __init__(self, filters: int, kernel_size: int, decoder_size: int, channels: int) -> None:
        super().__init__()

        def convolution(**options: object) -> layers.Conv2D:
            return layers.Conv2D(filters, kernel_size, padding="same", **options)

        self.first, self.second = convolution(activation="relu"), convolution(activation="relu")
        self.drive, self.recurrent = convolution(), convolution(use_bias=False)
        self.decoder = layers.Conv2D(channels, decoder_size, padding="same")

    def streams(self, clips):
        """Both streams' maps for float `[time, batch, ...]` clips, as `[time * batch, ...]`."""
        static = self.second(self.first(ops.reshape(clips, (-1, *clips.shape[2:]))))
        states = []
        for drive in ops.split(self.drive(static), clips.shape[0]):
            states.append(ops.relu(drive + self.recurrent(states[-1]) if states else drive))
        return static, states

    def call(self, frames):
        states = self.streams(_scaled(frames))[1]
        pooled = ops.average_pool(sum(states) / len(states), frames.shape[2] // 4)
        return ops.sqrt(ops.reshape(pooled, (ops.shape(frames)[0], -1)) + 1e-4)

    def error(self, frames):
        clips = _scaled(frames)
        static, states = self.streams(clips[:-1])
        total = 0.0
        for maps, target in ((static, clips[:-1]), (ops.concatenate(states), clips[1:])):
            top = ops.stop_gradient(ops.max(maps, axis=(1, 2), keepdims=True))
            decoded = self.decoder(ops.where(maps >= top, maps, 0.0))
            total += ops.mean(ops.square(decoded - ops.reshape(target, decoded.shape)))
        return total


def _scaled(frames):
    return ops.swapaxes(ops.cast(frames, "float32") / 127.5 - 1.0, 0, 1)
