"""Timed labels, on planted behaviours: from a CSV file to events, their score and a live stream."""

import itertools
import json

import keras
import numpy as np
import pytest
import scipy.ndimage
import scipy.special
import tensorflow as tf
from keras import ops
from support import rows

import rwta_tf
from rwta_tf import UserError
from rwta_tf.evaluation.events import matching
from rwta_tf.evaluation.events.finding import Event
from rwta_tf.layers import Detector
from rwta_tf.prediction import feature_file

RATE = 10
RECIPE = """
model: {class: tests>Quarters, frame_size: [2, 2], resize: exact, source_rate: 10}
data: {crop: 2}
train: {steps: 0}
"""


@keras.saving.register_keras_serializable("tests")
class Quarters(rwta_tf.models.VideoModel):
    """The brightness of each quarter of the picture."""

    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.finish_building(4)

    def window_features(self, windows):
        return ops.reshape(ops.mean(ops.cast(windows, "float32"), axis=1), (-1, 4)) / 255

    def clip_losses(self, batch):
        return {"loss": ops.mean(self.window_features(batch.clips), axis=1)}


def film(seconds, events, seed):
    """`sit` and `stand` move between two levels of a quarter, and differ only by their context."""
    frames = np.random.default_rng(seed).normal(80, 6, (seconds * RATE, 2, 2))
    for label, start, end in events:
        first, last = round(start * RATE), round(end * RATE)
        if label in ("sit", "stand"):
            step = 60 if label == "sit" else -60
            frames[first:, 1, 1] += step / 2
            frames[last:, 1, 1] += step / 2
        elif label != "none":
            row, col = {"groom": (0, 0), "rear": (0, 1), "jump": (1, 0)}[label]
            frames[first : max(last, first + 3), row, col] += 90
    return frames.clip(0, 255).astype("uint8")


