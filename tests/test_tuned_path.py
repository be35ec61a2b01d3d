"""The tuned CPU path against SciPy, NumPy and the plain path."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy import signal
from support import noise

from rwta_tf import layers
from rwta_tf.models import RWTA, Batch
from rwta_tf.ops import device, winners
from rwta_tf.ops.convolution import convolver, directly
from rwta_tf.ops.resampling import area_resize_raw
from rwta_tf.ops.shapes import in_groups

OPEN_MAPS = tf.TensorSpec((None, None, None, 16))


@pytest.fixture(autouse=True)
def winograd_for_narrow_layers(monkeypatch):
    monkeypatch.setattr("rwta_tf.ops.convolution._MIN_CHANNELS", 16)


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape).astype("float32")


def assert_close(actual, expected, tolerance=3e-5):
    assert actual.shape == expected.shape
    assert np.linalg.norm(actual - expected) <= tolerance * np.linalg.norm(expected)


def scipy_conv(maps, kernel):
    margin = (len(kernel) // 2,) * 2
    padded = np.pad(maps.astype("float64"), ((0, 0), margin, margin, (0, 0)))
    filters = np.moveaxis(kernel.astype("float64"), -1, 0)
    return np.concatenate([signal.correlate(padded, f[None], "valid") for f in filters], axis=-1)


@pytest.mark.parametrize("size", [3, 5])
def test_convolution_with_open_shapes_equals_scipy(size):
    kernel = normal(0, size, size, 16, 17)
    with device.use_tuned(True):
        convolve = tf.function(lambda x: convolver(kernel)(x), autograph=False)
        convolve = convolve.get_concrete_function(OPEN_MAPS)
    assert "Conv2D" not in {op.type for op in convolve.graph.get_operations()}
    for shape in [(1, 1, 1), (2, 8, 4), (3, 7, 13), (1, 70, 97)]:
        maps = normal(1, *shape, 16)
        assert_close(convolve(maps).numpy(), scipy_conv(maps, kernel))


@pytest.mark.parametrize("padding", ["same", "valid"])
def test_a_single_map_never_reaches_the_vendor_alone(padding):
    kernel, inside = normal(0, 5, 5, 16, 3), slice(None) if padding == "same" else slice(2, -2)
    with device.use_tuned(True):
        graph = tf.function(lambda x: directly(x, kernel, padding), autograph=False)
        single = graph.get_concrete_function(tf.TensorSpec((1, 9, 9, 16))).graph
        convolve = graph.get_concrete_function(OPEN_MAPS)
    assert [op.inputs[0].shape[0] for op in single.get_operations() if op.type == "Conv2D"] == [2]
    for shape in [(1, 5, 5), (1, 6, 9), (1, 11, 8), (3, 7, 13)]:
        maps = normal(1, *shape, 16)
        assert_close(convolve(maps).numpy(), scipy_conv(maps, kernel)[:, inside, inside])


@pytest.mark.parametrize("size", [3, 5])
@pytest.mark.parametrize("widths", [(16, 16), (16, 24)])
def test_summed_convolutions_have_the_plain_gradients(size, widths):
    kernels = [tf.constant(normal(i, size, size, n, 16)) for i, n in enumerate(widths)]
    maps = [tf.constant(normal(2 + i, 2, 9, 6, n)) for i, n in enumerate(widths)]

    def run(tuned):
        with device.use_tuned(tuned), tf.GradientTape() as tape:
            tape.watch(kernels + maps)
            y = convolver(*kernels)(*maps)
        return [y, *tape.gradient(y, kernels + maps, tf.constant(normal(4, *y.shape)))]

    for tuned, plain in zip(run(True), run(False), strict=True):
        assert_close(tuned.numpy(), plain.numpy())


@pytest.mark.parametrize(
    ("rows", "cols", "size", "colours"), [(6, 9, 5, 3), (2, 3, 7, 1), (5, 4, 5, 9)]
)
def test_decoding_winners_equals_numpy_when_they_tie(rows, cols, size, colours):
    maps = np.round(normal(0, 3, rows, cols, 16))
    maps[0, ..., 0], maps[1, ..., 1] = 0, -2
    filters, margin = normal(1, 16, size, size, colours), size // 2
    canvas = np.zeros((3, rows + 2 * margin, cols + 2 * margin, colours))
    for image, channel in np.ndindex(3, 16):
        one = maps[image, ..., channel]
        row, col = np.unravel_index(one.argmax(), one.shape)
        canvas[image, row : row + size, col : col + size] += one.max() * filters[channel]
    decode = tf.function(lambda x: winners.decode(x, filters), [OPEN_MAPS], autograph=False)
    assert_close(decode(maps).numpy(), canvas[:, margin:-margin, margin:-margin])


def small_model(kernel_size):
    keras.utils.set_random_seed(0)
    # A limit this low binds at some pixels and not at others.
    model = RWTA(16, kernel_size, 5, channels=3, window=3, state_limit=0.7)
    for seed, weight in enumerate(model.trainable_variables):
        weight.assign_add(0.02 * normal(seed, *weight.shape))
    return model, np.random.default_rng(0).integers(0, 256, (2, 3, 10, 13, 3), "uint8")


def outputs(model, clips):
    with tf.GradientTape() as tape:
        losses = model.clip_losses(Batch(clips))["loss"]
    return [losses, model.window_features(clips), *tape.gradient(losses, model.trainable_variables)]


def in_a_loop(model, clips, like):
    zeros = [tf.zeros_like(x) for x in like]
    return tf.while_loop(
        lambda i, _: i < 1, lambda i, _: (i + 1, outputs(model, clips[i:])), (0, zeros),
        shape_invariants=(tf.TensorShape(()), [tf.TensorShape(None)] * len(like)),
    )[1]  # fmt: skip


@pytest.mark.parametrize("kernel_size", [3, 5])
@pytest.mark.parametrize("mode", ["open shapes in a loop", "compiled"])
def test_tuned_model_equals_plain(kernel_size, mode):
    model, clips = small_model(kernel_size)
    with device.use_tuned(False):
        expected = outputs(model, tf.constant(clips))
    if mode == "compiled":
        run = tf.function(lambda x: outputs(model, x), jit_compile=True, autograph=False)
    else:
        spec = tf.TensorSpec((None, 3, None, None, 3), "uint8")
        run = tf.function(lambda x: in_a_loop(model, x, expected), [spec], autograph=False)
    with device.use_tuned(True):
        actual = run(clips)
    for tuned, plain in zip(actual, expected, strict=True):
        assert_close(tuned.numpy(), plain.numpy(), 1e-4)


def test_hand_written_gradients_equal_automatic_ones(monkeypatch):
    model, clips = small_model(3)
    with device.use_tuned(False):
        actual = outputs(model, tf.constant(clips))
        monkeypatch.setattr(
            "rwta_tf.layers.conv_rnn.mean_square", lambda x: tf.reduce_mean(x * x, -1, True)
        )
        expected = outputs(model, tf.constant(clips))
    for by_hand, automatic in zip(actual, expected, strict=True):
        assert_close(by_hand.numpy(), automatic.numpy())


@pytest.mark.parametrize("mode", ["tuned", "plain", "compiled"])
@pytest.mark.parametrize(("height", "width"), [(37, 53), (120, 301), (24, 32)])
def test_raw_frames_shrink_to_the_mean_of_each_cell(height, width, mode):
    frames = noise(1, 2, height, width, 3)
    # With each pixel repeated, every cell covers a whole number of them.
    expected = frames.repeat(9, axis=2).reshape(2, 9, height, width, 3).mean(axis=2)
    expected = expected.repeat(16, axis=2).reshape(2, 9, 16, width, 3).mean(axis=3)
    shrink = tf.function(area_resize_raw, jit_compile=mode == "compiled", autograph=False)
    with device.use_tuned(mode != "plain"):
        np.testing.assert_allclose(shrink(frames[0], 9, 16), expected, atol=0.01)


@pytest.mark.parametrize("resize", ["shrink", "exact"])
def test_the_papers_models_see_the_same_pixels_on_either_path(resize):
    frames, layer = noise(1, 2, 272, 640, 3), layers.WorkingSize(resize=resize)
    with device.use_tuned(False):
        expected = layer(frames)
    np.testing.assert_array_equal(layer(frames), expected)


@pytest.mark.parametrize(("count", "most"), [(1, 3), (7, 3), (9, 3), (5, 1)])
def test_groups_give_every_row_once_and_never_copy_the_whole_result(count, most):
    def squares(count):
        def of_group(indices):
            return (tf.cast(tf.stack([indices, indices**2], axis=1), "float32"),)

        return in_groups(of_group, count, most, (2,))[0]

    graph = tf.function(squares, [tf.TensorSpec([], "int32")], autograph=False)
    np.testing.assert_array_equal(graph(count), [[n, n * n] for n in range(count)])
    assert "Scatter" not in str(graph.get_concrete_function().graph.as_graph_def())
