"""Run directories: resuming, refusing, and recovering from damage."""

import errno
import json
import random
import shutil
import signal
from pathlib import Path

import goldens
import numpy as np
import pytest
import support
import tensorflow as tf
from support import SMALL, assert_same_weights, weights_of

import rwta_tf
from rwta_tf import UserError, storage
from rwta_tf.models import RWTA, Batch
from rwta_tf.ops import device
from rwta_tf.recipes import resolving
from rwta_tf.reporting import cards
from rwta_tf.runs import additions
from rwta_tf.runs.directory import RunDirectory
from rwta_tf.saving import weights
from rwta_tf.training import interrupts, optimizer, step
from rwta_tf.training.checkpoints import Checkpoints

pytestmark = pytest.mark.usefixtures("no_signatures")
EVERY_STEP = ",runtime.checkpoint_seconds=0"


def train(videos, folder, name="rwta_youtube", more="", **flags):
    flags = {"mode": "train", "train_steps": 6} | flags
    return rwta_tf.train(
        name,
        data=videos,
        model_dir=folder,
        params_override=SMALL[name] + EVERY_STEP + more,
        **flags,
    )


@pytest.fixture(scope="module")
def finished(videos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    train(videos, folder)
    return folder


@pytest.fixture
def run(finished, tmp_path):
    return Path(shutil.copytree(finished, tmp_path / "run"))


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


def after_saving(monkeypatch, at, action):
    save = Checkpoints.save

    def wrapped(self, number):
        save(self, number)
        if number == at:
            action()

    monkeypatch.setattr(Checkpoints, "save", wrapped)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_and_the_same_command_finishes(
    videos, finished, tmp_path, monkeypatch, number
):
    after_saving(monkeypatch, 2, lambda: signal.raise_signal(number))
    with pytest.raises(interrupts.Interrupted, match="saved at step 3") as stop:
        train(videos, tmp_path)
    assert stop.value.exit_code == 128 + number
    train(videos, tmp_path)
    assert_same_weights(weights_of(tmp_path), weights_of(finished))


@pytest.mark.parametrize("part", ["index", "data-00000-of-00001"])
def test_a_damaged_newest_checkpoint_loses_nothing(videos, finished, run, part, capsys):
    path = run / f"checkpoints/unsupervised/ckpt-6.{part}"
    path.write_bytes(path.read_bytes()[:100] + bytes(len(path.read_bytes()) - 100))
    assert train(videos, run)["export"].endswith("/2")
    assert "Resuming unsupervised at step 5" in capsys.readouterr().out
    assert_same_weights(weights_of(run), weights_of(finished))


def test_a_run_from_before_its_model_gained_a_setting_resumes(videos, finished, run):
    record = json.loads((run / "run.json").read_text())
    del record["recipe"]["model"]["stack_grid"]
    (run / "run.json").write_text(json.dumps(record))
    train(videos, run)
    assert_same_weights(weights_of(run), weights_of(finished))


def test_a_full_disk_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    storage.write(str(tmp_path / "a"), "old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError):
        storage.write(str(tmp_path / "a"), "new")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("a", "old")]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 3}, "seed was 0, now 3"),
        ({"more": ",model.filters=5"}, "model.filters was 4, now 5"),
        ({"name": "ibsc_youtube"}, "name was rwta_youtube"),
        ({"subset": "flat"}, "--data was"),
    ],
)
def test_another_runs_directory_is_refused_untouched(videos, run, change, message):
    before, change = contents(run), dict(change)
    with pytest.raises(UserError, match=f"{message}.*new --model_dir"):
        train(videos / change.pop("subset", ""), run, **change)
    assert contents(run) == before


def test_fewer_steps_than_were_taken_are_refused_untouched(videos, run):
    before = contents(run)
    with pytest.raises(UserError, match="already at step 6"):
        train(videos, run, train_steps=3)
    assert contents(run) == before


def test_a_live_run_and_a_users_folder_are_refused(videos, run, tmp_path):
    with RunDirectory(str(run)).locked(), pytest.raises(UserError, match="in use"):
        train(videos, run)
    with pytest.raises(UserError, match="holds files"):
        train(videos, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_a_loss_that_is_not_finite_keeps_the_last_checkpoint_and_exports_nothing(
    videos, tmp_path, monkeypatch
):
    losses = RWTA.clip_losses

    def spoiled(self, batch):
        return {"loss": losses(self, batch)["loss"] * tf.sqrt(0.4 - batch.progress)}

    monkeypatch.setattr(RWTA, "clip_losses", spoiled)
    with pytest.raises(UserError, match="stopped being finite by step 4"):
        train(videos, tmp_path)
    assert not (tmp_path / "export").exists()
    rwta_tf.train(model_dir=tmp_path, mode="export")
    assert all(np.isfinite(value).all() for value in weights_of(tmp_path).values())


def test_the_directory_alone_is_enough_to_evaluate_and_tabulate(videos, run, tmp_path):
    metrics = rwta_tf.train(model_dir=run, mode="eval")
    assert metrics["training"]["stages"]["unsupervised"]["steps"] == 6
    assert not (run / "export/2").exists()
    other = train(videos, tmp_path / "other", seed=1, mode="train_and_eval")
    errors = [m["diagnostics"]["held out"]["prediction error"] for m in (metrics, other)]
    table = cards.over_seeds([str(run), str(tmp_path / "other")])
    (row,) = [line for line in table.splitlines() if "prediction error" in line]
    mean, spread = map(float, row.split("|")[3:5])
    assert mean == pytest.approx(np.mean(errors), rel=1e-3)
    assert spread == pytest.approx(np.std(errors, ddof=1), rel=0.06) and spread > 0
    assert list(run.glob("logs/unsupervised/events.out.tfevents.*"))


@pytest.mark.parametrize("form", ["run", "keras", "weights.h5"])
def test_init_from_keeps_weights_and_preprocessing(videos, finished, tmp_path, form):
    model, start = rwta_tf.load(finished), finished if form == "run" else tmp_path / f"m.{form}"
    if form != "run":
        (model.save if form == "keras" else model.save_weights)(start)
    train(videos / "flat", tmp_path / "new", init_from=start, train_steps=0)
    assert_same_weights(weights_of(tmp_path / "new"), weights_of(finished))


def test_weights_of_another_shape_are_refused(videos, finished, tmp_path):
    with pytest.raises(UserError, match="differ: levels-0"):
        train(videos, tmp_path, more=",model.filters=5", init_from=finished)


def test_several_steps_per_call_change_nothing(videos, finished, tmp_path):
    train(videos, tmp_path, more=",runtime.steps_per_call=4")
    assert_same_weights(weights_of(tmp_path), weights_of(finished), 1e-6)


def test_a_run_can_live_on_another_file_system(videos, finished, monkeypatch):
    monkeypatch.setenv("RWTA_TF_CACHE", "ram://cache")
    train(videos, "ram://bucket/run", mode="train_and_eval")
    assert storage.listdir("ram://bucket/run/export") == ["1"]
    assert_same_weights(weights_of("ram://bucket/run"), weights_of(finished))


def test_files_from_a_newer_release_are_refused(run):
    record = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(record | {"format": storage.FORMAT + 1}))
    with pytest.raises(UserError, match="newer rwta-tf"):
        rwta_tf.train(model_dir=run, mode="export")


