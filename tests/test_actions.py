"""The models for one's own footage, on planted classes."""

import goldens
import numpy as np
import pytest
import scipy.ndimage
import tensorflow as tf
from support import noise

import rwta_tf
from rwta_tf.data.reading.streaming import Reader
from rwta_tf.evaluation import readouts
from rwta_tf.layers import WorkingSize
from rwta_tf.models import RWTA
from rwta_tf.ops import optical_flow, poses
from rwta_tf.ops.compiling import compiled
from rwta_tf.ops.panning import pan
from rwta_tf.recipes.recipe import Evaluation

HEIGHT, WIDTH = 48, 64
ENTRIES = [name for name in rwta_tf.list_models() if name.endswith("_actions")]


def texture(rng, *shape):
    field = scipy.ndimage.gaussian_filter(rng.normal(size=shape), 1.5, mode="wrap")
    return field / field.std()


def scene(rng, speed=None, column=None, tint=(1, 1, 1), growth=0.0):
    """Five frames of a patterned disc before a still background. What is not given is random."""
    speed = rng.choice([-1, 1]) * rng.uniform(1, 1.5) if speed is None else speed
    row, column = rng.uniform(18, 30), rng.uniform(16, 48) if column is None else column
    background, pattern = 90 + 15 * texture(rng, HEIGHT, WIDTH), texture(rng, 64, 64)
    frames = []
    for time in range(-2, 3):
        y, x = np.mgrid[:HEIGHT, :WIDTH] - np.array([row, column + speed * time])[:, None, None]
        y, x = y / (1 + growth * time), x / (1 + growth * time)
        disc = 150 + 30 * scipy.ndimage.map_coordinates(pattern, [y + 32, x + 32], order=1)
        cover = np.clip(9 - np.hypot(y, x), 0, 1)[..., None]
        frames.append(cover * disc[..., None] * tint + (1 - cover) * background[..., None])
    return (frames + rng.normal(0, 1, (5, HEIGHT, WIDTH, 3))).clip(0, 255).astype("uint8")


# Two classes that differ in one way only. Both tints have the same brightness in grey.
PLANTED = {
    "direction": lambda rng, label: scene(rng, speed=(-1, 1)[label] * rng.uniform(1, 1.5)),
    "place": lambda rng, label: scene(rng, column=(18, 46)[label] + rng.uniform(-4, 4)),
    "colour": lambda rng, label: scene(rng, tint=[(1.2, 0.9, 1), (0.8, 1.1, 1)][label]),
    "time": lambda rng, label: scene(rng, speed=0, growth=0.1)[:: (1, -1)[label]],
}
LABELS = np.arange(48) % 2


@pytest.fixture(scope="module")
def footage():
    rng = np.random.default_rng(0)
    return {name: np.stack([draw(rng, y) for y in LABELS]) for name, draw in PLANTED.items()}


@pytest.fixture(scope="module", params=ENTRIES)
def model(request, footage):
    model = rwta_tf.load(request.param)
    model.fit_vocabulary([window for windows in footage.values() for window in windows[:24]])
    return model


@pytest.fixture(scope="module")
def extract(model):
    return compiled(model, model.window_features)


@pytest.mark.parametrize("difference", PLANTED)
def test_the_labels_decide_what_matters(difference, footage, model, extract):
    items = np.arange(len(LABELS))
    samples = readouts.Samples(extract(footage[difference]), LABELS, items, items)
    fitted = readouts.fit_videos(samples[:24], 2, Evaluation(), model.feature_blocks())
    assert np.mean(fitted.logits(samples.features[24:]).argmax(axis=1) == LABELS[24:]) > 0.9


def test_a_mirror_changes_only_side_and_place(footage, model, extract):
    windows, blocks = footage["direction"], model.feature_blocks()
    own, mirrored = extract(windows), extract(windows[:, :, :, ::-1])
    assert sum(block.stop - block.start for block in blocks.values()) == own.shape[1] <= 1024
    for name, sign in {"look": 1, "move": 1, "colour": 1, "side": -1}.items():
        assert np.abs(own[:, blocks[name]]).max() > 0.05
        np.testing.assert_allclose(
            mirrored[:, blocks[name]], sign * own[:, blocks[name]], atol=2e-3, err_msg=name
        )


@pytest.mark.parametrize("name", ["IBSCActions", "RWTAActions"])
def test_training_keeps_the_channels_in_mirrored_pairs(name):
    model, clip = goldens.make(name), noise(1, 3, 16, 20, 1) / np.float32(128) - 1
    before = model.energies(clip).move
    goldens.losses_of_fit(model, name)
    own, mirrored = (np.array(model.energies(x).move) for x in (clip, clip[:, :, :, ::-1]))
    assert np.abs(own - before).max() > 0.01 * own.max()
    np.testing.assert_allclose(mirrored[:, :, ::-1, ::-1], own, atol=1e-4 * own.max())


