"""The shipped entries, as Python, the C++ loader and TF Serving see them."""

import json
import os
import shutil
import socket
import subprocess
import sys

import cpp_loader
import grpc
import numpy as np
import pytest
import scipy.stats
import support
import tensorflow as tf
from google.protobuf import text_format
from sklearn.metrics import roc_auc_score
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow_serving.apis import predict_pb2, prediction_log_pb2, prediction_service_pb2_grpc
from tensorflow_serving.config import model_server_config_pb2

import rwta_tf
from rwta_tf import storage
from rwta_tf.data.datasets import open_dataset
from rwta_tf.ops.compiling import compiled
from rwta_tf.recipes import catalog, resolving
from rwta_tf.reporting import cards
from rwta_tf.saving import serving, weights

ZOO = catalog.zoo_folder()
PRETRAINED = rwta_tf.list_models(pretrained=True)
CLIP = support.stripes(0, 11, 30, 34)[None]
# The Python whose TensorFlow supplies the C++ loader. It may be older, as a server's is.
LOADER_PYTHON = os.environ.get("RWTA_TF_LOADER_PYTHON", sys.executable)


def answer(model, method, inputs):
    return compiled(model, lambda named: method(**named))(inputs)


@pytest.fixture(scope="module", params=PRETRAINED)
def entry(request):
    """An entry's name, and for each signature its inputs and what the Keras model answers."""
    model = rwta_tf.load(request.param)
    default = compiled(model, model.describe)(CLIP)
    assert_close(default["features"], model.predict_on_batch(CLIP), "features")
    images = np.array([[tf.io.encode_png(frame).numpy() for frame in CLIP[0]]])
    cases = {
        "serving_default": ({"frames": CLIP}, default),
        "from_images": ({"images": images}, default),
    }
    for name, method in model.signatures().items():
        inputs = {"frames": CLIP} | (
            {"state": cases["encode"][1]["state"]} if name == "step" else {}
        )
        cases[name] = inputs, answer(model, method, inputs)
    if model.is_live():
        stream = support.stripes(0, (model.delay + 1) * model.hop + model.window, 16, 16)[None]
        inputs = {"frames": stream}
        cases["start"] = inputs, answer(model, model.start, inputs)
        inputs = inputs | {"state": cases["start"][1]["state"]}
        cases["detect"] = inputs, answer(model, model.detect, inputs)
    return request.param, cases


def assert_close(result, expected, key):
    # x is a ratio, so rounding shows wherever r is nearly zero.
    assert np.mean(np.abs(result - expected) > 2e-3) <= (1e-3 if key == "x" else 0), key


def warm_up_calls(folder):
    """The signature's name and the inputs of each request that a server replays."""
    for record in tf.data.TFRecordDataset(str(folder / serving.WARMUP)):
        request = prediction_log_pb2.PredictionLog.FromString(record.numpy()).predict_log.request
        inputs = {key: tf.make_ndarray(tensor) for key, tensor in request.inputs.items()}
        if "images" in inputs:  # As objects, they could be saved only by pickling.
            inputs["images"] = inputs["images"].astype(bytes)
        yield request.model_spec.signature_name, inputs


def run_in_cpp_loader(folder, signatures, calls, scratch):
    """The outputs of each `(signature's name, inputs)`."""
    requests, results = [], []
    for number, (key, inputs) in enumerate(calls):
        feeds = {}
        for name, value in inputs.items():
            file = feeds[signatures[key].inputs[name].name] = f"{scratch}/{number}-in-{name}.npy"
            np.save(file, value)
        files = {name: f"{scratch}/{number}-{name}.npy" for name in signatures[key].outputs}
        fetches = {signatures[key].outputs[name].name: file for name, file in files.items()}
        requests.append({"folder": str(folder), "feeds": feeds, "fetches": fetches})
        results.append(files)
    (scratch / "requests.json").write_text(json.dumps(requests))
    command = [LOADER_PYTHON, cpp_loader.__file__, str(scratch / "requests.json")]
    result = support.run(command, TF_ENABLE_ONEDNN_OPTS="0")  # The other kernels than Python's.
    assert result.returncode == 0, result.stderr[-2000:]
    return [{name: np.load(file) for name, file in files.items()} for files in results]


@pytest.mark.slow
def test_every_signature_warms_up_and_runs_in_the_cpp_loader(entry, tmp_path):
    name, cases = entry
    folder = ZOO / name / "1"
    content = (folder / "saved_model.pb").read_bytes()
    assert not any(
        mark in content for mark in (b"PyFunc", b"/device:GPU", b"_XlaMustCompile\x12\x02(\x01")
    )
    signatures = saved_model_pb2.SavedModel.FromString(content).meta_graphs[0].signature_def
    assert {key for key in signatures if key[0] != "_"} == set(cases)
    warm_up = list(warm_up_calls(folder))
    assert sorted(key for key, _ in warm_up) == sorted(cases)
    calls = warm_up + [(key, inputs) for key, (inputs, _) in cases.items()]
    answers = run_in_cpp_loader(folder, signatures, calls, tmp_path)
    for outputs in answers[: len(warm_up)]:
        assert all(len(value) == 1 for value in outputs.values())
    for outputs, (_, expected) in zip(answers[len(warm_up) :], cases.values(), strict=True):
        for output, value in expected.items():
            assert_close(outputs[output], value, output)