@pytest.mark.parametrize("name", SMALL)
def test_a_run_of_format_one_still_opens_whole(name, tmp_path, monkeypatch):
    monkeypatch.undo()  # Its export gets signatures.
    folder = Path(shutil.copytree(support.ROOT / "tests/format1" / name, tmp_path / "run"))
    expected = np.load(support.ROOT / f"tests/format1/{name}.npz")
    rwta_tf.train(model_dir=folder, mode="export")
    for export in ("export/1", "export/2"):
        model = rwta_tf.load(folder / export)
        features = model(expected["frames"])
        np.testing.assert_allclose(features, expected["features"], atol=1e-3)
        np.testing.assert_allclose(model.scores(features), expected["scores"], atol=1e-2)


def test_a_damaged_export_does_not_stop_an_early_run_from_opening(tmp_path):
    folder = Path(shutil.copytree(support.ROOT / "tests/format1/ibsc_youtube", tmp_path / "run"))
    base = weights.copy(rwta_tf.load(folder / "export/1"), class_names=())
    base.encoder.fitted_filters.assign(base.encoder.fitted_filters + 1e-7)
    shutil.copytree(folder / "export/1", folder / "export/2")
    (folder / "export/2/variables/variables.index").write_bytes(b"")
    assert additions.apply(str(folder / additions.CLASSIFIER), base).class_names


def test_a_classifier_outlasts_another_machines_rounding(tmp_path):
    base = weights.build(resolving.resolve("ibsc_youtube", (), [SMALL["ibsc_youtube"]]).model)
    path = str(tmp_path / additions.CLASSIFIER)
    additions.save(path, base, weights.copy(base, ["a", "b"]))
    base.encoder.fitted_filters.assign(base.encoder.fitted_filters + 1e-7)
    assert additions.apply(path, base).class_names == ("a", "b")
    base.bilinear.U.assign(base.bilinear.U + 1e-3)
    assert additions.apply(path, base) is None


@pytest.mark.parametrize(
    "name", ["rwta_youtube", "ibsc_youtube", "bsc_youtube", "wta_ae_mnist", "dpcn_coil100"]
)
def test_the_whole_step_compiles_under_xla_in_bfloat16(name):
    recipe = resolving.resolve(name, (), ["train.batch_size=2,train.micro_batch=1"])
    golden = goldens.make(recipe.model["class"].split(">")[1])
    model = weights.copy(golden, policy="mixed_bfloat16")
    batch = Batch(
        tf.constant(model.working_size(goldens.FRAMES)), tf.zeros(2, "int32"), tf.constant(0.5)
    )
    objective, adam = model.objectives()["unsupervised"], optimizer.create(recipe.train)
    adam.build(objective.variables)

    @tf.function(jit_compile=True, autograph=False)
    def whole_step():
        gradients, figures = step.gradients(model, objective, batch, recipe.train)
        adam.apply(gradients, objective.variables)
        return figures["loss"]

    with device.use_tuned(False):
        loss = whole_step()
    assert float(loss) == pytest.approx(np.mean(golden.clip_losses(batch)["loss"]), rel=0.1)
    assert weights.digest(weights.values(model)) != weights.digest(weights.values(golden))


def test_seeds_set_the_weights_and_leave_the_callers_random_numbers_alone():
    settings, before = resolving.resolve("rwta_youtube").model, random.getstate()
    digests = [weights.digest(weights.values(weights.build(settings, seed))) for seed in (1, 1, 2)]
    assert digests[0] == digests[1] != digests[2]
    assert random.getstate() == before


@pytest.mark.parametrize("name", ["rwta", "ibsc"])
def test_a_keras_file_of_format_one_with_every_extension_gives_the_same_features(name):
    expected = np.load(support.ROOT / f"tests/format1/extended_{name}.npz")
    model = rwta_tf.load(support.ROOT / f"tests/format1/extended_{name}.keras")
    np.testing.assert_allclose(model(expected["frames"]), expected["features"], atol=1e-4)