def train(folder, films, labels=None, seconds=60, **flags):
    """`films` has each video's events; `labels` defaults to them."""
    for number, (name, events) in enumerate(films.items()):
        (folder / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(folder / "data" / name, film(seconds, events, number)[..., None])
    lines = [f"{name},{c},{a},{b}" for name, own in (labels or films).items() for c, a, b in own]
    (folder / "labels.csv").write_text("\n".join(["file,label,start,end", *lines]))
    (folder / "quarters.yaml").write_text(RECIPE)
    paths = {"data": folder / "data", "labels": folder / "labels.csv", "model_dir": folder / "run"}
    return rwta_tf.train(folder / "quarters.yaml", **paths, **flags)


def predict(folder, events, seconds=60, **flags):
    np.save(folder / "new.npy", film(seconds, events, 99)[..., None])
    rwta_tf.predict(folder / "run", folder / "new.npy", folder / "out", **flags)
    found = rows(folder / "out/events.csv")
    return [(row["label"], float(row["start"]), float(row["end"])) for row in found]


def assert_same_events(found, planted, seconds=0.51):
    assert [label for label, *_ in found] == [label for label, *_ in planted]
    np.testing.assert_allclose([e[1:] for e in found], [e[1:] for e in planted], atol=seconds)


def script(shift):
    """Rearing lies inside grooming once, and once apart from it."""
    events = [("groom", 4, 14), ("rear", 7, 10), ("rear", 18, 21), ("jump", 24.1, 24.1)]
    events += [("sit", 28, 30), ("stand", 38, 40)]
    return [(label, start + shift, end + shift) for label, start, end in events]


@pytest.fixture(scope="module")
def studied(tmp_path_factory):
    """Test videos have a groom that is not labelled, and a labelled one that is not there."""
    folder = tmp_path_factory.mktemp("events")
    films = {f"train/{number}.npy": script(1.5 * number) for number in range(6)}
    labels = films | {
        f"test/{number}.npy": [*script(number), ("groom", 50, 53)] for number in (1, 2)
    }
    films |= {"test/1.npy": script(1), "test/2.npy": [*script(2), ("groom", 55, 59)]}
    return folder, train(folder, films, labels)


def test_overlapping_behaviours_moments_and_context_are_found(studied):
    folder, _ = studied
    assert_same_events(predict(folder, script(5)), script(5))
    totals = {row["label"]: row for row in rows(folder / "out/totals.csv")}
    assert (totals["rear"]["count"], float(totals["rear"]["seconds"])) == ("2", 6)
    assert (totals["jump"]["count"], float(totals["jump"]["seconds"])) == ("1", 0)
    assert predict(folder, []) == []
    assert rows(folder / "out/predictions.csv")[0]["label"] == "none"


def test_the_printed_figures_are_a_count_on_the_events(studied, tmp_path):
    folder, metrics = studied
    assert metrics["classes"]["groom"]["model"] == {
        "found": 2, "missed": 2, "false alarms": 1, "false alarms an hour": 30.0,
        "F1": 57.1, "duration error (%)": pytest.approx(100 * (24 / 26 - 1), abs=0.1),
    }  # fmt: skip
    assert metrics["scores"]["event F1"]["model"] == {"value": 91.43, "groups": 2}
    assert set(metrics["scores"]["event F1"]) == {"model", "untrained", "pixels"}
    assert "too few groups" in (folder / "run/report.html").read_text()
    rwta_tf.predict(folder / "run", folder / "data/test", tmp_path)
    assert sum(row["label"] == "groom" for row in rows(tmp_path / "events.csv")) == 3
    held_out = [
        row for row in rows(folder / "run/held_out.csv") if row["label"] != row["predicted"]
    ]
    assert [(row["file"], row["start"], row["label"]) for row in held_out] == [
        ("test/1.npy", "50.0", "groom"), ("test/2.npy", "50.0", "groom"),
        ("test/2.npy", "55.0", "none"),
    ]  # fmt: skip


def test_a_threshold_trades_misses_against_false_alarms_without_new_features(studied, capsys):
    folder, _ = studied
    predict(folder, script(5))
    rwta_tf.predict(folder / "run", folder / "new.npy", folder / "out", threshold="rear=0.9999999")
    assert "Wrote 0 feature files" in capsys.readouterr().out
    labels = {row["label"] for row in rows(folder / "out/events.csv")}
    assert labels == {"groom", "jump", "sit", "stand"}
    for wrong, message in (("reer=0.3", "Did you mean rear"), ("30", "between 0 and 1")):
        with pytest.raises(UserError, match=message):
            predict(folder, [], threshold=wrong)


def test_a_stream_in_uneven_pieces_gives_the_files_scores(studied, monkeypatch):
    folder, metrics = studied
    monkeypatch.setattr(feature_file, "_BYTES_AT_ONCE", 50)  # The file is scored in pieces too.
    predict(folder, script(3))
    stored, frames = np.load(folder / "out/features/new.npy.npz"), np.load(folder / "new.npy")
    served = tf.saved_model.load(metrics["export"]).signatures
    with open(f"{metrics['export']}/assets.extra/rwta_tf.json") as manifest:
        delay = json.load(manifest)["delay"]
    sizes = np.random.default_rng(0).choice([1, 1, 2, 4, 5, 13, 70], 100).cumsum()
    first, *pieces = np.split(np.stack([frames, frames[::-1]]), sizes[sizes < len(frames)], axis=1)
    answers = [served["start"](frames=first)]
    for piece in pieces:
        answers.append(served["detect"](frames=piece, state=answers[-1]["state"]))
    scores = np.concatenate([answer["scores"][0] for answer in answers])
    assert 0 < delay == len(stored["scores"]) - len(scores)
    np.testing.assert_allclose(scores, stored["scores"][:-delay], atol=1e-4)
    whole = rwta_tf.load(folder / "run").describe(frames[None])["scores"][0]
    np.testing.assert_allclose(whole, stored["video_scores"], atol=1e-4)


@pytest.mark.parametrize("hop", [1, 2, 3])
def test_exclusive_classes_stream_without_delay_at_any_hop(hop):
    model = Quarters(frame_size=(2, 2), resize="exact", window=3, hop=hop, class_names=["a", "b"])
    frames = np.random.default_rng(0).integers(256, size=(1, 15, 4, 4, 3), dtype="uint8")
    first, *pieces = np.split(frames, [1, 2, 7, 8], axis=1)
    answers = [model.start(first)]
    for piece in pieces:
        answers.append(model.detect(piece, answers[-1]["state"]))
    expected = model.scores(model.features_by_window(model.working_size(frames)))
    np.testing.assert_allclose(np.concatenate([a["scores"] for a in answers], 1), expected, 1e-5)


def test_a_rare_event_is_found_in_one_recording_although_some_were_not_labelled(
    tmp_path, capsys, no_signatures
):
    events = [("groom", start, start + 1) for start in range(100, 2400, 200)]  # 0.5% of the time.
    labelled = events[:3] + events[4:8] + events[9:]
    result = train(tmp_path, {"a.npy": events}, {"a.npy": labelled}, seconds=2400)
    assert "the rest of each labelled video is background" in capsys.readouterr().out
    assert "5 folds of blocks of time" in result["data"]
    figures = result["classes"]["groom"]["model"]
    assert (figures["found"], figures["missed"], figures["false alarms"]) == (10, 0, 2)
    assert_same_events(predict(tmp_path, events[:2], seconds=400), events[:2])


def test_unlabelled_time_is_ignored_once_some_is_labelled_none(tmp_path, capsys, no_signatures):
    events = [("rear", start, start + 4) for start in range(10, 1200, 20)]
    labelled = events[1::15] + [("none", start + 6, start + 15) for _, start, _ in events[1::15]]
    result = train(tmp_path, {"a.npy": events}, {"a.npy": labelled}, seconds=1200)
    assert "unlabelled time is ignored" in capsys.readouterr().out
    assert result["scores"]["event F1"]["model"]["value"] == 100
    assert rwta_tf.load(tmp_path / "run").class_names == ("rear",)
    assert_same_events(predict(tmp_path, events[:3]), events[:3])


@pytest.mark.parametrize(
    ("events", "message"),
    [([("rear", 1, 2)], "one event only"), ([("none", 1, 2)], "Label some events")],
)
def test_labels_that_cannot_be_scored_are_refused_before_training(tmp_path, events, message):
    with pytest.raises(UserError, match=message):
        train(tmp_path, {"a.npy": events})
    assert not (tmp_path / "run/run.json").exists()


def test_the_layer_matches_scipy():
    layer = Detector(components=3, reach=2, shortest=[1, 2, 5], moments=[False] * 3)
    features = np.random.default_rng(0).normal(size=(1, 40, 6)).astype("float32")
    scores = layer(features)[0]
    projected = np.pad(features[0], ((20, 20), (0, 0)), "edge") @ layer.projection.numpy()
    for number, shortest in enumerate(layer.shortest):
        logits = scipy.ndimage.correlate(projected, layer.kernel.numpy()[..., number])[:, 1]
        expected = scipy.special.expit(scipy.ndimage.grey_opening(logits, shortest))[20:-20]
        np.testing.assert_allclose(scores[:, number], expected, atol=1e-5)


def test_events_match_one_to_one_at_a_quarter_of_their_union():
    truth = [Event(0, 4), Event(10, 14), Event(20, 24), Event(30, 30)]
    detected = [Event(3, 4), Event(10, 11.5), Event(12, 14), Event(23.1, 24), Event(30.9, 30.9)]
    found, missed, false = matching.match(truth, detected)
    assert [(true.start, own.start) for true, own in found] == [(0, 3), (10, 12), (30, 30.9)]
    assert (missed, false) == ([truth[2]], [detected[1], detected[3]])
    assert all(a.end <= b.start for a, b in itertools.pairwise(matching.merged(truth + detected)))