@pytest.mark.skipif(not shutil.which("tensorflow_model_server"), reason="TF Serving is not on PATH")
def test_every_signature_runs_in_tf_serving(entry):
    name, cases = entry
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        port = listener.getsockname()[1]
    flags = [f"--port={port}", f"--model_name={name}", f"--model_base_path={ZOO.resolve() / name}"]
    with subprocess.Popen(["tensorflow_model_server", *flags]) as server:
        try:
            stub = prediction_service_pb2_grpc.PredictionServiceStub(
                grpc.insecure_channel(f"127.0.0.1:{port}")
            )
            for key, (inputs, expected) in cases.items():
                tensors = {n: tf.make_tensor_proto(value) for n, value in inputs.items()}
                request = predict_pb2.PredictRequest(
                    model_spec={"name": name, "signature_name": key}, inputs=tensors
                )
                reply = stub.Predict(request, timeout=120, wait_for_ready=True)
                for output, value in expected.items():
                    assert_close(tf.make_ndarray(reply.outputs[output]), value, output)
        finally:
            server.kill()


@pytest.mark.parametrize("name", PRETRAINED)
def test_shipped_weights_belong_to_the_recipe(name):
    shipped, fresh = rwta_tf.load(name), rwta_tf.load(name, load_weights=False)
    fitted = dict.fromkeys(["class_names", "detector", "novelty", "intensity_range"])
    assert weights.settings_of(shipped) | fitted == weights.settings_of(fresh) | fitted
    metrics, recipe = storage.read_json(str(ZOO / name / "metrics.json")), resolving.resolve(name)
    steps = {stage: account["steps"] for stage, account in metrics["training"]["stages"].items()}
    assert steps == {stage: own.steps for stage, own in recipe.schedule().items() if own.steps}
    assert shipped.is_live() == bool(metrics["scores"])


def test_the_config_serves_exactly_the_entries_with_weights():
    config = model_server_config_pb2.ModelServerConfig()
    text_format.Parse((ZOO / "models.config").read_text(), config)
    found = [(model.name, model.base_path) for model in config.model_config_list.config]
    assert found == [(name, f"/models/{name}") for name in PRETRAINED]


def test_cards_and_tables_are_up_to_date_and_the_zoo_is_small():
    texts = cards.render(ZOO)
    assert len(texts) == len(rwta_tf.list_models()) + 1
    assert not [path for path, text in texts.items() if path.read_text() != text]
    assert sum(path.stat().st_size for path in ZOO.rglob("*")) < 60e6


@pytest.mark.parametrize(
    ("name", "source"), [("ibsc_youtube", "natural_videos"), ("rwta_umist", "umist_faces.npz")]
)
@pytest.mark.slow
def test_a_cards_figures_are_reproduced(name, source, real_data, tmp_path):
    flags = {"mode": "eval", "init_from": name, "data": real_data / source, "model_dir": tmp_path}
    result, card = rwta_tf.train(name, **flags), storage.read_json(str(ZOO / name / "metrics.json"))
    for measure, row in card["scores"].items():
        assert result["scores"][measure]["model"]["value"] == pytest.approx(
            row["model"]["value"], abs=5
        )
    for clips, row in card["diagnostics"].items():
        assert result["diagnostics"][clips] == pytest.approx(row, rel=0.03, abs=0.01)


@pytest.mark.parametrize("name", ["rwta_mnist", "rwta_cifar10", "rwta_coil100"])
@pytest.mark.slow
def test_a_shipped_classifier_is_as_accurate_as_its_card_says(name, real_data):
    source = real_data / f"{name.removeprefix('rwta_')}.npz"
    data = open_dataset(resolving.resolve(name), str(source), None)
    items = data.test[:: len(data.test) // 200]
    serve = tf.saved_model.load(str(ZOO / name / "1")).signatures["serving_default"]
    labels = np.concatenate([serve(frames=clips)["label"] for clips in data.batches(items, 50)])
    correct = labels.astype(str) == np.array(data.class_names)[items.labels]
    scores = storage.read_json(str(ZOO / name / "metrics.json"))["scores"]
    claimed = next(iter(scores.values()))["model"]["value"] / 100
    assert correct.sum() >= scipy.stats.binom.ppf(0.001, len(correct), claimed)


@pytest.mark.slow
def test_the_thermal_entry_finds_the_events_of_unseen_recordings(real_data, tmp_path):
    files = sorted(real_data.glob("thermal/test/*.npy"))[::5]
    (tmp_path / "in").mkdir()
    for file in files:
        shutil.copy(file, tmp_path / "in")
    rwta_tf.predict("ibsc_thermal", tmp_path / "in", tmp_path / "out")
    events = support.rows(tmp_path / "out/events.csv")
    truth = [
        row
        for row in support.rows(real_data / "thermal/labels.csv")
        if real_data / "thermal" / row["file"] in files
        and row["label"] in ("falling", "sitdown", "standup")
    ]

    def overlaps(true, event):
        same = (true["file"], true["label"]) == (f"test/{event['file']}", event["label"])
        starts, ends = ([float(row[key]) for row in (true, event)] for key in ("start", "end"))
        return same and max(starts) < min(ends)

    found = sum(any(overlaps(true, event) for event in events) for true in truth)
    assert len(truth) > 10 and 2 * found / (len(truth) + len(events)) > 0.8


@pytest.mark.slow
def test_the_ped2_entry_finds_the_bicycle(real_data):
    model, video = rwta_tf.load("ibsc_ped2"), rwta_tf.read_video(real_data / "ped2/test/01.mp4")
    novelty = compiled(model, model.describe)(video[None])["novelty"][0]
    assert roc_auc_score(np.arange(len(novelty)) >= 12, novelty) > 0.85  # It enters after 6 s.
