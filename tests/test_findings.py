"""What `rwta-predict` lists: unusual, unfamiliar and similar moments, and what to label next."""

import base64
import io
import re
import shutil

import numpy as np
import PIL.Image
import pytest
from planted import film, train
from support import rows

import rwta_tf
from rwta_tf import UserError
from rwta_tf.data.reading import labels, sources
from rwta_tf.data.reading.video import Video
from rwta_tf.evaluation.events.finding import Event
from rwta_tf.prediction import feature_file, likeness, suggestions
from rwta_tf.prediction.output import Output
from rwta_tf.prediction.recordings import Recording
from rwta_tf.reporting import clips, timelines

pytestmark = pytest.mark.usefixtures("no_signatures")
NEW = {
    "a.npy": [("groom", 5, 8), ("rear", 20, 23), ("ghost", 30, 32)],
    "b@1.npy": [("groom", 12, 15), ("rear", 31, 34), ("ghost", 32, 33)],
    "c.npy": [("groom", 25, 28), ("rear", 3, 6)],
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A detector, and its results on new footage. One training label is wrong."""
    folder, lines = tmp_path_factory.mktemp("study"), ["0.npy,rear,34,37,"]
    for number in range(4):
        events = [("groom", 4 + number, 7 + number), ("rear", 20 + number, 23 + number)]
        film(folder / f"data/{number}.npy", 40, events, number)
        lines += [f"{number}.npy,{label},{start},{end}," for label, start, end in events]
    for seed, (name, events) in enumerate(NEW.items(), start=10):
        film(folder / "new" / name, 40, events, seed)
    rwta_tf.predict(train(folder, labels=lines), folder / "new", folder / "out")
    return folder


def stretches(path):
    return [(row["file"], float(row["start"]), float(row["end"])) for row in rows(path)]


def pictures(html, kind):
    found = re.findall(rf"data:image/{kind};base64,([\w+/=]+)", html)
    return [PIL.Image.open(io.BytesIO(base64.b64decode(content))) for content in found]


def peak_of(overlay):
    """The patch in which a map is strongest."""
    return np.unravel_index(np.asarray(overlay.getchannel("A").resize((4, 3))).argmax(), (3, 4))


def section(folder, name):
    page = (folder / "review.html").read_text()
    return re.search(rf'(?s)<section id="{name}">.*?</section>', page)[0].split("<article")[1:]


def test_unusual_moments_are_ranked_and_mapped(study):
    found = stretches(study / "out/unusual.csv")
    assert sorted(found[:2]) == [("a.npy", 30, 32), ("b@1.npy", 32, 33)]
    novelty = [float(row["novelty"]) for row in rows(study / "out/unusual.csv")]
    assert novelty == sorted(novelty, reverse=True) and novelty[1] > 3 > novelty[2]
    first = section(study / "out", "unusual")[0]
    assert peak_of(pictures(first, "png")[0]) == (2, 1)
    assert pictures(first, "webp")[0].n_frames > 1


def test_unfamiliar_events_are_kept_flagged_and_not_confident(study):
    events = rows(study / "out/events.csv")
    assert list(events[0]) == ["file", "start", "end", "label", "score", "note"]
    flagged = [(row["file"], row["label"]) for row in events if row["note"]]
    assert flagged == [("a.npy", ""), ("b@1.npy", "rear")]
    assert all(bool(row["note"]) == (float(row["score"]) <= 0.5) for row in events)
    assert [bool(row["note"]) for row in rows(study / "out/predictions.csv")] == [True, True, False]
    videos = sources.find_videos(str(study / "new"), 10)
    assert len(labels.read(str(study / "out/events.csv"), videos)) == 6


def test_an_unfamiliar_video_gets_no_confident_class(tmp_path):
    for number, label in enumerate(["groom", "rear"] * 3):
        film(tmp_path / f"data/{label}/{number}.npy", 2, [(label, 0, 2)], number)
    film(tmp_path / "data/odd.npy", 2, [("groom", 0, 2), ("ghost", 1, 2)])
    lines = [f"{number}.npy,{label},,," for number, label in enumerate(["groom", "rear"] * 3)]
    rwta_tf.predict(train(tmp_path, labels=lines), tmp_path / "data", tmp_path / "out")
    for row in rows(tmp_path / "out/predictions.csv"):
        assert bool(row["note"]) == (float(row["score"]) <= 0.5) == (row["file"] == "odd.npy")
    usual, odd = (row for row in rows(tmp_path / "out/events.csv") if row["file"] == "odd.npy")
    assert (usual["note"], odd["note"]) == ("", "unlike anything seen for 1.0 s")
    totals = [row for row in rows(tmp_path / "out/totals.csv") if row["file"] == "odd.npy"]
    assert [row["count"] for row in totals] == ["1", "0"]


def test_the_evidence_for_a_class_lies_on_it(study):
    cards = [card for card in section(study / "out", "found") if "Unlike" not in card]
    peaks = {(re.search(r"<b>(\w+)</b>", c)[1], peak_of(pictures(c, "png")[0])) for c in cards}
    assert peaks == {("groom", (0, 0)), ("rear", (1, 3))}


def test_a_map_keeps_to_the_models_region():
    (overlay,) = pictures(clips.overlay(np.ones((2, 2)), (0.5, 0, 1, 0.25), 100, 200), "png")
    assert overlay.getchannel("A").getbbox() == (0, 12, 12, 24)


def test_like_finds_the_same_behaviour_in_blocks_of_any_size(study, monkeypatch):
    rwta_tf.predict(study / "run", study / "new", study / "out", like="new/b@1.npy@0:12-15")
    hits = stretches(study / "out/similar.csv")
    assert [name for name, *_ in sorted(hits[:2])] == ["a.npy", "c.npy"]
    np.testing.assert_allclose([hit[1:] for hit in sorted(hits[:2])], [(5, 8), (25, 28)], atol=0.5)
    ordered = sorted([*hits, ("b@1.npy", 12, 15)])
    assert all(a[0] != b[0] or a[2] <= b[1] for a, b in zip(ordered, ordered[1:], strict=False))
    assert "Your example" in section(study / "out", "similar")[0]
    monkeypatch.setattr(likeness, "_WINDOWS_AT_ONCE", 32)
    rwta_tf.predict(study / "run", study / "new", study / "out", like="b@1.npy@12-15")
    assert stretches(study / "out/similar.csv")[:2] == hits[:2]


@pytest.mark.parametrize(
    ("like", "message"),
    [("z.npy@1-2", "no video 'z.npy'"), ("a.npy@3-2", "not after"), ("a.npy@50-52", "lasts 40 s")],
)
def test_a_query_that_cannot_be_is_refused(study, like, message):
    with pytest.raises(UserError, match=message):
        rwta_tf.predict(study / "run", study / "new", study / "out", like=like)


def test_a_repeat_decodes_nothing_and_shards_write_no_page(study, tmp_path, monkeypatch):
    rwta_tf.predict(study / "run", study / "new", tmp_path, shard_index=1, shard_count=2)
    assert not (tmp_path / "review.html").exists()
    rwta_tf.predict(study / "run", study / "new", tmp_path)
    page = (tmp_path / "review.html").read_text()
    monkeypatch.delattr(Video, "frames")
    rwta_tf.predict(study / "run", study / "new", tmp_path)
    assert (tmp_path / "review.html").read_text() == page


def test_the_report_leads_with_the_verdict_and_shows_mistakes(study):
    page = (study / "run/report.html").read_text()
    order = [page.index(part) for part in ("event F1", "Each class", "mistakes", "The network")]
    assert order == sorted(order)
    assert "@0:34.0-0:37.0" in page and pictures(page, "webp")[0].n_frames > 1


def test_no_frame_is_shown_or_kept_if_the_run_says_so(study, tmp_path):
    out, hidden = shutil.copytree(study / "out", tmp_path / "out"), "evaluation.show_frames=false"
    run = shutil.copytree(study / "run", tmp_path / "run")
    for mode in ("eval", "export"):
        rwta_tf.train(mode=mode, model_dir=run, params_override=hidden)
    rwta_tf.predict(run, study / "new", out)
    for page in (run / "report.html", out / "review.html"):
        assert "<article" in page.read_text() and "data:image" not in page.read_text()
    assert not list(out.glob(".previews/*"))


def test_suggestions_are_varied_and_avoid_what_is_labelled(study):
    recordings = [Recording.open(*item) for item in Output(str(study / "out")).stored().items()]

    def behaviours(labelled, interest, count):
        space = likeness.Likeness(recordings)
        chosen = suggestions.choose(recordings, labelled, lambda _: False, interest, space, count)
        return [
            (m.recording.name, label)
            for m in chosen
            for label, start, end in NEW[m.recording.name]
            if min(end, m.end) - max(start, m.start) >= 0.7  # Seconds of it are in the clip.
        ]

    first = behaviours({}, lambda recording: np.ones(recording.windows), 12)
    assert len(first) >= 12
    assert {label for _, label in first} == {"groom", "rear", "ghost"}
    known = {name: [Event(0, 40)] for name in ("a.npy", "b@1.npy")}
    assert behaviours(known, lambda r: r.read("scores")[:, 1], 1) == [("c.npy", "rear")]


def test_a_timeline_of_a_week_shows_one_second():
    edges, novelty = np.arange(600_001.0), np.zeros(600_000)
    novelty[300_001] = 5
    line = timelines.draw("a", edges, {"fall": [(450_000, 450_001)]}, novelty, videos=1)
    assert (line.lanes, line.novelty) == (["M300 0H301"], "M0 0H200V10H201V0H400V0z")


@pytest.mark.parametrize("compress", [False, True])
def test_any_column_can_be_mapped(tmp_path, compress):
    values = np.arange(12.0).reshape(4, 3)
    feature_file.write(tmp_path / "a.npz", 4, {"x": [values], "features": [-values]}, {}, compress)
    np.testing.assert_array_equal(feature_file.mapped(tmp_path / "a.npz", "x"), values)
    mapped = feature_file.mapped(tmp_path / "a.npz", "features")
    assert isinstance(mapped, np.memmap) and (mapped == -values).all()
