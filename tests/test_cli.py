"""Flags and recipes. Mistakes are answered before TensorFlow is imported."""

import sys

import pytest
import support

from rwta_tf import UserError
from rwta_tf.recipes import job, resolving


def run(*flags, module="train", cwd=None):
    result = support.run(
        [sys.executable, "-X", "importtime", *support.command(*flags, module=module)[1:]], cwd
    )
    assert "tensorflow" not in result.stderr
    errors = [line for line in result.stderr.splitlines() if not line.startswith("import time")]
    return result.returncode, result.stdout, errors


@pytest.mark.parametrize(
    ("module", "flag"),
    [("train", "--init_from"), ("predict", "--shard_index"), ("tables", "--zoo")],
)
def test_help_lists_the_flags(module, flag):
    code, printed, _ = run("--help", module=module)
    assert code == 0 and f"  {flag}:" in printed


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "Pass --model"),
        (["--model=ibsc_youtub"], "Did you mean ibsc_youtube? Choose from: bsc_youtube"),
        (["--modell=x"], "Did you mean --model or"),
        (["ibsc_youtube"], "Unexpected argument"),
        (
            ["--model=ibsc_youtube", "--params_override=train.step=3"],
            "train.steps, train.batch_size",
        ),
        (["--init_from=nowhere"], "neither a path nor a pretrained model"),
        (
            ["--model=ibsc_youtube", "--params_override=train.steps=-1"],
            "greater than or equal to 0",
        ),
        (["--model=ibsc_youtube", "--preset=papr"], "Did you mean paper"),
        (["--model=ibsc_youtube", "--data=nowhere"], "does not exist"),
        (["--model=ibsc_youtube", "--mode=eval"], "holds no run"),
        (["--model=ibsc_youtube", "--distribution_strategy=many"], "one of off, one_device"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(flags, message, tmp_path):
    code, _, (line,) = run(*flags, cwd=tmp_path)
    assert code != 0 and message in line
    assert not list(tmp_path.iterdir())


def test_later_settings_win():
    overrides = "train.learning_rate=1e-4, model.grid=[2, 3],train.steps=5,model.region=null"
    recipe = job.plan(
        "ibsc_youtube", preset="paper", params_override=overrides, train_steps=7
    ).recipe
    assert (recipe.train.steps, recipe.train.learning_rate) == (7, 1e-4)
    assert (recipe.model["grid"], recipe.model["solver"]) == ([2, 3], "alternation")


def test_the_sample_gets_a_shorter_schedule(tmp_path):
    own, sample = (job.plan("ibsc_youtube", data=data).recipe for data in (tmp_path, None))
    assert sample.train.steps < own.train.steps


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_resolved_recipe_reads_back_as_editors_save_it(tmp_path, encoding):
    recipe = resolving.resolve("rwta_cifar10")
    (tmp_path / "r.yaml").write_bytes(recipe.to_yaml().replace("\n", "\r\n").encode(encoding))
    assert resolving.resolve(tmp_path / "r.yaml") == recipe


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a recipe"),
        ("model:\n\tclass: x", "not valid YAML on line 2"),
        ("model: {class: x}\nseed: 1\nseed: 2", "duplicate key"),
        ("model: {class: x}\ntrain: {step: 1}", "train.step is not a setting"),
        ("model: {}", "needs a `class`"),
    ],
)
def test_a_bad_recipe_names_the_cause(tmp_path, text, message):
    (tmp_path / "r.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        resolving.resolve(tmp_path / "r.yaml")


def test_a_part_of_an_absent_scratch_control_can_be_set():
    overrides = [
        "evaluation.scratch=null",
        "evaluation.scratch.steps=7,evaluation.scratch.warmup=0",
    ]
    scratch = resolving.resolve("rwta_cifar10", (), overrides).evaluation.scratch
    assert (scratch.steps, scratch.warmup, scratch.batch_size) == (7, 0, 16)


@pytest.mark.parametrize("setting", ["seed", "train.steps", "data.source", "model.region"])
def test_a_part_of_a_single_value_is_refused_by_its_name(setting):
    with pytest.raises(UserError, match=f"{setting} has no part 'top'. Set {setting} as a whole"):
        resolving.resolve("rwta_youtube", (), [f"{setting}.top=1"])