def test_a_pan_moves_each_clip_at_its_own_steady_speed():
    pixels = noise(40, 5, 16, 16, 1)
    places = np.broadcast_to(np.stack(np.mgrid[:16, :16], axis=-1), (40, 5, 16, 16, 2))
    steps = np.diff(pan(places.astype("float32"), pixels, 2), axis=1)
    assert steps.shape == (40, 4, 8, 8, 2)
    speeds = steps[:, :1, :1, :1]
    np.testing.assert_array_equal(steps, np.broadcast_to(speeds, steps.shape))
    assert set(speeds.ravel()) == {-2, -1, 0, 1, 2}


def test_flat_and_tiny_frames_give_finite_features(extract):
    for windows in (np.full((1, 5, 30, 40, 3), 7, "uint8"), noise(2, 5, 2, 3, 3)):
        assert np.isfinite(extract(windows)).all()


@pytest.mark.parametrize("contrast", [10, 40])
@pytest.mark.parametrize("speed", [0.4, 1.0])
def test_flow_is_four_fifths_of_the_velocity_whatever_the_contrast(contrast, speed):
    """Its ridge shrinks it by the same share at any speed."""
    picture = 128 + contrast * texture(np.random.default_rng(0), HEIGHT, WIDTH)
    true = speed * np.array([0.5, -1.0])
    frames = [scipy.ndimage.shift(picture, t * true, mode="grid-wrap") for t in range(5)]
    flow = optical_flow.measure(np.clip(frames, 0, 255).astype("uint8")[None, ..., None])
    np.testing.assert_allclose(np.median(flow.velocity, axis=(0, 1, 2)) / true, 0.8, atol=0.04)


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ((16, 16), (64, 64)),
        ((60, 80), (60, 80)),
        ((240, 320), (120, 160)),
        ((1080, 1920), (103, 184)),
    ],
)
def test_fitting_a_frame_keeps_its_picture_and_is_done_once(size, expected):
    def ramp(rows, cols):
        return 100 * ((np.arange(rows)[:, None] + 0.5) / rows + (np.arange(cols) + 0.5) / cols)

    layer = WorkingSize((120, 160), "fit")
    result = np.array(layer(ramp(*size).round().astype("uint8")[None, None, ..., None]))
    assert result.shape[2:4] == expected == layer.output_size(*expected)
    inner = np.s_[3:-3, 3:-3]
    np.testing.assert_allclose(result[0, 0, ..., 0][inner], ramp(*expected)[inner], atol=1.2)


@pytest.mark.parametrize("region", [None, (0.1, 0.25, 0.8, 1.0)])
@pytest.mark.parametrize("size", [(7, 9), (40, 50), (203, 331)])
def test_the_reader_shrinks_as_the_model_and_its_graph_do(size, region):
    model = RWTA(filters=2, frame_size=(20, 24), resize="fit", channels=3, region=region)
    frames, layer = noise(1, 2, *size, 3), model.working_size
    graph = tf.function(layer, [tf.TensorSpec([None] * 5, "uint8")], autograph=False)
    shrunk = Reader(model).shrink(list(frames[0]))
    np.testing.assert_array_equal(shrunk, layer(frames)[0])
    np.testing.assert_array_equal(shrunk, graph(frames)[0])


@pytest.mark.parametrize("size", [4, 6])
def test_pose_energy_is_that_of_a_strided_correlation(size):
    rng, stride = np.random.default_rng(0), size // 2
    filters = rng.normal(size=(2, 4, size, size, 1)).astype("float32")
    clips = rng.normal(size=(2, 3, 4 * stride, 5 * stride, 1)).astype("float32")
    margins = (stride // 2, stride - stride // 2)
    padded = np.pad(clips[..., 0], ((0, 0), (0, 0), margins, margins))
    views = np.lib.stride_tricks.sliding_window_view(padded, (size, size), axis=(2, 3))
    responses = np.einsum("ntrcyx,jfyx->ntrcfj", views[:, :, ::stride, ::stride], filters[..., 0])
    energy, change, *_ = poses.energies(tf.constant(filters), tf.constant(clips))
    for found, values in ((energy, responses), (change, np.diff(responses, axis=1))):
        np.testing.assert_allclose(found, np.square(values).sum(axis=-1).mean(axis=1), rtol=1e-4)
