"""Running a schedule's stages in order."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

from rwta_tf.data.samplers import Sampler
from rwta_tf.errors import UserError
from rwta_tf.models.base import Objective, VideoModel
from rwta_tf.recipe import Stage


class Task(NamedTuple):
    name: str
    stage: Stage
    seed: int
    checkpoints: str
    logs: str


class Progress(NamedTuple):
    steps: int
    seconds: float


class Trainer(Protocol):
    """`Loop` on TensorFlow, `Fitting` on JAX."""

    chief: bool
    policy: str
    device: str

    def scope(self) -> Any: ...

    def run(
        self,
        model: VideoModel,
        objective: Objective,
        task: Task,
        sampler: Callable[[], Sampler] | None,
    ) -> Progress: ...


def check(model: VideoModel, schedule: Mapping[str, Stage]) -> None:
    known = model.objectives()
    for name in schedule.keys() - known.keys():
        raise UserError(
            f"This {type(model).__name__} has no stage {name!r}; it has {', '.join(known)}. "
            f"Pass --params_override=stages.{name}.steps=0 to skip it."
        )


def run(
    trainer: Trainer,
    model: VideoModel,
    schedule: Mapping[str, Stage],
    seed: int,
    folder: str,
    sampler: Callable[[], Sampler] | None,
    prefix: str = "",
) -> dict[str, Progress]:
    """Trains or, without a `sampler`, restores each stage. Returns how far each has come."""
    objectives, reached = model.objectives(), {}
    history = ""  # A stage that is lengthened makes the ones after it start afresh.
    for number, (name, stage) in enumerate(schedule.items()):
        objective, label = objectives[name], prefix + name
        if not objective.needed():
            continue
        checkpoints = f"{folder}/checkpoints/{label}{history and '-after'}{history}"
        task = Task(
            label,
            stage,
            (seed + 1_000_003 * number) % (2**31 - 1),
            checkpoints,
            f"{folder}/logs/{label}",
        )
        reached[name] = trainer.run(model, objective, task, sampler)
        if reached[name].steps < stage.steps:
            break
        objective.finish()
        history += f"-{stage.steps}"
    return reached


def diverged(task: Task, step: int) -> UserError:
    return UserError(
        f"The loss of {task.name} stopped being finite by step {step}. Nothing was exported, and "
        "earlier checkpoints are intact. Start again with a lower learning_rate."
    )
