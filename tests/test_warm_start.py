"""Fine-tuning that begins from a classifier on the stateless encoder's maps."""

import numpy as np
import pytest

import rwta_tf
from rwta_tf.data import animation
from rwta_tf.recipes import resolving
from rwta_tf.runs import train as training
from rwta_tf.runs.directory import RunDirectory

SMALL = "model.filters=4,model.window=4,data.clip_length=4,evaluation.controls=false"
# One step that changes nothing, so that the run ends where the warm start left it.
IDLE = "{steps: 1, batch_size: 2, learning_rate: 1.0e-12, warm_start: true}"


@pytest.fixture
def stills(tmp_path):
    """Dim noise with one colour stronger, which is the class."""
    labels = np.arange(60) % 3
    images = np.random.default_rng(0).integers(0, 60, (60, 32, 32, 3), "uint8")
    images[np.arange(60), :, :, labels] *= 4
    arrays = {"x_train": images[:45], "y_train": labels[:45], "x_test": images[45:]}
    np.savez(tmp_path / "stills", **arrays, y_test=labels[45:])
    return tmp_path / "stills.npz"


def test_both_arms_classify_before_any_step_and_a_resumed_run_does_not_start_over(
    stills, tmp_path, monkeypatch
):
    overrides = f"{SMALL},stages.supervised={IDLE},evaluation.scratch={IDLE}"
    flags = {"data": stills, "model_dir": tmp_path / "run", "train_steps": 0}
    result = rwta_tf.train("rwta_cifar10", params_override=overrides, **flags)
    accuracy = result["scores"]["accuracy"]
    assert accuracy["model"]["value"] == accuracy["scratch"]["value"] == 100

    model = rwta_tf.load(result["export"])
    maps = model.inspect(animation.scan(np.load(stills)["x_test"], 4))
    assert np.max(maps["static_maps"]) > 0.1
    np.testing.assert_allclose(maps["maps"], maps["static_maps"], atol=1e-5)

    monkeypatch.setattr(training, "_warm_start", lambda *_: pytest.fail("It started over."))
    longer = f"{overrides},stages.supervised.steps=2"
    rwta_tf.train("rwta_cifar10", mode="train", params_override=longer, **flags)
    assert list(tmp_path.glob("run/checkpoints/supervised*/ckpt-2.index"))


@pytest.mark.parametrize("setting", ["train.warm_start", "stages.encoder.warm_start"])
def test_a_stage_without_labels_has_no_warm_start(setting):
    with pytest.raises(rwta_tf.UserError, match="a warm_start needs labels"):
        resolving.resolve("ibsc_youtube", (), [f"{setting}=true"])


def test_presets_that_would_warm_only_the_control_are_refused():
    remedy = "stages.multitask.warm_start=true"
    with pytest.raises(rwta_tf.UserError, match=f"stages: supervised has .* set {remedy}.$"):
        resolving.resolve("rwta_cifar10", ["multitask", "warm"])
    assert resolving.resolve("rwta_cifar10", ["multitask", "warm"], [remedy]).fine_tunes()


def test_a_stored_scratch_control_keeps_its_folder_unless_it_is_to_start_warm():
    def folder(override):
        recipe = resolving.resolve("rwta_cifar10", (), ["evaluation.scratch.steps=1200", override])
        return RunDirectory("run").scratch_tasks(recipe)["supervised"].name

    assert folder("") == "scratch-27926f-supervised"  # As version 0.4.0 names it.
    assert folder("evaluation.scratch.warm_start=true") != folder("")
