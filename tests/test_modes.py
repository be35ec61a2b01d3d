"""Modes and `--init_from`: settings travel with weights, and results never outlive their model."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import support
from support import SMALL, noise, stripes, write_video

import rwta_tf
from rwta_tf import UserError
from rwta_tf.data.collection import footage
from rwta_tf.models import RWTA

pytestmark = pytest.mark.usefixtures("no_signatures")
OWN = "model.region=[0.5,0.5,1,1],model.frame_rate=10,model.hop=2,evaluation.controls=false"
OVERRIDES = f"{SMALL['rwta_youtube']},{OWN}"
CLIP = stripes(0, 7)[None]


def train(data, folder, **flags):
    flags = {"labels": "folders", "train_steps": 2, "params_override": OVERRIDES} | flags
    return rwta_tf.train("rwta_youtube", data=data, model_dir=folder, **flags)


@pytest.fixture(scope="module")
def finished(videos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    train(videos, folder)
    return folder


@pytest.fixture
def run(finished, tmp_path):
    return Path(shutil.copytree(finished, tmp_path / "run"))


def scores(path):
    model = rwta_tf.load(path)
    return model.scores(model(CLIP))


@pytest.mark.parametrize(("model", "form"), [("rwta_youtube", ""), (None, "export/1")])
def test_settings_and_the_classifier_travel_with_the_weights(finished, tmp_path, model, form):
    rwta_tf.train(model, mode="export", init_from=finished / form, model_dir=tmp_path)
    copy = rwta_tf.load(tmp_path)
    assert (copy.working_size.region, copy.frame_rate, copy.window) == ((0.5, 0.5, 1, 1), 10, 3)
    np.testing.assert_array_equal(scores(tmp_path), scores(finished))


def test_adding_videos_keeps_the_settings(finished, videos, tmp_path):
    rwta_tf.train(init_from=finished, data=videos / "flat", model_dir=tmp_path, train_steps=1)
    assert rwta_tf.load(tmp_path).working_size.region == (0.5, 0.5, 1, 1)
    assert not rwta_tf.load(tmp_path).class_names


@pytest.mark.parametrize("change", ["model.region=null", "model.frame_rate=5"])
def test_a_classifier_is_never_attached_to_other_settings(finished, tmp_path, change, capsys):
    rwta_tf.train(mode="export", init_from=finished, model_dir=tmp_path, params_override=change)
    assert not rwta_tf.load(tmp_path).class_names
    assert "has no classifier" in capsys.readouterr().err


def test_the_resolved_recipe_records_every_setting(finished):
    recorded = json.loads((finished / "run.json").read_text())["recipe"]["model"]
    assert recorded["multitask_weight"] == 1 and recorded["intensity_range"] is None


def test_a_mistyped_setting_leaves_nothing_behind(tmp_path):
    with pytest.raises(UserError, match="Did you mean model.features"):
        rwta_tf.train("ibsc_youtube", params_override="model.featurs=3", model_dir=tmp_path / "a")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("mode", ["eval", "export"])
@pytest.mark.parametrize(
    ("preset", "message"), [("nonsense", "no preset"), ("differences", "differences was False")]
)
def test_a_preset_counts_on_an_existing_run(run, mode, preset, message):
    with pytest.raises(UserError, match=message):
        rwta_tf.train(model_dir=run, mode=mode, preset=preset)


@pytest.mark.parametrize("name", ["initial.npz", "readout.npz", "run.json"])
def test_a_damaged_file_is_named(run, name):
    content = (run / name).read_bytes()
    (run / name).write_bytes(b"{}" if name == "run.json" else content[: len(content) // 2])
    with pytest.raises(UserError, match=f"{name} is damaged"):
        rwta_tf.train(model_dir=run, mode="export")


@pytest.mark.parametrize("content", ["{}", "[]"])
def test_an_empty_manifest_is_named(run, content):
    (run / "export/1/assets.extra/rwta_tf.json").write_text(content)
    with pytest.raises(UserError, match="rwta_tf.json is damaged"):
        rwta_tf.load(run)


def test_old_metrics_do_not_lie_beside_new_weights(run, videos):
    before = (run / "metrics.json").read_text()
    train(videos, run, mode="train")
    assert (run / "metrics.json").read_text() == before
    train(videos, run, mode="train", train_steps=3)
    assert not (run / "metrics.json").exists() and not (run / "report.html").exists()
    assert (run / "earlier/metrics.json").read_text() == before


def test_a_run_without_labels_keeps_the_scores_of_its_classifier(run, videos):
    before = [(run / name).read_bytes() for name in ("metrics.json", "report.html")]
    result = train(videos, run, labels=None)
    assert [(run / name).read_bytes() for name in ("metrics.json", "report.html")] == before
    assert result["scores"] and rwta_tf.load(result["export"]).class_names


def test_changed_labels_compute_no_features(run, videos, tmp_path, monkeypatch):
    rows = [f"{kind}/{i}.mkv,{kind[0]}" for kind in ("flat", "upright") for i in range(3)]
    (tmp_path / "labels.csv").write_text("\n".join(["file,label", *rows]))
    monkeypatch.setattr(RWTA, "window_features", None)
    result = train(videos, run, labels=tmp_path / "labels.csv", mode="eval")
    assert result["scores"]["balanced accuracy"]["model"]["value"] == 100
    held_out = (run / "held_out.csv").read_text().splitlines()
    assert len(held_out) == 7 and held_out[1].startswith("flat/0.mkv,0.0,1.6,f,f,")


@pytest.mark.parametrize("folder", ["test", "val"])
def test_held_out_folders_never_reach_the_classifier(videos, tmp_path, folder):
    data = tmp_path / os.fsdecode(b"caf\xe9")  # Nor does a path that is not UTF-8 do any harm.
    shutil.copytree(videos, data / "train")
    exported = []
    for labels in (("upright", "flat"), ("flat", "upright")):
        shutil.rmtree(data / folder, ignore_errors=True)
        write_video(data / folder / labels[0] / "a.mkv", stripes(30))
        write_video(data / folder / labels[1] / "b.mkv", stripes(31).swapaxes(1, 2))
        result = train(data, tmp_path / labels[0], train_steps=0)
        exported.append(support.weights_of(result["export"]))
        assert result["scores"]["balanced accuracy"]["model"]["value"] == (
            100 if labels[0] == "upright" else 0
        )
    support.assert_same_weights(*exported)


def test_the_scratch_control_follows_its_settings_and_outlasts_eval(tmp_path, capsys):
    images, labels = noise(8, 32, 32, 3), np.arange(8) % 2
    np.savez(tmp_path / "d", x_train=images, y_train=labels, x_test=images, y_test=labels)
    overrides = (
        "model.filters=2,model.window=4,data.clip_length=4,stages.supervised.steps=1,"
        "stages.supervised.batch_size=2,evaluation.controls=false,"
        "evaluation.scratch={steps: 1, batch_size: 2}"
    )
    flags = {"data": tmp_path / "d.npz", "model_dir": tmp_path / "run"}
    first = rwta_tf.train("rwta_cifar10", train_steps=0, params_override=overrides, **flags)
    (folder,) = (tmp_path / "run/checkpoints").glob("scratch-*")
    folder.rename(folder.with_name("scratch-supervised"))  # As version 0.2.0 stored it.
    assert rwta_tf.train(mode="eval", **flags)["scores"] == first["scores"]
    assert "scratch" in first["scores"]["accuracy"]
    other = rwta_tf.train(mode="eval", params_override="evaluation.scratch.warmup=0.5", **flags)
    assert "scratch" not in other["scores"]["accuracy"]
    assert "scratch control is not trained with these settings" in capsys.readouterr().out


def test_something_is_held_out_of_thousands_of_videos_with_a_chunk_each():
    held = footage.ends_of_videos(np.arange(3200), np.ones(3200, bool))
    assert held.sum() == 64 and held[:1600].sum() == 32


def test_the_intensity_range_and_the_rate_travel_to_prediction(tmp_path):
    (tmp_path / "data").mkdir()
    np.save(tmp_path / "data/a.npy", 29_000 + stripes(0)[..., 0].astype("uint16"))
    flags = {"labels": None, "mode": "train", "source_rate": 20}
    model = rwta_tf.load(train(tmp_path / "data", tmp_path / "run", **flags)["export"])
    np.testing.assert_allclose(model.intensity_range, (29_030, 29_226), atol=20)
    dimmer = 29_064 + stripes(1)[..., 0].astype("uint16") // 2
    np.save(tmp_path / "b.npy", dimmer)
    (path,) = rwta_tf.predict(tmp_path / "run", tmp_path / "b.npy", tmp_path / "out").values()
    black, white = model.intensity_range
    frames = np.rint((dimmer[::2] - black) * 255 / (white - black)).astype("uint8")
    assert np.load(path)["end"][-1] == pytest.approx(2)
    expected = model(frames[None, ..., None])[0]
    np.testing.assert_allclose(np.load(path)["video_features"], expected, atol=1e-3)


@pytest.mark.slow
def test_jax_trains_and_tensorflow_exports_the_result(videos, tmp_path):
    command = support.command(
        "--model=rwta_youtube", f"--data={videos}", "--labels=folders", "--train_steps=2",
        f"--model_dir={tmp_path}/jax", f"--params_override={OVERRIDES}",
    )  # fmt: skip
    result = support.run(command, KERAS_BACKEND="jax")
    assert result.returncode == 0, result.stderr
    assert "JAX" in json.loads((tmp_path / "jax/metrics.json").read_text())["training"]["device"]
    rwta_tf.train(mode="export", init_from=tmp_path / "jax", model_dir=tmp_path / "served")
    np.testing.assert_allclose(scores(tmp_path / "served"), scores(tmp_path / "jax"), atol=1e-6)
    assert np.argmax(scores(tmp_path / "served")) == 1
