"""The folder that holds one run, and the guards that keep two runs from mixing in it."""

import contextlib
import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import filelock
import keras

from rwta_tf import storage
from rwta_tf.errors import UserError
from rwta_tf.recipes import resolving, stored
from rwta_tf.recipes.job import Job
from rwta_tf.recipes.recipe import Recipe
from rwta_tf.saving import settings
from rwta_tf.training import stages

_LOCK = ".lock"
_RESULTS = ("metrics.json", "report.html", "held_out.csv", "filters.npz", "figures")
# These settings do not change what has been learned so far.
_FREE = ("description", "evaluation", "limits", "runtime")
_FREE_ENDINGS = ("steps", "micro_batch", "source", "labels", "group_pattern", "class_names")


class RunDirectory:
    def __init__(self, path: str) -> None:
        self.path = path

    def __truediv__(self, name: str) -> str:
        return f"{self.path}/{name}"

    def record(self) -> dict[str, Any] | None:
        """What the run was made from, or `None` if there is no run here yet."""
        if storage.exists(self.path) and not storage.files(self.path).isdir(self.path):
            raise UserError(f"{self.path} is a file. Pass a folder as --model_dir.")
        names = [name for name in storage.listdir(self.path) if not name.startswith(".")]
        if names and stored.RECORD not in names:
            raise UserError(
                f"{self.path} holds files ({names[0]}) but no run. Pass a new or empty --model_dir."
            )
        return stored.record(self.path)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other processes out. The system frees the lock however this one ends."""
        self.record()
        if storage.is_remote(self.path):  # Object stores have no locks.
            yield
            return
        os.makedirs(self.path, exist_ok=True)
        lock = filelock.FileLock(self / _LOCK)
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            raise UserError(
                f"{self.path} is in use by another process. Wait, or pass another --model_dir."
            ) from None
        try:
            yield
        finally:
            lock.release()

    def check(self, recipe: Recipe, fingerprints: Mapping[str, Any]) -> None:
        """Refuses to go on with a run that was made from anything else."""
        record = self.record()
        if record is None:
            return
        if {record["backend"], keras.backend.backend()} != {"tensorflow"}:
            raise UserError(
                f"Only TensorFlow runs can be reopened. Pass --init_from={self.path} and a new "
                "--model_dir."
            )
        recorded = resolving.validate(record["recipe"], self / stored.RECORD)
        before = _identity(recorded) | record["fingerprints"]
        now = _identity(recipe) | dict(fingerprints)
        compared = [*(k for k in before if k not in record["fingerprints"]), *fingerprints]
        changes = [
            f"{key} was {before.get(key)}, now {now.get(key)}"
            for key in dict.fromkeys([*compared, *now])
            if before.get(key) != now.get(key)
        ]
        if changes:
            shown = "; ".join(changes[:4]) + ("; ..." if len(changes) > 4 else "")
            raise UserError(
                f"{self.path} holds another run: {shown}. Repeat the original command to resume "
                f"it, or pass a new --model_dir (with --init_from={self.path} to build on it)."
            )
        self._name_scratch_checkpoints(recorded)

    def write(
        self,
        job: Job,
        recipe: Recipe,
        class_names: Sequence[str],
        fingerprints: Mapping[str, Any],
        device: str | None,
    ) -> None:
        record = {
            "backend": keras.backend.backend(),
            "device": device,
            "data": _absolute(job.data),
            "labels": _absolute(job.labels),
            "init_from": job.init_from,
            "class_names": class_names,
            "fingerprints": fingerprints,
            "recipe": recipe.model_dump(mode="json"),
        }
        storage.write_json(self / stored.RECORD, record)
        storage.write(self / "recipe.yaml", recipe.to_yaml())

    def set_results_aside(self) -> None:
        """Moves an evaluation that is about to go out of date to `earlier/`."""
        files, earlier = storage.files(self.path), self / "earlier"
        if not storage.exists(self / "metrics.json"):
            return
        if storage.exists(earlier):
            files.rmtree(earlier)
        files.makedirs(earlier)
        for name in _RESULTS:
            if storage.exists(self / name):
                files.rename(self / name, f"{earlier}/{name}")

    def scratch_tasks(self, recipe: Recipe) -> dict[str, stages.Task]:
        """The scratch control's training, if there is one. Other settings start it afresh."""
        stage = recipe.evaluation.scratch
        if stage is None or not recipe.fine_tunes():
            return {}
        # Stored runs have this mark in their folders' names, so an unused option stays out of it.
        described = stage.model_dump_json(exclude=None if stage.warm_start else {"warm_start"})
        mark = hashlib.sha256(described.encode()).hexdigest()[:6]
        return stages.plan({"supervised": stage}, recipe.seed, self.path, f"scratch-{mark}-")

    def _name_scratch_checkpoints(self, recorded: Recipe) -> None:
        """Version 0.2.0 kept them under one name, whatever their settings."""
        unmarked = self / "checkpoints/scratch-supervised"
        for task in self.scratch_tasks(recorded).values():
            if storage.exists(unmarked):
                storage.files(unmarked).rename(unmarked, task.checkpoints)


def _absolute(source: str | None) -> str | None:
    is_path = source not in (None, "folders") and os.path.exists(str(source))
    return os.path.abspath(str(source)) if is_path else source


def _identity(recipe: Recipe) -> dict[str, Any]:
    def flatten(value: Any, path: str) -> Iterator[tuple[str, Any]]:
        if isinstance(value, dict):
            for key, inner in value.items():
                yield from flatten(inner, f"{path}.{key}")
        elif path.rpartition(".")[2] not in _FREE_ENDINGS:
            yield path[1:], value

    # A run is the same one after its model has gained a setting.
    whole = recipe.with_model(**settings.complete(recipe.model))
    return dict(flatten(whole.model_dump(mode="json", exclude=set(_FREE)), ""))
