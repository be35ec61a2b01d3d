"""Every recipe from start to end, shrunk, on made-up data in each real layout."""

import gzip
import os
import tarfile
import zipfile

import keras
import numpy as np
import PIL.Image
import pytest
import ruamel.yaml
import tensorflow as tf
import tensorflow_datasets as tfds
from keras import ops
from support import SMALL, noise, stripes, write_video

import rwta_tf
from rwta_tf import UserError
from rwta_tf.data import animation
from rwta_tf.data.papers import faces, image_files
from rwta_tf.data.papers.in_memory import Stills
from rwta_tf.data.reading import sources
from rwta_tf.recipes import catalog, resolving
from rwta_tf.saving import weights
from rwta_tf.training import stages

LABELS = np.arange(24) % 2


def digits(side, channels, seed=0):
    """Dark images for class 0 and bright ones for class 1."""
    return (
        noise(24, side, side, channels, seed=seed) // 4
        + (150 * LABELS).astype("uint8")[:, None, None, None]
    )


# Three objects in eight views: upright stripes, flat stripes, and grain.
VIEWS = np.stack([stripes(0, 8), stripes(1, 8).swapaxes(1, 2), noise(8, 32, 32, 3) // 4])
# These entries are ibsc_actions, fitted to a data set. test_zoo.py tries them on it.
EXAMPLES = ("ibsc_ped2", "ibsc_thermal")
RECIPES = [name for name in rwta_tf.list_models() if name not in EXAMPLES]
_TINY = "model.filters=4,model.window=4,data.clip_length=4"
# The action models get one word: with more, each of these uniform patterns would have its own.
SHRUNK = {
    "bsc_youtube": (
        "videos",
        ",".join(o for o in SMALL["ibsc_youtube"].split(",") if "encoder" not in o),
    ),
    "dpcn_coil100": (
        "views.npz",
        "model.iterations=8,model.cause_sparsity=0.01,model.window=2,data.clip_length=2,"
        "stages.level2.steps=1,model.states=[4,4],model.causes=[4,4],evaluation.readout=svm",
    ),
    "ibsc_actions": (
        "videos",
        "model={features: 8, scales: [1], window: 3, words: 1},data.crop=16,data.labels=folders",
    ),
    "ibsc_youtube": ("videos", SMALL["ibsc_youtube"] + ",model.stack=[2,2],stages.level2.steps=1"),
    "rwta_actions": (
        "videos",
        "model={filters: 16, scales: [1], window: 3, words: 1},data.labels=folders",
    ),
    "rwta_cifar10": (
        "colour.npz",
        f"{_TINY},stages.supervised.steps=60,stages.multitask.steps=1,evaluation.scratch.steps=2",
    ),
    "rwta_coil100": (
        "views.npz",
        "model.filters=4,model.window=2,data.clip_length=3,evaluation.readout=svm",
    ),
    "rwta_honda": ("honda", _TINY),
    "rwta_mnist": ("grey.npz", f"{_TINY},model.stack=[4],stages.level2.steps=1"),
    "rwta_ucf101": ("videos", f"{_TINY},model.differences=true,data.group_pattern=null"),
    "rwta_umist": ("faces.npz", _TINY),
    "rwta_youtube": ("videos", SMALL["rwta_youtube"]),
    "wta_ae_mnist": ("grey.npz", f"{_TINY},evaluation.label_counts=[4]"),
}


@pytest.fixture(scope="module")
def data(tmp_path_factory, videos):
    root = tmp_path_factory.mktemp("data")
    (root / "videos").symlink_to(videos)
    for name, shape in {"grey": (28, 1), "colour": (32, 3)}.items():
        x, unseen = (digits(*shape, seed).squeeze() for seed in (0, 1))
        np.savez(root / name, x_train=x, y_train=LABELS, x_test=unseen[:8], y_test=LABELS[:8])
    np.savez(root / "views", images=VIEWS)
    heads = np.concatenate([stripes(0, 12), stripes(0, 12).swapaxes(1, 2)])
    np.savez(root / "faces", frames=heads[..., 0], person=np.sort(LABELS), video=np.sort(LABELS))
    for split in ("training", "testing"):
        write_video(root / "honda" / split / "ann" / "a.mkv", heads[:12])
        write_video(root / "honda" / split / "bob" / "b.mkv", heads[12:])
    return root


@pytest.mark.slow
@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_runs_from_start_to_end(name, data, tmp_path, monkeypatch):
    # Stripes are no faces; the detector has its own test.
    monkeypatch.setattr(faces, "crops", lambda video: [frame for _, frame in video.frames()])
    source, overrides = SHRUNK[name]
    result = rwta_tf.train(
        name,
        data=data / source,
        model_dir=tmp_path,
        train_steps=2,
        batch_size=4,
        params_override=overrides,
    )
    assert result["diagnostics"]["held out"]
    assert "data:image/png;base64" in (tmp_path / "report.html").read_text()
    served = tf.saved_model.load(result["export"]).signatures["serving_default"]
    frames = noise(1, 4, 30, 34, 3)
    outputs = served(frames=frames)
    np.testing.assert_allclose(outputs["features"], rwta_tf.load(tmp_path)(frames), atol=1e-3)
    assert ("label" in outputs) == bool(result["scores"]) == ("youtube" not in name)
    for row in list(result["scores"].values())[:1]:
        assert {"model", "untrained", "pixels"} <= set(row)
        assert ("scratch" in row) == ("cifar" in name)
        assert row["model"]["value"] == 100


@pytest.mark.parametrize("name", RECIPES)
def test_every_preset_makes_a_model_with_its_stages(name):
    presets = ruamel.yaml.YAML().load(catalog.zoo_folder() / name / "recipe.yaml")["presets"]
    assert "paper" in presets
    for preset in presets:
        recipe = resolving.resolve(name, [preset])
        model = weights.build(recipe.model | {"class_names": ["a", "b"]})
        tasks = stages.plan(recipe.schedule(), 0, "absent")
        assert tasks.keys() <= model.objectives().keys()
        assert "unsupervised" in tasks or preset == "adapt"
        assert model.feature_size <= 4400 or preset == "paper" or name == "rwta_honda"


@keras.saving.register_keras_serializable("tests")
class Squeeze(rwta_tf.models.VideoModel):
    """A model from outside the package: an autoencoder of each frame's mean rows."""

    def __init__(self, units=3, **kwargs):
        super().__init__(**kwargs)
        self.encoder, self.decoder = keras.layers.Dense(units), keras.layers.Dense(8)
        self.encoder.build((None, 8))
        self.decoder.build((None, units))
        self.finish_building(units, {"units": units})

    def _rows(self, clips):
        return ops.mean(ops.cast(clips, "float32"), axis=(1, 3, 4)) / 255

    def window_features(self, windows):
        return self.encoder(self._rows(windows))

    def clip_losses(self, batch):
        error = self.decoder(self.window_features(batch.clips)) - self._rows(batch.clips)
        return {"loss": ops.mean(error**2, axis=1)}


def test_a_model_from_outside_trains_scores_and_exports(videos, tmp_path):
    recipe = tmp_path / "squeeze.yaml"
    recipe.write_text(
        "model: {class: tests>Squeeze, frame_size: [8, 8], resize: exact}\n"
        "data: {crop: 8}\ntrain: {steps: 150, learning_rate: 1e-2}\n"
    )
    result = rwta_tf.train(recipe, data=videos, labels="folders", model_dir=tmp_path / "run")
    assert result["diagnostics"]["held out"]["loss"] < 0.02
    assert rwta_tf.load(result["export"]).class_names == ("flat", "upright")


def test_any_function_can_be_scored(data):
    def brightness(clips):
        return clips.mean(axis=(1, 2, 3))

    scores = rwta_tf.evaluate(brightness, "rwta_mnist", data / "grey.npz", params_override=_TINY)
    assert set(scores["accuracy"]) == {"model", "untrained", "pixels"}
    assert scores["accuracy"]["model"]["value"] == 100


def test_mnists_original_files_are_read(tmp_path):
    images = digits(28, 1)
    for split in ("train", "t10k"):
        for kind, array in (
            ("images-idx3", images[..., 0]),
            ("labels-idx1", LABELS.astype("uint8")),
        ):
            content = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
            (tmp_path / f"{split}-{kind}-ubyte.gz").write_bytes(
                gzip.compress(content + array.tobytes())
            )
    (x, y), _, _ = image_files.stills(str(tmp_path))
    np.testing.assert_array_equal(x, images)
    np.testing.assert_array_equal(y, LABELS)


def test_cifars_original_archive_is_read(tmp_path):
    images = digits(32, 3)
    records = np.c_[LABELS, images.transpose(0, 3, 1, 2).reshape(24, -1)].astype("uint8")
    with tarfile.open(tmp_path / "c.tar.gz", "w:gz") as tar:
        for name in ("data_batch_1.bin", "data_batch_2.bin", "test_batch.bin"):
            records.tofile(tmp_path / name)
            tar.add(tmp_path / name, f"cifar-10-batches-bin/{name}")
    (x, _), (_, y), _ = image_files.stills(str(tmp_path / "c.tar.gz"))
    np.testing.assert_array_equal(x, np.concatenate([images, images]))
    np.testing.assert_array_equal(y, LABELS)


def test_coils_original_archive_is_read_in_turning_order(tmp_path):
    with zipfile.ZipFile(tmp_path / "coil.zip", "w") as archive:
        for number, view in np.ndindex(3, 8):
            with archive.open(f"coil-100/obj{9 + number}__{45 * view}.png", "w") as file:
                PIL.Image.fromarray(VIEWS[number, view]).save(file, "PNG")
    np.testing.assert_array_equal(image_files.turntable(str(tmp_path / "coil.zip")), VIEWS)


def store(name, features, **splits):
    sets = {split: tf.data.Dataset.from_tensor_slices(rows) for split, rows in splits.items()}
    tfds.dataset_builders.store_as_tfds_dataset(
        name,
        "1.0.0",
        tfds.features.FeaturesDict(features),
        sets,
        data_dir=os.environ["TFDS_DATA_DIR"],
    )


@pytest.fixture
def no_bucket(monkeypatch):
    monkeypatch.setattr(tfds.core.utils.gcs_utils, "_is_gcs_disabled", True)


def test_tfds_data_sets_are_read(no_bucket):
    image, label = tfds.features.Image(), tfds.features.ClassLabel(names=["dark", "bright"])
    rows = {"image": digits(32, 3), "label": LABELS}
    store("shades", {"image": image, "label": label}, train=rows, test=rows)
    (x, y), _, names = image_files.stills("tfds:shades")
    assert names == ["dark", "bright"]
    np.testing.assert_array_equal(x.mean(axis=(1, 2, 3)) > 128, y)

    owner, view = np.divmod(np.arange(24), 8)
    features = {"image": image, "angle": np.int64}
    features["object_id"] = tfds.features.ClassLabel(names=["obj1", "obj2", "obj3"])
    store(
        "turn",
        features,
        train={"image": VIEWS[owner, view], "object_id": owner, "angle": 45 * view},
    )
    np.testing.assert_array_equal(image_files.turntable("tfds:turn"), VIEWS)

    features = {"video": tfds.features.Sequence(image), "label": label}
    store("films", features, train={"video": VIEWS[:1], "label": [1]})
    (video,) = sources.find_videos("tfds:films")
    assert video.name == "train/bright/0.mkv"
    np.testing.assert_array_equal([frame for _, frame in video.frames()], VIEWS[0])


def test_without_a_network_the_error_says_what_to_pass(tmp_path):
    with pytest.raises(UserError, match="cannot be downloaded. Pass a local copy with --data"):
        rwta_tf.train("rwta_mnist", model_dir=tmp_path)


def test_model_settings_are_read_as_their_declared_types():
    model = weights.build({"class": "rwta_tf>RWTA", "zca": "no", "filters": "4"})
    assert (model.zca, model.coder().filters) == (None, 4)
    for wrong, message in (({"grid": 3}, "model.grid"), ({"filtres": 4}, "mean model.filters")):
        with pytest.raises(UserError, match=message):
            weights.build({"class": "rwta_tf>RWTA", **wrong})


def test_evaluation_sees_each_clip_once_when_the_last_batch_is_short(data):
    recipe = resolving.resolve("rwta_mnist")
    stills = Stills(recipe, str(data / "grey.npz"), weights.build(recipe.model))
    clips = np.concatenate(list(stills.batches(stills.train, size=7)))
    np.testing.assert_array_equal(clips[:, 0], digits(28, 1))


@pytest.mark.parametrize(
    "animate", [lambda x: animation.rotate(x, 3, 90), lambda x: animation.scan(x, 4)]
)
def test_stills_may_lack_a_channel_axis_but_not_be_floats(animate):
    images = noise(2, 8, 8)
    np.testing.assert_array_equal(animate(images), animate(images[..., None]))
    for wrong in (images / 255, images[0]):
        with pytest.raises(UserError, match="must be uint8"):
            animate(wrong)
