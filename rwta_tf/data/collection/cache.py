"""Decoding videos once into small files of working-size frames, within a size budget."""

import dataclasses
import hashlib
import math
import os
import zipfile
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import platformdirs

from rwta_tf import storage
from rwta_tf.data.collection import activity, eviction
from rwta_tf.data.reading import sources
from rwta_tf.data.reading.progress import FootageBar
from rwta_tf.data.reading.streaming import Reader, batched
from rwta_tf.data.reading.video import Extent, Video, damaged
from rwta_tf.models.base import VideoModel

# One row for each chunk: "path", "video", "shape" and the measures of `activity.measure`.
Index = dict[str, np.ndarray]

_VERSION = 3  # Raised whenever the same video and settings give other chunks.


def folder() -> str:
    return os.environ.get("RWTA_TF_CACHE") or platformdirs.user_cache_dir("rwta_tf")


@dataclasses.dataclass(frozen=True)
class Cache:
    """The cached form of `videos`. Chunks are keyed by their video's content and the settings."""

    videos: Sequence[Video]
    model: VideoModel
    chunk_length: int
    megabytes: float
    seed: int

    def key(self) -> str:
        versions = [(video.version(), video.source_rate) for video in self.videos]
        return self._digest(versions, self.megabytes, self.seed, folder())

    def _digest(self, *parts: object) -> str:
        model, size = self.model, self.model.working_size
        shaping = (size.frame_size, size.resize, size.channels, size.region)
        black_and_white = [float(value) for value in model.intensity_range or ()]
        reading = (model.frame_rate, model.source_rate, black_and_white)
        content = (storage.FORMAT, _VERSION, shaping, reading, self.chunk_length, parts)
        return hashlib.sha256(repr(content).encode()).hexdigest()[:24]

    def build(self) -> Index:
        """Decodes whatever is not cached yet. Unreadable videos are named and skipped."""
        extents = dict(sources.readable(self.videos, lambda video: video.extent()))
        reader, shares = Reader(self.model), self._shares(extents)
        chosen = [video for video in extents if shares[video] != 0]
        bar = FootageBar("Caching", chosen)

        def cached(video: Video) -> Index:
            index = self._cached(
                reader, video, shares[video], lambda time: bar.advance(video, time)
            )
            bar.finish(video)
            return index

        number = {video: i for i, video in enumerate(self.videos)}
        with bar:
            parts = [
                index | {"video": np.full(len(index["path"]), number[video])}
                for video, index in sources.readable(chosen, cached)
            ]
        eviction.trim(folder())
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _shares(self, extents: dict[Video, Extent]) -> dict[Video, int | None]:
        """How many chunks each video may have; `None` for all. Short ones leave more to others."""
        rank = dict(
            zip(extents, np.random.default_rng(self.seed).random(len(extents)), strict=True)
        )
        frame_bytes, chunks, rate = {}, {}, self.model.frame_rate
        for video, extent in extents.items():
            rows, cols = self.model.working_size.output_size(extent.height, extent.width)
            # Small frames count as larger ones, which bounds the time that decoding takes.
            frame_bytes[video] = max(rows * cols * self.model.channels, 20_000)
            chunks[video] = (extent.seconds * rate if rate else extent.frames) / self.chunk_length
        left = self.megabytes * 1e6
        shares: dict[Video, int | None] = {}
        order = sorted(extents, key=lambda video: (chunks[video] * frame_bytes[video], rank[video]))
        for position, video in enumerate(order):
            cost = frame_bytes[video] * self.chunk_length
            fair = left / (len(order) - position) / cost
            if chunks[video] <= fair:
                shares[video] = None
                left -= cost * chunks[video]
            else:
                # Rounding at random spreads a budget of less than a chunk each over the collection.
                least = 1 if position == 0 else 0
                shares[video] = share = max(math.floor(fair + rank[video]), least)
                left -= cost * share
        return shares

    def _cached(
        self, reader: Reader, video: Video, share: int | None, report: Callable[[float], None]
    ) -> Index:
        sampling = None if share is None else (share, self.seed)
        entry = f"videos/{self._digest(video.version(), video.source_rate, sampling)}"
        home = f"{folder()}/{entry}"
        eviction.hold(folder(), entry)
        if (stored := _stored_index(home)) is not None:
            return stored
        rows = []
        for number, (time, chunk) in enumerate(self._chunks(reader, video, share)):
            storage.write(f"{home}/{number}.u8", chunk.tobytes(), durable=False)
            measures = activity.measure(chunk, self.chunk_length)
            rows.append({"path": f"{number}.u8", "shape": chunk.shape, **measures})
            report(time)
        if not rows:
            raise damaged(video.name, "no frame can be decoded")
        index = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        storage.write_arrays(f"{home}/index.npz", **index)  # Last: it marks the video as done.
        return within(home, index)

    def _chunks(
        self, reader: Reader, video: Video, share: int | None
    ) -> Iterator[tuple[float, np.ndarray]]:
        """Each chunk, after the time of its last frame."""
        if share is not None:
            video = video.excerpts(self._starts(video, share), self.chunk_length)
        for chunk in batched(reader.frames(video, 0.0), self.chunk_length):
            yield chunk[-1][0], np.stack([frame for _, frame in chunk])

    def _starts(self, video: Video, share: int) -> np.ndarray:
        """The times of `share` chunks that do not overlap: one from each equal part of `video`."""
        rate = self.model.frame_rate
        times = np.arange(0, video.extent().seconds, 1 / rate) if rate else video.times()
        whole_chunks = max(len(times) // self.chunk_length, 1)
        count = min(share, whole_chunks)
        edges = np.arange(count + 1) * whole_chunks // count
        rng = np.random.default_rng([self.seed, *video.fingerprint().encode()])
        return times[rng.integers(edges[:-1], edges[1:]) * self.chunk_length]


def _stored_index(home: str) -> Index | None:
    """A video's index, unless it or any of its chunks is missing or damaged."""
    if not storage.exists(f"{home}/index.npz"):
        return None
    try:
        index = within(home, storage.read_arrays(f"{home}/index.npz"))
        return index if is_intact(index) else None
    except (ValueError, KeyError, EOFError, OSError, zipfile.BadZipFile):
        return None


def within(home: str, index: Index) -> Index:
    return index | {"path": np.char.add(f"{home}/", index["path"])}


def read_chunk(path: str, shape: Sequence[int]) -> np.ndarray:
    return np.frombuffer(storage.read(path), np.uint8).reshape(shape)


def is_intact(index: Index) -> bool:
    """Whether every chunk is still there and whole: people and systems clear caches."""
    sizes = zip(index["path"], index["shape"].prod(axis=1), strict=True)
    return all(storage.exists(p) and storage.files(p).stat(p).length == n for p, n in sizes)
