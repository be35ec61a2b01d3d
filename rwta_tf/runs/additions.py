"""What a run fits on top of its network. Each is stored with the model that it belongs to."""

import json
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from rwta_tf import storage
from rwta_tf.errors import UserError
from rwta_tf.models.base import VideoModel
from rwta_tf.recipes.stored import versions
from rwta_tf.saving import loading, settings, weights

VOCABULARY, CLASSIFIER = "vocabulary.npz", "readout.npz"


def save(path: str, base: VideoModel, result: VideoModel) -> None:
    """Stores the weights and settings in which `result` differs from `base`."""
    before, own = weights.values(base), weights.settings_of(base)
    added = {key: value for key, value in weights.settings_of(result).items() if value != own[key]}
    changed: dict[str, Any] = {
        name: value
        for name, value in weights.values(result).items()
        if name not in before or not np.array_equal(value, before[name])
    }
    marks = {"settings": json.dumps(own), "added": json.dumps(added)}
    storage.write_arrays(path, network=_identity(before), **marks, **changed)


def apply(path: str, base: VideoModel) -> VideoModel | None:
    """`base` with the addition, if that was fitted on exactly these weights and settings."""
    if not storage.exists(path):
        return None
    stored, own = storage.read_arrays(path, "network"), weights.settings_of(base)
    values, network = weights.values(base), stored.pop("network").item()
    if "settings" in stored:
        fitted_on, added = (json.loads(stored.pop(key).item()) for key in ("settings", "added"))
        is_own = network == _identity(values)
    else:  # Written by version 0.2.0 or earlier.
        fitted_on, added = own, {"class_names": stored.pop("class_names").tolist()}
        is_own = network in _early_identities(os.path.dirname(path), values)
    if not is_own or settings.changes(fitted_on, own):
        return None
    result = weights.build(own | added)
    everything = values | stored
    weights.assign(result, {name: everything[name] for name in weights.named(result)})
    return result


def _identity(values: weights.Weights) -> str:
    return weights.digest(weights.reproducible(values))


def _early_identities(run: str, values: weights.Weights) -> Iterator[str]:
    """Version 0.2.0 digested every weight. The run's exports hold those that it had computed."""
    yield weights.digest(values)
    for version in sorted(versions(f"{run}/export"), reverse=True):
        try:
            exported = weights.values(loading.load(f"{run}/export/{version}"))
        except UserError:  # A damaged export; another may hold the same weights.
            continue
        yield weights.digest(weights.without_classifier(exported) | weights.reproducible(values))
