"""A fixed 1080p camera that a small subject crosses now and then, composed from real clips."""

import csv
import itertools

import av
import numpy as np
import pytest

import rwta_tf
from rwta_tf.data.reading import sources

RATE, SIDE = 10, 160


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    """Labelled videos, and a new one with a face from 1 to 3 s and a bicycle from 4 to 6 s."""
    root, rng = tmp_path_factory.mktemp("camera"), np.random.default_rng(0)
    meadow, street, car = (
        [frame for _, frame in itertools.islice(video.frames(), count)]
        for video, count in zip(sources.embedded_sample(), (1, 240, 100), strict=True)
    )
    scene = av.VideoFrame.from_ndarray(meadow[0], "rgb24").to_ndarray(width=1920, height=1080)
    subjects = {
        "face": [f[:, 8:168] for f in car],
        "bicycle": [f[40:200, 340:500] for f in street[190:]],
    }

    def film(name, script):
        (root / name).parent.mkdir(exist_ok=True)
        with av.open(str(root / name), "w") as container:
            stream = container.add_stream(
                "h264", RATE, {"preset": "ultrafast"}, width=1920, height=1080
            )
            for label, seconds in script:
                top, left, first = rng.integers((100, 400, 0), (800, 1300, 25))
                speed = rng.choice([-15, 15])
                for t in range(seconds * RATE):
                    frame = scene.copy()
                    if label in subjects:
                        patch, x = subjects[label][first + t], left + speed * t
                        frame[top : top + len(patch), x : x + SIDE] = patch
                    container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
            container.mux(stream.encode())

    rows = ["file,label,start,end"]
    for number in range(5):
        film(f"known/{number}.mp4", [("nobody", 1), ("face", 2), ("bicycle", 2)])
        rows += [f"{number}.mp4,{span}" for span in ("none,0,1", "face,1,3", "bicycle,3,5")]
    (root / "labels.csv").write_text("\n".join(rows))
    film("new.mp4", [("nobody", 1), ("face", 2), ("nobody", 1), ("bicycle", 2), ("nobody", 1)])
    return root


@pytest.mark.parametrize("name", ["rwta_youtube", "ibsc_youtube"])
@pytest.mark.slow
def test_its_events_have_the_right_labels_and_times(name, footage, tmp_path, no_signatures):
    rwta_tf.train(
        name,
        init_from=name,
        data=footage / "known",
        labels=footage / "labels.csv",
        mode="train",
        train_steps=0,
        model_dir=tmp_path / "run",
    )
    rwta_tf.predict(tmp_path / "run", footage / "new.mp4", tmp_path / "out")
    events = list(csv.DictReader((tmp_path / "out/events.csv").read_text().splitlines()))
    assert [event["label"] for event in events] == ["face", "bicycle"]
    np.testing.assert_allclose(
        [float(event[edge]) for event in events for edge in ("start", "end")],
        [1, 3, 4, 6],
        atol=0.01,
    )
