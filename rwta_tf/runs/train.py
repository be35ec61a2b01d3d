"""The steps that learn: the network's stages, its vocabulary, and the scratch control."""

import dataclasses
import functools
from typing import cast

import numpy as np

from rwta_tf import console
from rwta_tf.data.collection.samplers import Sampler
from rwta_tf.data.datasets import adapt, fitted_to
from rwta_tf.data.papers.in_memory import Stills
from rwta_tf.evaluation import extractors, paper_protocols
from rwta_tf.models.base import VideoModel
from rwta_tf.models.objective import Objective
from rwta_tf.recipes.recipe import LABELLED_STAGES
from rwta_tf.runs import additions, start
from rwta_tf.runs.run import Run, State
from rwta_tf.saving import weights
from rwta_tf.training import stages


def train(run: Run) -> State:
    """Brings the network to the end of its schedule, from wherever it was saved."""
    recipe, directory, beginning = run.recipe, run.directory, start.Start(run)
    origin = directory.path if run.record else run.job.init_from
    console.say(f"Weights: {origin or f'random (seed {recipe.seed})'}.")
    tasks = stages.plan(recipe.schedule(), recipe.seed, directory.path)
    stages.check(beginning.model, tasks)
    if run.is_chief:
        beginning.store(run.trainer.device)
    model, reached = _take_stages(run, beginning.model, tasks, changes_results=True)
    return State(model, start.account(run, reached, run.trainer.device))


def train_scratch_control(run: Run, state: State) -> State:
    """Trains the same network on the labels alone, if the recipe asks for that control."""
    tasks = run.directory.scratch_tasks(run.recipe)
    if not tasks:
        return state
    control = weights.build(weights.settings_of(state.model), run.recipe.seed)
    adapt(control, run.data)
    return dataclasses.replace(state, scratch=_take_stages(run, control, tasks)[0])


def fit_vocabulary(run: Run, state: State) -> State:
    """Fits the pooling to the run's footage and learns what is usual, if the model can."""
    if not state.model.vocabulary_windows:
        return state
    path = run.directory / additions.VOCABULARY
    model = additions.apply(path, state.model)
    if model is None:
        run.directory.set_results_aside()
        model = fitted_to(state.model, run.data)
        additions.save(path, state.model, model)
        usual = "" if model.novelty is None else ", and learned what is usual in it"
        console.say(f"Fitted the features' vocabulary to this footage{usual}.")
    return dataclasses.replace(state, model=model)


def _take_stages(
    run: Run, initial: VideoModel, tasks: dict[str, stages.Task], changes_results: bool = False
) -> tuple[VideoModel, dict[str, stages.Progress]]:
    labelled = [task for name, task in tasks.items() if name in LABELLED_STAGES]

    def sampler(task: stages.Task) -> Sampler:
        """Called only by a stage that has steps left to take."""
        if changes_results and run.is_chief:
            run.directory.set_results_aside()
        if task in labelled and isinstance(run.data, Stills):
            return run.data.labelled_sampler
        return run.data.sampler

    def advance(objective: Objective, task: stages.Task) -> stages.Progress:
        if task.stage.warm_start and not stages.saved_steps(task.checkpoints):
            console.say(f"Fitting the classifier, as a warm start for {task.name}.")
            _warm_start(run, model)
        return run.trainer.run(model, objective, task, functools.partial(sampler, task))

    with run.trainer.scope():
        model = weights.copy(initial, policy=run.trainer.policy)
    reached = stages.run(model, tasks, advance)
    return weights.copy(model), reached


def _warm_start(run: Run, model: VideoModel) -> None:
    """Begins fine-tuning from a classifier fitted to the stateless encoder's maps."""
    data, plain = cast(Stills, run.data), weights.copy(model)
    plain.reset_recurrence()
    rows, features = np.arange(len(data.train)), extractors.of_model(plain, use_head=False)
    paper_protocols.stills_svm(data, rows, features, run.recipe.evaluation).fold_into(plain.readout)
    weights.assign(model, weights.values(plain))
