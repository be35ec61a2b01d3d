"""The Recurrent Winner-Take-All network (Santana, Emigh and Principe, 2016), and its baseline."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from rwta_tf.errors import UserError
from rwta_tf.layers import arguments
from rwta_tf.layers.coder import Coder, Streams
from rwta_tf.layers.normalization import ZCA, HistogramEqualization
from rwta_tf.layers.winner_take_all import WinnerTakeAll
from rwta_tf.models import live, rwta_extensions
from rwta_tf.models.base import VideoModel
from rwta_tf.models.objective import Batch, Objective
from rwta_tf.ops import device, pooling
from rwta_tf.ops.compiling import traced_once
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
        pool_time: `"last"` state, their `"mean"`, or `"motion"`: the mean and how much E changes.
        grid: The cells that features are averaged over.
        max_pool: `(size, stride)` of a max pooling before that.
        differences, stack, stack_grid, multitask_weight: The paper's future work; see
            `rwta_extensions`.
        **kwargs: See `VideoModel`.
    """

    recurrent = True
    neutral_settings = (*VideoModel.neutral_settings, "gradient", "lifetime", "winner_region")

    @arguments.recorded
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
        super().__init__(**kwargs)
        arguments.counts(filters=filters)
        arguments.odd_sizes(kernel_size=kernel_size)
        arguments.one_of("pool_time", pool_time, ("last", "mean", "motion"))
        arguments.pairs(grid=grid, stack_grid=stack_grid, max_pool=max_pool or (1, 1))
        arguments.require(isinstance(stack, Sequence), "stack", "a list such as [128]", stack)
        self.static_stream, self.grid = static_stream, tuple(grid)
        self.pooling = pooling.OfStreams(pool_time, max_pool and tuple(max_pool))
        self.equalization = HistogramEqualization() if equalize else None
        self.zca = ZCA() if zca else None
        if self.zca is not None:
            self.zca.build((None, self.channels))
        policy = self.dtype_policy
        self.tiled_select = WinnerTakeAll(region=winner_region, dtype=policy)

        def coder(inputs: int, width: int, decoder: int) -> Coder:
            select = WinnerTakeAll(gradient, lifetime, dtype=policy)
            sizes = (inputs, width, kernel_size, decoder)
            return Coder(*sizes, self.recurrent, state_limit, select, dtype=policy)

        self.extensions = rwta_extensions.Extensions(
            self.channels, differences, tuple(stack), tuple(stack_grid), multitask_weight
        )
        self.levels = [coder(self.extensions.input_channels, filters, decoder_size)]
        self.levels += self.extensions.upper_levels(coder, filters)
        size = self.pooling.size(filters, grid) + self.extensions.feature_size(self.pooling)
        self.finish_building(size)

    def coder(self) -> Coder:
        """E, R and D. As a property, Keras would save their weights under its name."""
        return self.levels[0]

    def _scaled(self, clips: Tensor) -> Tensor:
        clips = ops.cast(clips, "float32")
        return (clips if self.equalization is None else self.equalization(clips)) / 127.5 - 1.0

    def adapt(self, clips: Tensor) -> None:
        if self.zca is not None:
            self.zca.adapt(self._scaled(clips))

    def normalize(self, clips: Tensor) -> Tensor:
        """What the model explains: working-size clips in [-1, 1], then whitened if it does that."""
        return self._scaled(clips) if self.zca is None else self.zca(self._scaled(clips))

    def input_frames(self, clips: Tensor) -> list[Tensor]:
        """What the coder takes, frame by frame, for working-size clips."""
        if clips.shape[1] is None:
            raise UserError("RWTA trains on clips of one length. Batch them to a fixed length.")
        return ops.unstack(self.extensions.inputs(self.normalize(clips)), clips.shape[1], axis=1)

    def clip_losses(self, batch: Batch) -> dict[str, Tensor]:
        return self.coder().losses(self.input_frames(batch.clips), self.static_stream)

    def window_features(self, windows: Tensor) -> Tensor:
        return self.pooled(self.coder().streams(self.input_frames(windows)))

    def pooled(self, streams: Streams) -> Tensor:
        upper = self.extensions.upper_features(self, streams)
        return ops.concatenate([self.pooling(streams, self.grid), *upper], axis=-1)

    def encoder_variables(self) -> list[keras.Variable]:
        decoding = {id(w) for level in self.levels for w in level.decoder.weights}
        return [w for w in self.trainable_variables if id(w) not in decoding]

    def reset_recurrence(self) -> None:
        if self.recurrent:
            self.levels[-1].rnn.cell.pass_through()

    def objectives(self) -> dict[str, Objective]:
        # Lifetime sparsity compares the clips of a batch with each other.
        separable = self.coder().select.lifetime is None
        own = Objective(self.clip_losses, self.coder().trainable_variables, separable=separable)
        found = super().objectives() | {"unsupervised": own}
        return found | self.extensions.objectives(self, found)

    def clips_at_once(self, time: int, height: Size, width: Size) -> Size:
        pixels = (
            _CPU_PIXELS if device.tuned() else _ACCELERATOR_ENTRIES // (time * self.coder().filters)
        )
        if device.tuned() and self.coder().convolutions[0].kernel_size[0] > 3:
            # Training keeps a wide kernel's large spectra, so it takes fewer clips where it can.
            pixels = min(pixels, max(pixels // 2, 16 * self.coder().filters))
        return larger(pixels // (height * width), 1)

    def windows_at_once(self, height: Size, width: Size) -> Size:
        if device.tuned():
            return larger(_CPU_PIXELS // (height * width), 1)
        return super().windows_at_once(height, width)

    def _run(self, frames: Tensor, state: Tensor = None) -> tuple[Tensor, Tensor, Tensor]:
        """The coder's input and both streams' maps, for raw clips of any length."""
        filters, initial, carried = self.coder().filters, None, None
        if state is not None:
            initial = ops.cast(state[..., :filters], self.coder().compute_dtype)
            carried = state[..., filters:]
        clips = self.extensions.inputs(self.normalize(self.working_size(frames)), carried)
        static = per_frame(self._static_in_groups, clips)
        states = self.coder().rnn(static, initial_state=initial) if self.recurrent else static
        return clips, static, states

    def _static_in_groups(self, images: Tensor) -> Tensor:
        coder, (count, rows, cols, _) = self.coder(), ops.shape(images)

        def encode(indices: Tensor) -> tuple[Tensor]:
            return (ops.cast(coder.static_maps(ops.take(images, indices, axis=0)), "float32"),)

        most = 4 * self.clips_at_once(1, rows, cols)
        (maps,) = in_groups(encode, count, most, (rows, cols, self.coder().filters))
        return ops.cast(maps, coder.compute_dtype)

    def encode(self, frames: Tensor) -> dict[str, Tensor]:
        """Starts a stream: R's `maps`, `[batch, time, rows, cols, filters]`, and a `state`."""
        return self._advance(frames)

    def step(self, frames: Tensor, state: Tensor) -> dict[str, Tensor]:
        """Continues a stream from the `state` that `encode` or `step` returned."""
        if state is None:
            return self.encode(frames)
        live.check_finite(state)
        if device.is_concrete(state) and device.is_concrete(frames) and frames.ndim == 5:
            expected = (len(frames), *self.state_shape(*frames.shape[2:4]))
            if tuple(state.shape) != expected:
                raise UserError(
                    f"The state belongs to another batch or frame size: it should be {expected}, "
                    f"not {tuple(state.shape)}. Start a new stream with `encode`."
                )
        return self._advance(frames, state)

    @traced_once
    def _advance(self, frames: Tensor, state: Tensor = None) -> dict[str, Tensor]:
        clips, _, maps = self._run(frames, state)
        maps = ops.cast(maps, "float32")
        carried = clips[:, -1, ..., : self.extensions.carried_channels]
        return {"maps": maps, "state": ops.concatenate([maps[:, -1], carried], axis=-1)}

    def state_shape(self, height: Size, width: Size) -> tuple[Size, ...]:
        channels = self.coder().filters + self.extensions.carried_channels
        return (*self.working_size.output_size(height, width), channels)

    def window_codes(self, windows: Tensor) -> dict[str, Tensor]:
        return {"maps": self.encode(windows)["maps"]}

    def _decode(self, winners: Tensor) -> Tensor:
        decoded = per_frame(self.coder().decoder, winners)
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

    @traced_once
    def predict_next(self, frames: Tensor) -> dict[str, Tensor]:
        """The `next_frame`, `[batch, rows, cols, channels]`, in the units of `normalize`."""
        return {"next_frame": self._decode(self.tiled_select(self._run(frames)[2][:, -1:]))[:, 0]}

    def signatures(self) -> dict[str, Callable[..., dict[str, Tensor]]]:
        if not self.recurrent:
            return {"encode": self.encode}
        return {"encode": self.encode, "step": self.step, "predict_next": self.predict_next}

    def filters(self) -> np.ndarray:
        filters = ops.convert_to_numpy(self.coder().decoder.filters())[..., : self.channels]
        return filters.reshape(-1, math.gcd(len(filters), 16), *filters.shape[1:])


@keras.saving.register_keras_serializable("rwta_tf")
class WTAAutoencoder(RWTA):
    """The convolutional winner-take-all autoencoder (Makhzani and Frey, 2015).

    It is `RWTA` with a third convolution in the recurrence's place, and takes its arguments.
    """

    recurrent = False
