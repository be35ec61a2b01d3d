"""RWTA beside the same network in stock Keras layers, at the sizes of the paper's Table I.

Each contender runs in its own process, so that peak memory can be compared. The baseline is
credited with its best time and its lowest memory over oneDNN and XLA, each on and off.
"""

import tempfile

import numpy as np
from timing import best_seconds, in_new_process, peak_megabytes, table

# Side, channels, filters, kernel, decoder, clip length, batch.
SIZES = {
    "mnist": (28, 1, 64, 3, 11, 10, 100),
    "coil": (32, 3, 128, 5, 7, 5, 16),
    "cifar": (16, 3, 256, 5, 7, 9, 16),
}


def clips_of(size):
    side, channels, *_, length, batch = SIZES[size]
    return np.random.default_rng(0).integers(
        256, size=(batch, length, side, side, channels), dtype="uint8"
    )


def measure(train, model, export, clips):
    import tensorflow as tf

    figures = {"train": best_seconds(train, 2), "memory": peak_megabytes()}
    figures["python"] = best_seconds(lambda: model.predict(clips, verbose=0))
    with tempfile.TemporaryDirectory() as folder:
        serve = tf.saved_model.load(export(folder)).signatures["serving_default"]
        return figures | {"saved": best_seconds(lambda: serve(frames=clips))}


def stock(size, xla):
    import keras
    import tensorflow as tf
    from stock import StockRWTA

    _, channels, filters, kernel, decoder, *_ = SIZES[size]
    model, clips, adam = (
        StockRWTA(filters, kernel, decoder, channels),
        clips_of(size),
        keras.optimizers.Adam(),
    )
    model.error(tf.constant(clips[:1]))
    model.compile(jit_compile=xla)

    @tf.function(jit_compile=xla)
    def train(frames):
        with tf.GradientTape() as tape:
            loss = model.error(frames)
        adam.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return loss

    def export(folder):
        spec = tf.TensorSpec((None, *clips.shape[1:]), "uint8", "frames")
        model.export(folder, input_signature=[spec], verbose=False)
        return folder

    if xla:  # Servers leave XLA off, so only the other two are timed.
        figures = {
            "train": best_seconds(lambda: train(clips).numpy(), 1),
            "memory": peak_megabytes(),
        }
        return figures | {"python": best_seconds(lambda: model.predict(clips, verbose=0), 1)}
    return measure(lambda: train(clips).numpy(), model, export, clips)


def ours(size):
    import tensorflow as tf

    from rwta_tf.models import RWTA, Batch
    from rwta_tf.recipes.recipe import Limits, Recipe, Stage
    from rwta_tf.saving import saved_model
    from rwta_tf.training import optimizer, step

    side, channels, filters, kernel, decoder, length, batch = SIZES[size]
    model = RWTA(
        filters,
        kernel,
        decoder,
        frame_size=(side, side),
        resize="exact",
        channels=channels,
        window=length,
    )
    clips, stage, objective = (
        clips_of(size),
        Stage(batch_size=batch),
        model.objectives()["unsupervised"],
    )
    adam = optimizer.create(stage)
    adam.build(objective.variables)
    steps = step.compile_steps(tf.distribute.get_strategy(), model, objective, adam, stage)
    batches = iter(tf.data.Dataset.from_tensors(Batch(clips, np.zeros(batch, "int32"))).repeat())
    recipe = Recipe(name=size, model={"class": "rwta_tf>RWTA"}, limits=Limits(frames=4096))
    return measure(
        lambda: steps(batches, 1)["loss"].numpy(),
        model,
        lambda folder: saved_model.export(model, recipe, folder),
        clips,
    )


def stock_keras():
    names = {"train": "training step (s)", "python": "features, Python (s)"}
    names |= {"saved": "features, SavedModel (s)", "memory": "peak memory in training (MB)"}
    rows = []
    for size in SIZES:
        settings = (("1", False), ("0", False), ("1", True))  # XLA does not use oneDNN's kernels.
        baselines = [
            in_new_process(stock, size, xla, TF_ENABLE_ONEDNN_OPTS=on) for on, xla in settings
        ]
        tuned = in_new_process(ours, size)
        for key, name in names.items():
            best = min(baseline[key] for baseline in baselines if key in baseline)
            rows.append([size, name, best, tuned[key], best / tuned[key]])
    return table(["Size", "Measure", "Stock Keras", "rwta-tf", "Ratio"], rows)


def dpcn():
    """The two COIL recipes on the same windows. Neither one's time depends on its weights."""
    import rwta_tf

    clips, taken = clips_of("coil"), {}
    for name in ("rwta_coil100", "dpcn_coil100"):
        model = rwta_tf.load(name, load_weights=False)
        taken[name] = best_seconds(lambda model=model: model.predict_on_batch(clips)) / len(clips)
    rows = [[name, 1000 * each, each / taken["rwta_coil100"]] for name, each in taken.items()]
    return table(["Recipe", "Milliseconds a window", "Ratio"], rows)
