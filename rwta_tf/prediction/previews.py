"""The clips of the review page and their maps. They are kept, so that a repeat is quick."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rwta_tf import console, storage
from rwta_tf.data.reading.video import Frames, UnreadableVideoError, Video
from rwta_tf.prediction import feature_file
from rwta_tf.prediction.evidence import Evidence
from rwta_tf.prediction.extraction import Extraction
from rwta_tf.prediction.origin import Origin
from rwta_tf.prediction.recordings import Moment, windows_within
from rwta_tf.reporting import clips
from rwta_tf.reporting.clips import Preview


class Previews:
    def __init__(self, folder: Path, extraction: Extraction, origin: Origin) -> None:
        self.folder, self.extraction, self.origin = folder, extraction, origin
        self._evidence, self._used = Evidence(extraction.model), set[Path]()

    def of(self, moment: Moment, label: str | None, with_novelty: bool) -> Preview | None:
        """With the map of its novelty, or else of the evidence for `label`, if there is one."""
        if not self.origin.show_frames:
            return None
        recording = moment.recording
        key = (self.extraction.key, recording.version, moment[1:3], label, with_novelty)
        path = self.folder / hashlib.sha256(repr((recording.name, key)).encode()).hexdigest()[:24]
        self._used.add(path)
        if path.exists():
            return Preview(*json.loads(path.read_bytes()))
        video = self.origin.video_of(recording)
        if video is None:
            return None
        try:
            preview = self._make(video, moment, label, with_novelty)
        except UnreadableVideoError as error:
            console.warn(f"No clip: {error}")
            return None
        storage.write(str(path), json.dumps(preview))
        return preview

    def discard_unused(self) -> None:
        for path in set(self.folder.glob("*")) - self._used:
            path.unlink()

    def _make(self, video: Video, moment: Moment, label: str | None, with_novelty: bool) -> Preview:
        reader, recording = self.extraction.reader, moment.recording
        model, heat = reader.model, None
        rows = windows_within(recording.edges(), moment.start, moment.end)
        frames = video.frames(moment.start, model.frame_rate, model.intensity_range)
        window: list[np.ndarray] = []
        if with_novelty:
            maps = feature_file.mapped(recording.path, "novelty_map")[rows].max(axis=0)
            heat = maps - np.median(maps)
        elif label is not None:
            scores = recording.read("scores")[rows, model.class_names.index(label)]
            latest = moment.end - model.window / (model.frame_rate or video.extent().rate)
            start = min(recording.read("start")[rows][scores.argmax()], latest)
            frames = _copying(frames, start, model.window, window)
        clip = clips.encode(frames, moment.start, moment.end)
        if label is not None and len(window) == model.window:
            heat = self._evidence.map(reader.shrink(window), label)
        if heat is None:
            return Preview(clip)
        extent, region = video.extent(), model.working_size.region
        return Preview(clip, clips.overlay(heat, region, extent.height, extent.width))


def _copying(
    frames: Frames, start: float, count: int, window: list[np.ndarray]
) -> Iterator[tuple[float, np.ndarray]]:
    """Fills `window` as the frames pass, which saves decoding them twice."""
    for time, frame in frames:
        if time >= start - 1e-3 and len(window) < count:
            window.append(frame)
        yield time, frame
