"""Laying out arrays as pictures."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import PIL.Image


class Figure(NamedTuple):
    file: str  # Ending in .png, or in .gif for several frames.
    title: str
    caption: str
    frames: Sequence[np.ndarray]  # uint8 [height, width, 3]

    def encode(self) -> bytes:
        first, *rest = map(PIL.Image.fromarray, self.frames)
        buffer = io.BytesIO()
        if self.file.endswith(".gif"):
            first.save(buffer, "GIF", save_all=True, append_images=rest, duration=250, loop=0)
        else:
            first.save(buffer, "PNG", optimize=True)
        return buffer.getvalue()


def signed(values: np.ndarray, limit: np.ndarray | float) -> np.ndarray:
    """Maps −`limit`..`limit` to black..white."""
    return np.asarray(np.clip(127.5 + 127.5 * values / np.maximum(limit, 1e-9), 0, 255), np.uint8)


def stretched(patches: np.ndarray, axes: tuple[int, ...] = (-3, -2, -1)) -> np.ndarray:
    """Gives each patch its full contrast, with zero as middle grey."""
    return signed(patches, np.abs(patches).max(axis=axes, keepdims=True))


def tile(cells: np.ndarray, zoom: int = 1, gap: int = 2) -> np.ndarray:
    """uint8 `[rows, columns, height, width, 1 or 3]` as one RGB picture."""
    cells = np.broadcast_to(cells, (*cells.shape[:4], 3)).repeat(zoom, 2).repeat(zoom, 3)
    cells = np.pad(cells, ((0, 0), (0, 0), (0, gap), (0, gap), (0, 0)), constant_values=255)
    rows, columns, height, width, _ = cells.shape
    return cells.transpose(0, 2, 1, 3, 4).reshape(rows * height, columns * width, 3)[:-gap, :-gap]


def filter_grid(filters: np.ndarray) -> np.ndarray:
    zoom = max(min(1400 // (filters.shape[1] * filters.shape[3]), 6), 1)
    return tile(stretched(filters), zoom)
