"""Writing a SavedModel as a new version."""

import tensorflow as tf

from rwta_tf import __version__, loading, storage, weights
from rwta_tf.export import serving, signatures
from rwta_tf.models.base import VideoModel
from rwta_tf.ops import device
from rwta_tf.recipe import Recipe

_STAGING = "staging"  # Not a number, so no server takes it for a version.


def export(model: VideoModel, recipe: Recipe, folder: str, target: str = "cpu") -> str:
    """Writes `folder/<next number>`, which appears whole or not at all, and returns its path."""
    staging = f"{folder}/{_STAGING}"
    if tf.io.gfile.exists(staging):
        tf.io.gfile.rmtree(staging)
    with tf.device("CPU"):
        fresh = weights.copy(model, policy="mixed_float16" if target == "gpu" else "float32")
    module = tf.Module()
    module.weights = {name: weight.value for name, weight in weights.named(fresh).items()}
    with device.use_tuned(target == "cpu"):
        graphs = signatures.build(fresh, recipe.limits)
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(module, staging, graphs, options)
    manifest = {
        "version": __version__,
        "name": recipe.name,
        "model": weights.settings_of(fresh),
        "weights": list(module.weights),
        "target": target,
    }
    storage.write_json(f"{staging}/{loading.MANIFEST}", manifest)
    storage.write(f"{staging}/assets.extra/recipe.yaml", recipe.to_yaml())
    serving.write_warmup(staging, fresh, graphs, recipe.limits)
    path = f"{folder}/{max(loading.versions(folder), default=0) + 1}"
    storage.move_folder(staging, path)
    return path
