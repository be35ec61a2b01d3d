"""From a name or file, presets and overrides to a checked `Recipe`. Later settings win."""

import dataclasses
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

import pydantic
import ruamel.yaml

from rwta_tf import storage
from rwta_tf.errors import UserError, unknown
from rwta_tf.recipes import catalog
from rwta_tf.recipes.recipe import Recipe, Stage

Overrides = str | Mapping[str, Any]


@dataclasses.dataclass(frozen=True)
class RecipeFile:
    settings: dict[str, Any]  # Only those that the file lists.
    presets: dict[str, dict[str, Any]]
    path: str

    def with_model(self, section: Mapping[str, Any]) -> "RecipeFile":
        return dataclasses.replace(self, settings=self.settings | {"model": dict(section)})

    def with_zoo_presets(self) -> "RecipeFile":
        """A stored recipe has no presets; those of the zoo entry that it came from apply."""
        name = self.settings["name"]
        presets = read(name).presets if name in catalog.list_models() else {}
        return dataclasses.replace(self, presets=presets)


def read(model: str | os.PathLike[str]) -> RecipeFile:
    """The recipe of a zoo name, a YAML file or a run directory."""
    path, name = _locate(os.fspath(model))
    settings = _parse(storage.read(path), path)
    if not isinstance(settings, dict):
        raise UserError(f"{path} is not a recipe: it needs a `model:` section.")
    presets = settings.pop("presets", None) or {}
    if not isinstance(presets, dict) or not all(isinstance(p, dict) for p in presets.values()):
        raise UserError(f"In {path}, each of `presets` must map settings to their values.")
    settings = {"name": re.sub(r"[^\w.-]", "_", name)} | settings
    validate(settings, path)
    return RecipeFile(settings, presets, path)


def resolve(
    model: str | os.PathLike[str] | RecipeFile,
    presets: Iterable[str] = (),
    overrides: Iterable[Overrides] = (),
) -> Recipe:
    """Applies `presets`, then `overrides`."""
    file = model if isinstance(model, RecipeFile) else read(model)
    settings = validate(file.settings, file.path).model_dump()
    for preset in presets:
        if preset not in file.presets:
            raise unknown("preset", preset, file.presets)
        for key, value in file.presets[preset].items():
            _assign(settings, key, value)
    for override in overrides:
        for key, value in (_split(override) if isinstance(override, str) else override).items():
            _assign(settings, key, value)
    return validate(settings, "the overrides")


def _locate(model: str) -> tuple[str, str]:
    if model in catalog.list_models():
        return str(catalog.zoo_folder() / model / "recipe.yaml"), model
    path = model if model.lower().endswith((".yaml", ".yml")) else f"{model}/recipe.yaml"
    if not storage.exists(path):
        raise no_such_model(model)
    stem = os.path.splitext(os.path.basename(path))[0]
    folder = os.path.basename(os.path.dirname(os.path.abspath(path)))
    return path, folder if stem == "recipe" else stem


def _parse(text: bytes | str, origin: str) -> Any:
    try:
        return ruamel.yaml.YAML(typ="safe").load(text)
    except ruamel.yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" on line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or "save it as UTF-8"
        raise UserError(f"{origin} is not valid YAML{where}: {problem}.") from None


def _split(text: str) -> dict[str, Any]:
    """`a.b=1,c=[2,3]` as a dictionary."""
    found = {}
    for item in filter(None, re.split(r",\s*(?=[\w.]+\s*=)", text.strip())):
        key, equals, value = item.partition("=")
        if not equals:
            raise UserError(f"Overrides look like train.steps=100,model.window=3; got {item!r}.")
        found[key.strip()] = _parse(value, f"The value of {key}")
    return found


def _assign(settings: dict[str, Any], key: str, value: Any) -> None:
    *parents, last = key.split(".")
    section, path = settings, ""
    for part in (*parents, last):
        if path == "stages.":  # A model can have any objective.
            section.setdefault(part, dict(settings["train"]))
        if path == "model.":  # Its constructor decides, once Keras is loaded.
            section.setdefault(part, None)
        if not isinstance(section, dict):
            raise UserError(f"{path[:-1]} has no part {part!r}. Set {path[:-1]} as a whole.")
        if part not in section:
            raise unknown("setting", path + part, [path + choice for choice in section])
        if key.startswith("evaluation.scratch.") and part == "scratch" and section[part] is None:
            section[part] = Stage().model_dump()
        holder, section, path = section, section[part], f"{path}{part}."
    if isinstance(value, dict) and isinstance(section, dict):
        for inner, inner_value in value.items():
            _assign(settings, f"{key}.{inner}", inner_value)
    else:
        holder[last] = value


def validate(settings: dict[str, Any], origin: str) -> Recipe:
    try:
        return Recipe.model_validate(settings)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            raise UserError(f"In {origin}, {key} is not a setting. See docs/recipes.md.") from None
        of_a_section = first["type"] in ("missing", "value_error")
        got = "" if of_a_section else f"; got {first['input']!r}"
        problem = first["msg"].removeprefix("Value error, ")
        raise UserError(f"In {origin}, {key}: {problem}{got}.") from None


def no_such_model(name: str) -> UserError:
    if not name:
        return UserError(
            f"Pass --model (a recipe file or one of {', '.join(catalog.list_models())}) or "
            "--init_from."
        )
    return unknown("model or recipe file", name, catalog.list_models())
