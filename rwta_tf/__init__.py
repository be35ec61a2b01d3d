"""Sparse, interpretable features from unlabelled video.

Importing this package loads neither Keras nor TensorFlow; each name loads what it needs.
"""

import importlib
from typing import Any

import wrapt

__version__ = "0.4.1"

_HOMES = {
    "UserError": "errors",
    "VideoFeatures": "prediction.transformer",
    "evaluate": "api",
    "list_models": "recipes.catalog",
    "load": "saving.loading",
    "predict": "prediction.run",
    "read_video": "data.reading.whole",
    "train": "api",
}
__all__ = [*_HOMES, "layers", "models"]  # noqa: PLE0604


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"rwta_tf.{_HOMES[name]}"), name)
    if name in __all__:
        return importlib.import_module(f"rwta_tf.{name}")
    raise AttributeError(f"module 'rwta_tf' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


# `keras.saving.load_model` needs our classes registered, so they follow Keras in. The packages
# that this imports begin by importing Keras, which keeps it from finding a module half loaded.
wrapt.register_post_import_hook(lambda _: importlib.import_module("rwta_tf.models"), "keras")
