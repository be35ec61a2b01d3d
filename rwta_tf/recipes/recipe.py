"""A recipe: the model, its data, its schedule and its evaluation. See docs/recipes.md."""

import io
from typing import Any, Literal

import pydantic
import ruamel.yaml
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

LABELLED_STAGES = ("supervised", "multitask")


class _Section(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Data(_Section):
    kind: Literal["videos", "stills", "turntable", "faces"] = "videos"
    source: str | None = None
    clip_length: PositiveInt = 5
    # Videos
    crop: PositiveInt = 48
    drop: Literal["cuts", "largest"] = "cuts"
    favour_detail: bool = True
    cache_mb: PositiveFloat = 1000
    labels: str | None = None
    group_pattern: str | None = None
    # Stills
    animation: Literal["rotate", "scan"] = "rotate"
    degrees: float = 180
    class_names: list[str] = []
    validation: NonNegativeInt = 0
    limit: PositiveInt | None = None
    label_limit: PositiveInt | None = None
    # Turntable
    unseen: NonNegativeInt = 0


class Stage(_Section):
    steps: NonNegativeInt = 1000
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 1e-3
    schedule: Literal["cosine", "constant"] = "cosine"
    warmup: float = Field(default=0.02, ge=0, lt=1)
    weight_decay: NonNegativeFloat = 0
    micro_batch: PositiveInt | None = None
    warm_start: bool = False


class Evaluation(_Section):
    readout: Literal["svm", "slow"] = "svm"
    components: PositiveInt = 256
    slow_components: PositiveInt = 100
    controls: bool = True
    label_counts: list[PositiveInt] = []
    windows: PositiveInt = 8
    context_seconds: list[NonNegativeFloat] = Field(default=[0, 1, 3.5, 8], min_length=1)
    unusual: list[str] = []
    scratch: Stage | None = None
    show_frames: bool = True


class Limits(_Section):
    frames: PositiveInt = 256
    pixels: int = Field(default=2**28, gt=0, lt=2**29)


class Runtime(_Section):
    checkpoint_seconds: NonNegativeFloat = 60
    steps_per_call: PositiveInt | None = None
    mixed_precision: bool = True


class Recipe(_Section):
    name: str = Field(pattern=r"^[\w.-]+$")
    description: str = ""
    seed: int = Field(default=0, ge=0, lt=2**31 - 1024)
    model: dict[str, Any]
    data: Data = Data()
    train: Stage = Stage()
    stages: dict[str, Stage] = {}
    evaluation: Evaluation = Evaluation()
    limits: Limits = Limits()
    runtime: Runtime = Runtime()

    @pydantic.field_validator("model")
    @classmethod
    def _names_a_class(cls, model: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(model.get("class"), str):
            raise ValueError("needs a `class`, such as rwta_tf>IBSC")
        return model

    @pydantic.field_validator("train", "stages")
    @classmethod
    def _warm_starts_have_labels[Value: (Stage, dict[str, Stage])](cls, value: Value) -> Value:
        named = value if isinstance(value, dict) else {"unsupervised": value}
        if any(stage.warm_start and name not in LABELLED_STAGES for name, stage in named.items()):
            raise ValueError(f"a warm_start needs labels; use it in {' or '.join(LABELLED_STAGES)}")
        return value

    @pydantic.field_validator("stages")
    @classmethod
    def _warm_starts_are_not_skipped(cls, stages: dict[str, Stage]) -> dict[str, Stage]:
        taken = [name for name in LABELLED_STAGES if name in stages and stages[name].steps]
        asked = [name for name, stage in stages.items() if stage.warm_start]
        if asked and taken and set(asked).isdisjoint(taken):
            raise ValueError(
                f"{asked[0]} has a warm_start but no steps; set stages.{taken[0]}.warm_start=true"
            )
        return stages

    def schedule(self) -> dict[str, Stage]:
        """Every stage, in order, by the name of the model's objective."""
        return {"unsupervised": self.train, **self.stages}

    def fine_tunes(self) -> bool:
        """Whether the classifier is trained with the network, not fitted afterwards."""
        return any(stage.steps and name in LABELLED_STAGES for name, stage in self.stages.items())

    def with_model(self, **settings: Any) -> "Recipe":
        return self.model_copy(update={"model": self.model | settings})

    def to_yaml(self) -> str:
        text = io.StringIO()
        ruamel.yaml.YAML().dump(self.model_dump(mode="json"), text)
        return text.getvalue()
