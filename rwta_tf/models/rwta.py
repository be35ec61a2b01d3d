"""The Recurrent Winner-Take-All network (Santana, Emigh and Principe, 2016), and its baseline."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from rwta_tf.errors import UserError
from rwta_tf.layers import arguments
from rwta_tf.layers.coder import Coder
from rwta_tf.layers.normalization import ZCA, HistogramEqualization
from rwta_tf.layers.winner_take_all import WinnerTakeAll
from rwta_tf.models.base import Batch, Objective, VideoModel
from rwta_tf.ops import device, pooling
from rwta_tf.ops.shapes import Size, Tensor, in_groups, larger, per_frame

# Pixels in one time step of a group of clips on a CPU. Fewer and the kernels' traffic and the cost
# of starting each op dominate; more and the maps fall out of the cache.
_CPU_PIXELS = 4096
# Map entries in a group of clips on an accelerator: about 10 GB with their gradients.
_ACCELERATOR_ENTRIES = 2**28


@keras.saving.register_keras_serializable("rwta_tf")
class RWTA(VideoModel):
    """A stateless encoder E and a recurrent one R on top of it, sharing one sparse decoder D:

        L = mean (x_{t−1} − D(WTA(E(x_{t−1}))))² + mean (x_t − D(WTA(R(x_{t−1}))))²

    Features are pooled from R's dense state, without WTA. Every window starts from a zero state.

    Args:
        filters: Channels in every layer.
        kernel_size: The encoders' kernel side.
        decoder_size: The decoder's kernel side.
        static_stream: Whether the loss has its first term.
        gradient, lifetime: See `WinnerTakeAll`.
        winner_region: The side of the training crops, if frames are larger. `inspect` and
            `predict_next` then choose a winner in every tile of that size.
        state_limit: See `ConvRNNCell`. `None` gives the paper's unbounded recurrence.
        zca: Whether to whiten; call `adapt` before `fit`.
        equalize: Whether to equalise each frame's histogram.
        differences: Whether the difference from the previous frame is a further input.
        pool_time: `"last"` state, their `"mean"`, or `"motion"`: the mean and how much E changes.
        grid: The cells that features are averaged over.
        max_pool: `(size, stride)` of a max pooling before that.
        stack: Channels of further levels. Each learns, in the stage `level2`, `level3`, ..., from
            the level below max-pooled by two, and adds its features on `stack_grid`.
        multitask_weight: The weight of L beside the labels' loss in the stage `multitask`.
        **kwargs: See `VideoModel`.
    """

    recurrent = True

    def __init__(
        self,
        filters: int = 64,
        kernel_size: int = 3,
        decoder_size: int = 7,
        static_stream: bool = True,
        gradient: str = "winners",
        lifetime: float | None = None,
        winner_region: int | None = None,
        state_limit: float | None = 2.0,
        zca: bool = False,
        equalize: bool = False,
        differences: bool = False,
        pool_time: str = "mean",
        grid: Sequence[int] = (4, 4),
        max_pool: Sequence[int] | None = None,
        stack: Sequence[int] = (),
        stack_grid: Sequence[int] = (4, 4),
        multitask_weight: float = 1.0,
        **kwargs: Any,
    ) -> None:
        options = {k: v for k, v in locals().items() if k not in ("self", "kwargs", "__class__")}
        super().__init__(**kwargs)
        arguments.counts(filters=filters)
        arguments.odd_sizes(kernel_size=kernel_size)
        arguments.one_of("pool_time", pool_time, ("last", "mean", "motion"))
        arguments.pairs(grid=grid, stack_grid=stack_grid, max_pool=max_pool or (1, 1))
        arguments.require(isinstance(stack, Sequence), "stack", "a list such as [128]", stack)
        self.static_stream, self.differences = static_stream or not self.recurrent, differences
        self.pool_time, self.max_pool = pool_time, max_pool and tuple(max_pool)
        self.widths, self.multitask_weight = (filters, *stack), multitask_weight
        self.grids = (tuple(grid),) + (tuple(stack_grid),) * len(stack)
        self.equalization = HistogramEqualization() if equalize else None
        self.zca = ZCA() if zca else None
        if self.zca is not None:
            self.zca.build((None, self.channels))
        policy = self.dtype_policy
        self.tiled_select = WinnerTakeAll(region=winner_region, dtype=policy)
        inputs = (self.channels * (1 + differences), *self.widths)
        self.levels = [
            Coder(
                inputs[level],
                width,
                kernel_size,
                5 if level else decoder_size,
                self.recurrent,
                state_limit,
                WinnerTakeAll(gradient, lifetime, dtype=policy),
                dtype=policy,
            )
            for level, width in enumerate(self.widths)
        ]
        self.state_channels = filters + self.channels * differences
        cells = [math.prod(g) for g in self.grids]
        if pool_time == "motion":
            cells = [2 * n + 1 for n in cells]
        self.finish_building(sum(w * n for w, n in zip(self.widths, cells, strict=True)), options)

    def _scaled(self, clips: Tensor) -> Tensor:
        clips = ops.cast(clips, "float32")
        return (clips if self.equalization is None else self.equalization(clips)) / 127.5 - 1.0

    def adapt(self, clips: Tensor) -> None:
        if self.zca is not None:
            self.zca.adapt(self._scaled(clips))

    def normalize(self, clips: Tensor, before: Tensor = None) -> Tensor:
        """What the model explains: working-size clips in [-1, 1], then whitened if it does that.

        `before` is the normalised frame ahead of the clips, for `differences`.
        """
        clips = self._scaled(clips) if self.zca is None else self.zca(self._scaled(clips))
        if not self.differences:
            return clips
        previous = [clips[:, :1] if before is None else before[:, None], clips[:, :-1]]
        return ops.concatenate([clips, clips - ops.concatenate(previous, axis=1)], axis=-1)

    def _frames(self, clips: Tensor) -> list[Tensor]:
        if clips.shape[1] is None:
            raise UserError("RWTA trains on clips of one length. Batch them to a fixed length.")
        return ops.unstack(self.normalize(clips), clips.shape[1], axis=1)

    def _stream_losses(
        self, coder: Coder, frames: list[Tensor], streams: tuple[list[Tensor], list[Tensor]]
    ) -> dict[str, Tensor]:
        static, states = (stream[: len(frames) - self.recurrent] for stream in streams)
        parts = {}
        if self.static_stream:
            parts["reconstruction"] = coder.errors(static, frames[: len(static)])
        if self.recurrent:
            parts["prediction"] = coder.errors(states, frames[1:])
        return {"loss": sum(parts.values()), **parts}

    def clip_losses(self, batch: Batch, level: int = 0) -> dict[str, Tensor]:
        frames, coder = self._frames(batch.clips), self.levels[level]
        if len(frames) <= self.recurrent:
            raise UserError("RWTA learns by predicting the next frame, so clips need at least 2.")
        for below in self.levels[:level]:
            frames = [ops.stop_gradient(pooling.halve(maps)) for maps in below.streams(frames)[1]]
        streams = coder.streams(frames[: len(frames) - self.recurrent])
        return self._stream_losses(coder, frames, streams)

    def _multitask_losses(self, batch: Batch) -> dict[str, Tensor]:
        frames = self._frames(batch.clips)
        streams = self.levels[0].streams(frames)
        labelled = self.classification_losses(self._pool(streams), batch.labels)
        unlabelled = self._stream_losses(self.levels[0], frames, streams)["loss"]
        return labelled | {"loss": labelled["loss"] + self.multitask_weight * unlabelled}

    def encoder_variables(self) -> list[keras.Variable]:
        decoding = {id(w) for level in self.levels for w in level.decoder.weights}
        return [w for w in self.trainable_variables if id(w) not in decoding]

    def objectives(self) -> dict[str, Objective]:
        found, separable = super().objectives(), self.levels[0].select.lifetime is None
        for level, coder in enumerate(self.levels):
            found[f"level{level + 1}" if level else "unsupervised"] = Objective(
                functools.partial(self.clip_losses, level=level),
                coder.trainable_variables,
                separable=separable,
            )
        if self.class_names:
            weights = found["supervised"].variables + self.levels[0].decoder.weights
            found["multitask"] = Objective(self._multitask_losses, weights, separable=separable)
        return found

    def window_features(self, windows: Tensor) -> Tensor:
        return self._pool(self.levels[0].streams(self._frames(windows)))

    def _pool(self, streams: tuple[list[Tensor], list[Tensor]]) -> Tensor:
        parts = []
        for level, (coder, grid) in enumerate(zip(self.levels, self.grids, strict=True)):
            if level:
                streams = coder.streams([pooling.halve(maps) for maps in streams[1]])
            static, states = streams
            maps = states[-1] if self.pool_time == "last" else pooling.mean_of(states)
            if self.max_pool:
                maps = ops.max_pool(maps, *self.max_pool, data_format="channels_last")
            parts.append(pooling.on_grid(maps, grid))
            if self.pool_time == "motion":
                change = pooling.change_of(static)
                parts += [pooling.on_grid(change, grid), pooling.peak(change)]
        return ops.concatenate(parts, axis=-1)

    def clips_at_once(self, time: int, height: Size, width: Size) -> Size:
        pixels = _CPU_PIXELS if device.tuned() else _ACCELERATOR_ENTRIES // (time * self.widths[0])
        if device.tuned() and self.levels[0].convolutions[0].kernel_size[0] > 3:
            # Training keeps a wide kernel's large spectra, so it takes fewer clips where it can.
            pixels = min(pixels, max(pixels // 2, 16 * self.widths[0]))
        return larger(pixels // (height * width), 1)

    def windows_at_once(self, height: Size, width: Size) -> Size:
        if device.tuned():
            return larger(_CPU_PIXELS // (height * width), 1)
        return super().windows_at_once(height, width)

    def _run(self, frames: Tensor, state: Tensor = None) -> tuple[Tensor, Tensor, Tensor]:
        """The normalised frames and both streams' maps at the first level, for any length."""
        coder, filters = self.levels[0], self.widths[0]
        before = None if state is None else state[..., filters:]
        clips = self.normalize(self.working_size(frames), before)
        static = per_frame(self._static_in_groups, clips)
        if not self.recurrent:
            return clips, static, static
        initial = None if state is None else ops.cast(state[..., :filters], static.dtype)
        return clips, static, coder.rnn(static, initial_state=initial)

    def _static_in_groups(self, images: Tensor) -> Tensor:
        coder, (count, rows, cols, _) = self.levels[0], ops.shape(images)

        def encode(indices: Tensor) -> tuple[Tensor]:
            return (ops.cast(coder.static_maps(ops.take(images, indices, axis=0)), "float32"),)

        most = 4 * self.clips_at_once(1, rows, cols)
        (maps,) = in_groups(encode, count, most, (rows, cols, self.widths[0]))
        return ops.cast(maps, coder.compute_dtype)

    def encode(self, frames: Tensor) -> dict[str, Tensor]:
        """Starts a stream: R's `maps`, `[batch, time, rows, cols, filters]`, and a `state`."""
        return self.step(frames, None)

    def step(self, frames: Tensor, state: Tensor) -> dict[str, Tensor]:
        """Continues a stream from the `state` that `encode` or `step` returned."""
        clips, _, maps = self._run(frames, state)
        maps = ops.cast(maps, "float32")
        last = [maps[:, -1], clips[:, -1, ..., : self.channels]][: 1 + self.differences]
        return {"maps": maps, "state": ops.concatenate(last, axis=-1)}

    def _decode(self, winners: Tensor) -> Tensor:
        decoded = per_frame(self.levels[0].decoder, winners)
        return ops.cast(decoded[..., : self.channels], "float32")

    def inspect(self, frames: Tensor) -> dict[str, Tensor]:
        """Both streams' maps, winners and decoded frames. `prediction[:, t]` is of frame t + 1."""
        clips, static, states = self._run(frames)
        static_winners, winners = self.tiled_select(static), self.tiled_select(states)
        return {
            "normalized": clips[..., : self.channels],
            "static_maps": static,
            "static_winners": static_winners,
            "reconstruction": self._decode(static_winners),
            "maps": states,
            "winners": winners,
            "prediction": self._decode(winners),
        }

    def predict_next(self, frames: Tensor) -> dict[str, Tensor]:
        """The `next_frame`, `[batch, rows, cols, channels]`, in the units of `normalize`."""
        return {"next_frame": self._decode(self.tiled_select(self._run(frames)[2][:, -1:]))[:, 0]}

    def signatures(self) -> dict[str, Callable[..., dict[str, Tensor]]]:
        if not self.recurrent:
            return {"encode": self.encode}
        return {"encode": self.encode, "step": self.step, "predict_next": self.predict_next}

    def filters(self) -> np.ndarray:
        filters = ops.convert_to_numpy(self.levels[0].decoder.filters())[..., : self.channels]
        return filters.reshape(-1, math.gcd(len(filters), 16), *filters.shape[1:])


@keras.saving.register_keras_serializable("rwta_tf")
class WTAAutoencoder(RWTA):
    """The convolutional winner-take-all autoencoder (Makhzani and Frey, 2015).

    It is `RWTA` with a third convolution in the recurrence's place, and takes its arguments.
    """

    recurrent = False
