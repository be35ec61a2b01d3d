"""One job from start to end: data, training, evaluation, report and export."""

import contextlib
import functools
import os
from typing import Any

import keras

from rwta_tf import console, loading, storage, weights
from rwta_tf.data.datasets import Dataset, adapt, open_dataset
from rwta_tf.data.small import Stills
from rwta_tf.errors import UserError
from rwta_tf.evaluation import extractors, health, protocols
from rwta_tf.job import Job
from rwta_tf.models.base import VideoModel
from rwta_tf.reporting import report
from rwta_tf.training import stages
from rwta_tf.training.run_directory import RunDirectory


class Experiment:
    def __init__(self, job: Job) -> None:
        self.job, self.recipe, self.run = job, job.recipe, RunDirectory(job.model_dir)
        self.on_tensorflow = keras.backend.backend() == "tensorflow"
        self.trainer: stages.Trainer
        if self.on_tensorflow:
            from rwta_tf.training.loop import Loop

            self.trainer = Loop(job.hardware, job.recipe.runtime)
        else:
            from rwta_tf.training.fitting import Fitting

            self.trainer = Fitting(job.hardware, job.recipe.runtime)

    @functools.cached_property
    def data(self) -> Dataset:
        job, recipe = self.job, self.recipe
        data = open_dataset(recipe, job.data, job.labels, weights.build(recipe.model))
        source = job.data or recipe.data.source
        console.say(f"Data: {source or 'the embedded sample'} ({data.description}).")
        if source is None and job.trains:
            console.say("It gets a shorter schedule. Pass --data to train on your own videos.")
        if recipe.fine_tunes() and not isinstance(data, Stills):
            raise UserError("The supervised and multitask stages need data.kind=stills.")
        protocols.check(data)
        return data

    def execute(self) -> dict[str, Any]:
        """Returns the metrics, if any, with the path of the `export`, if any."""
        job, chief = self.job, self.trainer.chief
        with self.run.locked() if chief else contextlib.nullcontext():
            model, training = self._network()
            results: dict[str, Any] = {}
            scratch = self._from_scratch(model) if job.mode == "train_and_eval" else None
            if not chief:
                return results
            if "eval" in job.mode:
                results = self._evaluate(model, scratch, training)
            elif job.mode == "train" and self.data.class_names and not self.recipe.fine_tunes():
                features = {"model": extractors.of_model(model)}
                self._keep_readout(model, protocols.run(self.data, features, self.recipe))
            if job.mode != "eval":
                results["export"] = self._export(self._with_readout(model))
                console.say(f"Exported {results['export']}")
            return results

    def _network(self) -> tuple[VideoModel, dict[str, Any]]:
        """The trained float32 model, and an account of its training."""
        job, recipe, run = self.job, self.recipe, self.run
        record = run.record()
        if not self.on_tensorflow and record is not None:
            raise UserError(f"Runs on JAX cannot resume. Pass a new --model_dir, not {run.path}.")
        start = self._open_start(record)
        fingerprints = {}
        if job.trains or start is not None:
            fingerprints["--init_from"] = start and weights.digest(weights.values(start))
        if job.mode != "export":
            fingerprints["--data"] = self.data.fingerprint()
        run.check(recipe, fingerprints)
        classes = self._head_classes(record, start)
        with self.trainer.scope():
            settings = recipe.model | {"class_names": classes}
            model = weights.build(settings, recipe.seed, self.trainer.policy)
        stages.check(model, recipe.schedule())
        self._initialize(model, start, record, fingerprints)
        sampler = functools.cache(self.data.sampler) if job.trains else None
        reached = stages.run(self.trainer, model, recipe.schedule(), recipe.seed, run.path, sampler)
        origin = job.init_from or (record or {}).get("init_from")
        done = {name: progress._asdict() for name, progress in reached.items() if progress.steps}
        if not job.trains:
            steps = ", ".join(f"{p['steps']} steps of {name}" for name, p in done.items())
            console.say(f"Weights: {run.path}, after {steps}." if done else f"Weights: {origin}.")
        origin = origin and os.path.basename(origin.rstrip("/"))
        return weights.copy(model), {"from": origin, "device": self.trainer.device, "stages": done}

    def _open_start(self, record: dict[str, Any] | None) -> VideoModel | None:
        name = self.job.init_from
        if self.job.trains:
            fresh = f"random (seed {self.recipe.seed})"
            console.say(f"Weights: {self.run.path if record else name or fresh}.")
        if name is None:
            return None
        if not name.endswith(".weights.h5"):
            return loading.load(name)
        model = weights.build(self.recipe.model)
        try:
            model.load_weights(name)
        except (OSError, ValueError) as error:
            cause = str(error).splitlines()[0]
            raise UserError(f"{name} does not fit this recipe's model: {cause}") from None
        return model

    def _head_classes(self, record: dict[str, Any] | None, start: VideoModel | None) -> list[str]:
        """The classes of a classifier that is part of the network."""
        if not self.recipe.fine_tunes():
            return []
        if record is not None:
            return list(record["class_names"])
        return list(start.class_names if start and not self.job.trains else self.data.class_names)

    def _initialize(
        self,
        model: VideoModel,
        start: VideoModel | None,
        record: dict[str, Any] | None,
        fingerprints: dict[str, Any],
    ) -> None:
        """Sets the weights of step 0. The run keeps them, so that it stands alone."""
        job, run, chief = self.job, self.run, self.trainer.chief
        kept = storage.exists(run / "initial.npz")
        if kept:
            weights.assign(model, storage.read_arrays(run / "initial.npz"))
        elif start is not None:
            values = weights.values(start)
            if start.class_names != model.class_names:
                values = weights.without_readout(values)
            weights.assign(model, values, str(job.init_from))
        elif job.trains:
            adapt(model, self.data, self.recipe.seed)
        else:
            raise UserError(f"{run.path} stopped before training began. Repeat its command.")
        if chief and (job.trains or record is None):
            entry = {"data": _absolute(job.data), "labels": _absolute(job.labels)}
            entry |= {"init_from": job.init_from}
            run.write(
                self.recipe,
                entry | {"class_names": model.class_names, "fingerprints": fingerprints},
            )
        if chief and not kept:
            if start is not None and start.class_names and not model.class_names:
                self._save_readout(start)
            storage.write_arrays(run / "initial.npz", **weights.values(model))

    def _untrained(self, class_names: tuple[str, ...] = (), policy: str = "float32") -> VideoModel:
        settings = self.recipe.model | {"class_names": class_names}
        return weights.build(settings, self.recipe.seed, policy)

    def _from_scratch(self, model: VideoModel) -> VideoModel | None:
        """The same network trained on the labels alone."""
        recipe = self.recipe
        if recipe.evaluation.scratch is None or not recipe.fine_tunes():
            return None
        with self.trainer.scope():
            scratch = self._untrained(model.class_names, self.trainer.policy)
        schedule = {"supervised": recipe.evaluation.scratch}
        arguments = (schedule, recipe.seed, self.run.path, self.data.sampler, "scratch-")
        adapt(scratch, self.data, recipe.seed)
        stages.run(self.trainer, scratch, *arguments)
        return weights.copy(scratch)

    def _evaluate(
        self, model: VideoModel, scratch: VideoModel | None, training: dict[str, Any]
    ) -> dict[str, Any]:
        recipe, data = self.recipe, self.data
        features = {"model": extractors.of_model(model)}
        if scratch is not None:
            features["scratch"] = extractors.of_model(scratch)
        if data.class_names and recipe.evaluation.controls:
            features |= extractors.controls(self._untrained(), data, recipe.seed)
        result = protocols.run(data, features, recipe) if data.class_names else protocols.Result()
        self._keep_readout(model, result)
        examination = health.examine(model, data)
        metrics = {
            "name": recipe.name,
            "seed": recipe.seed,
            "data": data.description,
            "training": training,
            "scores": result.scores,
            "diagnostics": examination.diagnostics,
        }
        storage.write_json(self.run / "metrics.json", metrics)
        shown = examination.figures(recipe.evaluation.show_frames)
        report.write(self.run.path, model, metrics, shown, result.confusion)
        console.say(report.summary(metrics))
        console.say(f"Report: {self.run / 'report.html'}")
        return metrics

    def _keep_readout(self, model: VideoModel, result: protocols.Result) -> None:
        if result.readout is not None:
            classifier = weights.copy(model, result.class_names)
            result.readout.fold_into(classifier.readout)
            self._save_readout(classifier)

    def _save_readout(self, classifier: VideoModel) -> None:
        values = weights.values(classifier)
        network = weights.without_readout(values)
        storage.write_arrays(
            self.run / "readout.npz",
            class_names=classifier.class_names,
            network=weights.digest(network),
            **{name: values[name] for name in values.keys() - network.keys()},
        )

    def _with_readout(self, model: VideoModel) -> VideoModel:
        """`model` under the run's readout, if that was fitted on exactly these weights."""
        if model.class_names or not storage.exists(self.run / "readout.npz"):
            return model
        stored = storage.read_arrays(self.run / "readout.npz")
        names, network = stored.pop("class_names").tolist(), stored.pop("network")
        if network != weights.digest(weights.values(model)):
            console.say("The weights have changed, so the classifier is left out. Pass --labels.")
            return model
        classifier = weights.copy(model, names)
        weights.assign(classifier, stored)
        return classifier

    def _export(self, model: VideoModel) -> str:
        if not self.on_tensorflow:
            model.save(self.run / loading.KERAS_FILE)
            return self.run / loading.KERAS_FILE
        from rwta_tf.export import saved_model, serving

        path = saved_model.export(model, self.recipe, self.run / "export", self.job.export_target)
        storage.write(self.run / "models.config", serving.models_config([self.recipe.name]))
        return path


def _absolute(source: str | None) -> str | None:
    return (
        os.path.abspath(source)
        if source and source != "folders" and os.path.exists(source)
        else source
    )
