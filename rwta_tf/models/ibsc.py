"""Independent Bilinear Sparse Coding (Gklezakos and Rao, 2019), and its shared-pose baseline."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from rwta_tf.layers import arguments
from rwta_tf.layers.bilinear import BilinearConvTranspose
from rwta_tf.layers.learned_solver import LearnedSolver
from rwta_tf.layers.normalization import SubtractiveNormalization
from rwta_tf.models.base import Batch, Objective, VideoModel
from rwta_tf.ops import alternation, convex, device, motion, pooling
from rwta_tf.ops.dictionary import Dictionary, lipschitz
from rwta_tf.ops.shapes import Size, Tensor, ceil_div, fold_time, in_groups, larger, per_frame

# The alternation's safe step is far too careful for sparse codes; this multiple still converges.
_ALTERNATION_BOOST = 2.0
# The second level's filter side and λ.
_UPPER_KERNEL, _UPPER_SPARSITY = 4, 5.0


@keras.saving.register_keras_serializable("rwta_tf")
class IBSC(VideoModel):
    """Explains a window of frames by what is there, r, and how each feature is posed, x:

        L = Σ_t ‖I_t − Σ_ij (r_i x_ijt) *ᵀ B_ij‖² + γ|r|₁ + λ_G Σ_j ‖G_j‖² + λ_U Σ_i ‖U_i‖²

    with r ≥ 0 constant over the window, x_i in the simplex of radius ρ, and γ = 2ρ·`sparsity`.
    Training solves for r and x, then takes a gradient step on U and G.

    Args:
        features, transforms, kernel_size: See `BilinearConvTranspose`.
        sigma: See `SubtractiveNormalization`.
        sparsity: λ when encoding. Lower reconstructs better with more non-zeros.
        train_sparsity: λ at the start of training and from its middle on. A high one forms
            clean groups; a low one refines them.
        radius: ρ. It only trades the scale of r against that of x.
        weight_decay: `(λ_G, λ_U)`.
        solver: `"convex"`, or the paper's `"alternation"`.
        train_iterations: Solver steps for each training batch.
        iterations: The most solver steps when encoding.
        tolerance: The relative duality gap at which a window stops early.
        encoder_steps: The learned steps of the fast encoder; 0 for none. They are used only
            while the dictionary is the one that the `encoder` stage fitted them to.
        encoder_bias: What that stage minimises: the objective with λ times the first number, plus
            the second times a smooth count of non-zeros. Short solvers err towards faint, dense
            codes, and this leans the other way.
        grid: The cells that features are pooled over.
        stack: `(features, transforms)` of a second IBSC, which learns in the stage `level2` and
            adds its features. Its frames are r, scaled by how much of it each frame uses (Σ_j x)
            and max-pooled by two.
        **kwargs: See `VideoModel`.
    """

    shares_pose = False

    def __init__(
        self,
        features: int = 36,
        transforms: int = 8,
        kernel_size: int = 12,
        sigma: float = 3.0,
        sparsity: float = 2.0,
        train_sparsity: Sequence[float] = (12.0, 3.0),
        radius: float = 1.0,
        weight_decay: Sequence[float] = (1e-3, 1e-3),
        solver: str = "convex",
        train_iterations: int = 15,
        iterations: int = 60,
        tolerance: float = 0.02,
        encoder_steps: int = 20,
        encoder_bias: Sequence[float] = (0.6, 0.023),
        grid: Sequence[int] = (4, 4),
        stack: Sequence[int] | None = None,
        **kwargs: Any,
    ) -> None:
        options = {k: v for k, v in locals().items() if k not in ("self", "kwargs", "__class__")}
        super().__init__(**{**kwargs, "dtype": "float32"})
        arguments.one_of("solver", solver, ("convex", "alternation")[self.shares_pose :])
        arguments.positive(sparsity=sparsity, radius=radius, tolerance=tolerance)
        arguments.pairs(train_sparsity=train_sparsity, weight_decay=weight_decay, grid=grid)
        arguments.pairs(encoder_bias=encoder_bias, stack=stack or (1, 1))
        arguments.positive(train_sparsity=min(train_sparsity))
        arguments.counts(train_iterations=train_iterations, iterations=iterations)
        self.sparsity, self.train_sparsity, self.radius = sparsity, tuple(train_sparsity), radius
        self.solver, self.train_iterations = solver, train_iterations
        self.iterations, self.tolerance = iterations, tolerance
        self.encoder_bias = tuple(encoder_bias)
        self.weight_decay, self.grid = tuple(weight_decay), tuple(grid)
        self.normalization = SubtractiveNormalization(sigma)
        self.bilinear = BilinearConvTranspose(features, transforms, kernel_size, self.channels)
        shape = (transforms, features, kernel_size, kernel_size, self.channels)
        learned = encoder_steps and solver == "convex"
        self.encoder = LearnedSolver(encoder_steps, shape) if learned else None
        self.upper, sizes = None, [(features, transforms)]
        if stack:
            self.upper = BilinearConvTranspose(stack[0], stack[1], _UPPER_KERNEL, features)
            self.upper_normalization = SubtractiveNormalization(sigma=2.0, floor=0.05)
            sizes.append((stack[0], stack[1]))
        self.finish_building(sum(f * (2 * grid[0] * grid[1] + 3 * t) for f, t in sizes), options)

    def normalize(self, clips: Tensor, margin: int = 0) -> Tensor:
        """What the model explains: working-size clips less their local mean, at unit variance."""
        return self.normalization(ops.cast(clips, "float32"), margin=margin)

    def infer(self, dictionary: Dictionary, blocks: Tensor, filters: Tensor) -> Tensor:
        """z = r·x by the fast encoder if it suits the dictionary, else by the solver."""
        encoder = self.encoder
        if encoder is None:
            return self.solve(dictionary, blocks, filters)[0]
        return ops.cond(
            encoder.suits(filters, self.sparsity),
            lambda: encoder.solve(dictionary, blocks, self.sparsity),
            lambda: self.solve(dictionary, blocks, filters)[0],
        )

    def solve(self, dictionary: Dictionary, blocks: Tensor, filters: Tensor) -> tuple[Tensor, ...]:
        """z by the solver, and the residual that certifies it."""
        if self.solver == "convex":
            state = convex.solve(dictionary, blocks, self.sparsity, self.iterations, self.tolerance)
            return state.codes, state.dual
        codes = self._alternate(dictionary, blocks, filters, self.sparsity, self.iterations)
        return codes, blocks - dictionary.synthesize(codes)

    def _alternate(
        self, dictionary: Dictionary, blocks: Tensor, filters: Tensor, sparsity: Tensor, count: int
    ) -> Tensor:
        step = _ALTERNATION_BOOST / lipschitz(filters)
        r, x = alternation.solve(dictionary, blocks, sparsity, count, step, self.shares_pose)
        return r * x

    def _training_clips(self, clips: Tensor) -> Tensor:
        # A crop's border lacks half its neighbours, so its local mean is not the whole frame's.
        margin = round(2 * self.normalization.sigma)
        roomy = all(n is None or n > 4 * margin for n in clips.shape[2:4])
        return self.normalize(clips, margin if roomy else 0)

    def clip_losses(self, batch: Batch) -> dict[str, Tensor]:
        """Eq. 4 at the inferred codes, divided by the clip's pixel count."""
        first, last = self.train_sparsity
        sparsity = first + (last - first) * ops.minimum(2.0 * batch.progress, 1.0)
        return self._dictionary_losses(self.bilinear, self._training_clips(batch.clips), sparsity)

    def _upper_losses(self, upper: BilinearConvTranspose, batch: Batch) -> dict[str, Tensor]:
        presence = self._presence(self._maps(self._training_clips(batch.clips)))
        return self._dictionary_losses(upper, ops.stop_gradient(presence), _UPPER_SPARSITY)

    def _dictionary_losses(
        self, level: BilinearConvTranspose, clips: Tensor, sparsity: Tensor
    ) -> dict[str, Tensor]:
        filters = level.filters()
        dictionary = Dictionary(filters, ops.shape(clips))
        codes = ops.stop_gradient(self._rough_codes(ops.stop_gradient(filters), clips, sparsity))
        weights = zip(self.weight_decay, (level.G, level.U), strict=True)
        decay = sum(rate * ops.sum(ops.square(weight)) for rate, weight in weights)
        value = convex.objective(dictionary, dictionary.to_blocks(clips), codes, sparsity)
        count = dictionary.per_clip(ops.sign(codes))
        return _per_pixel(dictionary, loss=2.0 * value + decay, nonzeros=count)

    def _rough_codes(self, filters: Tensor, clips: Tensor, sparsity: Tensor) -> Tensor:
        """z after `train_iterations` steps of the solver."""
        dictionary, count = Dictionary(filters, ops.shape(clips)), self.train_iterations
        blocks = dictionary.to_blocks(clips)
        if self.solver == "convex":
            return convex.solve(dictionary, blocks, sparsity, count).codes
        return self._alternate(dictionary, blocks, filters, sparsity, count)

    def _encoder_losses(self, encoder: LearnedSolver, batch: Batch) -> dict[str, Tensor]:
        # A crop has unit variance, but the parts of a whole frame range from faint to stark. The
        # pixels' checksum stands in for a random number, which keeps a step free of state.
        draw = ops.sum(ops.cast(batch.clips, "int32"), axis=(1, 2, 3, 4), keepdims=True) % 16
        contrast = ops.power(2.0, ops.cast(draw, "float32") / 6.0 - 1.5)
        clips = contrast * self._training_clips(batch.clips)
        dictionary = Dictionary(ops.stop_gradient(self.bilinear.filters()), ops.shape(clips))
        blocks = dictionary.to_blocks(clips)
        codes = encoder.solve(dictionary, blocks, self.sparsity, unroll=True)
        lenience, tidiness = self.encoder_bias
        value = convex.objective(dictionary, blocks, codes, lenience * self.sparsity)
        litter = dictionary.per_clip(codes / (codes + 0.05))
        count = dictionary.per_clip(ops.sign(codes))
        figures = _per_pixel(dictionary, cost=value + tidiness * litter, nonzeros=count)
        # Bold steps can overshoot wildly on some clip; the logarithm keeps that from swamping Adam.
        return figures | {"loss": ops.log(figures["cost"] + 0.05)}

    def objectives(self) -> dict[str, Objective]:
        found = {"unsupervised": Objective(self.clip_losses, self.bilinear.trainable_variables)}
        if (upper := self.upper) is not None:
            losses = functools.partial(self._upper_losses, upper)
            found["level2"] = Objective(losses, upper.trainable_variables)
        if (encoder := self.encoder) is not None:
            found["encoder"] = Objective(
                functools.partial(self._encoder_losses, encoder),
                encoder.corrections,
                finish=lambda: encoder.remember(self.bilinear.filters(), self.sparsity),
                needed=lambda: not encoder.suits(self.bilinear.filters(), self.sparsity),
            )
        return found

    def _maps(self, clips: Tensor) -> Tensor:
        """z of normalised windows, `[batch, time, rows, cols, features, transforms]`."""
        filters = self.bilinear.filters()
        dictionary = Dictionary(filters, ops.shape(clips))
        return dictionary.to_maps(self.infer(dictionary, dictionary.to_blocks(clips), filters))

    def _presence(self, z: Tensor) -> Tensor:
        """What the second level explains."""
        return self.upper_normalization(ops.sqrt(per_frame(pooling.halve, ops.sum(z, axis=-1))))

    def window_features(self, windows: Tensor) -> Tensor:
        levels = [self._maps(self.normalize(windows))]
        if self.upper is not None:
            presence, filters = self._presence(levels[0]), self.upper.filters()
            codes = self._rough_codes(filters, presence, _UPPER_SPARSITY)
            levels.append(Dictionary(filters, ops.shape(presence)).to_maps(codes))
        parts = [pooling.of_codes(z, self.window, self.grid) for z in levels]
        return ops.concatenate(parts, axis=-1)

    def clips_at_once(self, time: int, height: Size, width: Size) -> Size:
        return larger((2**18 if device.tuned() else 2**24) // (time * height * width), 1)

    def windows_at_once(self, height: Size, width: Size) -> Size:
        return 1  # A window converges on its own, and its codes alone fill a CPU's cache.

    def encode(self, frames: Tensor) -> dict[str, Tensor]:
        """The codes of raw frames, in consecutive windows; a short one repeats its last frame.

        Returns `r`, `[batch, windows, rows, cols, features]`, and `x`,
        `[batch, time, rows, cols, features, transforms]`, which is zero wherever r is.
        """
        return self._by_window(frames, ("r", "x"), exact=False)

    def encode_exact(self, frames: Tensor) -> dict[str, Tensor]:
        """`encode` by the solver, with each window's relative `duality_gap`."""
        return self._by_window(frames, ("r", "x", "duality_gap"), exact=True)

    def reconstruct(self, frames: Tensor) -> dict[str, Tensor]:
        """The `normalized` frames and their `reconstruction` from `encode`'s codes."""
        return self._by_window(frames, ("normalized", "reconstruction"), exact=False)

    def motion(self, frames: Tensor) -> Tensor:
        """Working-size pixels a frame (down, across), `[batch, windows, rows, cols, 2]`."""
        return self._by_window(frames, ("velocity",), exact=False)["velocity"]

    def _by_window(self, frames: Tensor, names: Sequence[str], exact: bool) -> dict[str, Tensor]:
        clips, filters = self.working_size(frames), self.bilinear.filters()
        batch, time, *frame = ops.shape(clips)
        count, images = ceil_div(time, self.window), fold_time(clips)
        dictionary = Dictionary(filters, (1, self.window, *frame))
        grid = (dictionary.rows, dictionary.cols, dictionary.features)
        whole = {"r": grid, "duality_gap": (), "velocity": (*grid[:2], 2)}
        framewise = {"x": (*grid, dictionary.transforms), "normalized": frame}
        framewise["reconstruction"] = frame

        def one_window(index: Tensor) -> tuple[Tensor, ...]:
            within = ops.minimum(index % count * self.window + ops.arange(self.window), time - 1)
            window = ops.take(images, index // count * time + within, axis=0)[None]
            outputs = self._explain(dictionary, filters, self.normalize(window), exact)
            return tuple(outputs[name]() for name in names)

        shapes = [whole[n] if n in whole else (self.window, *framewise[n]) for n in names]
        results = {}
        for name, value in zip(
            names, in_groups(one_window, batch * count, 1, *shapes), strict=True
        ):
            if name in whole:
                results[name] = ops.reshape(value, (batch, count, *whole[name]))
            else:
                value = ops.reshape(value, (batch, count * self.window, *framewise[name]))
                results[name] = value[:, :time]
        return results

    def _explain(
        self, dictionary: Dictionary, filters: Tensor, clip: Tensor, exact: bool
    ) -> dict[str, Callable[[], Tensor]]:
        blocks = dictionary.to_blocks(clip)
        if exact:
            codes, dual = self.solve(dictionary, blocks, filters)
        else:
            codes, dual = self.infer(dictionary, blocks, filters), None
        r = ops.max(ops.sum(codes, axis=0), axis=1, keepdims=True) / self.radius
        maps = (1, dictionary.rows, dictionary.cols, dictionary.features)
        return {
            "r": lambda: ops.reshape(ops.transpose(r[:, 0]), maps),
            "x": lambda: dictionary.to_maps(codes * (1.0 / ops.maximum(r, 1e-20))),
            "duality_gap": lambda: convex.duality_gap(
                dictionary, blocks, codes, dual, self.sparsity
            ),
            "velocity": lambda: motion.velocity(filters, dictionary.to_maps(codes)),
            "normalized": lambda: clip,
            "reconstruction": lambda: dictionary.to_clips(dictionary.synthesize(codes)),
        }

    def signatures(self) -> dict[str, Callable[..., dict[str, Tensor]]]:
        methods = (self.encode, self.encode_exact, self.reconstruct)
        return {method.__name__: method for method in methods}

    def filters(self) -> np.ndarray:
        return ops.convert_to_numpy(self.bilinear.filters())


@keras.saving.register_keras_serializable("rwta_tf")
class BSC(IBSC):
    """Bilinear sparse coding (Grimes and Rao, 2005): all features at a site share one x.

    That makes inference non-convex, so it runs on the alternation, and its `duality_gap`
    measures the distance to IBSC's optimum. It takes `IBSC`'s arguments.
    """

    shares_pose = True

    def __init__(self, solver: str = "alternation", **kwargs: Any) -> None:
        super().__init__(solver=solver, **kwargs)


def _per_pixel(dictionary: Dictionary, **totals: Tensor) -> dict[str, Tensor]:
    pixels = dictionary.time * dictionary.height * dictionary.width * dictionary.channels
    return {name: total / ops.cast(pixels, "float32") for name, total in totals.items()}
