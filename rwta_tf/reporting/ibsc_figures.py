"""Figures 2 to 4 of the IBSC paper. Its Figure 1 is the filter grid that every model gets."""

from collections.abc import Callable, Sequence

import numpy as np
import PIL.Image
import PIL.ImageDraw

from rwta_tf.reporting.pictures import Figure, signed, stretched, tile

_SHOWN, _INSTANCES = 8, 24


def draw(
    encode: Callable[[np.ndarray], dict[str, np.ndarray]],
    filters: np.ndarray,
    windows: Sequence[np.ndarray],
    show_frames: bool,
) -> list[Figure]:
    results = [encode(window) for window in windows]
    # z as [place, time, feature, transform], over all windows.
    z = np.concatenate(
        [np.moveaxis(r["z"], 0, 2).reshape(-1, len(r["z"]), *r["z"].shape[-2:]) for r in results]
    )
    figures = [_equivariance(z, filters), *_dynamics(z, filters)]
    if not show_frames:
        return figures
    return [_reconstruction(results), *figures, _motion(windows, results, filters.shape[2] // 2)]


def _reconstruction(results: Sequence[dict[str, np.ndarray]]) -> Figure:
    seen = max(results, key=lambda result: float(np.abs(result["normalized"]).mean()))
    frame, rebuilt = seen["normalized"][0], seen["reconstruction"][0]
    picture = tile(signed(np.stack([frame, rebuilt, frame - rebuilt])[None], 4.0), zoom=2, gap=6)
    caption = "A held-out frame after normalisation, its reconstruction, and the difference."
    return Figure("reconstruction.png", "Reconstruction", caption, [picture])


def _equivariance(z: np.ndarray, filters: np.ndarray) -> Figure:
    strength, rows = z[:, 0].sum(axis=-1), []
    for feature in np.argsort(-strength.sum(axis=0))[:_SHOWN]:
        strongest = np.argsort(-strength[:, feature])[: 8 * _INSTANCES]
        poses = z[np.resize(strongest[::8], _INSTANCES), 0, feature]
        poses = poses[np.argsort(poses.argmax(axis=1), kind="stable")]
        rows.append(np.tensordot(poses, filters[:, feature], 1))
    caption = "Each row is one feature, B_i(x_i), as it is posed at different places in the video."
    picture = tile(stretched(np.stack(rows)), zoom=4)
    return Figure("equivariance.png", "Equivariance classes", caption, [picture])


def _dynamics(z: np.ndarray, filters: np.ndarray) -> list[Figure]:
    # Instances that are present throughout and whose pose moves the most.
    travel = z.sum(axis=-1).min(axis=1) * np.abs(z[:, -1] - z[:, 0]).sum(axis=-1)
    features = np.argsort(-travel.max(axis=0))[:_INSTANCES]
    columns = [np.tensordot(z[travel[:, f].argmax(), :, f], filters[:, f], 1) for f in features]
    cells = stretched(np.stack(columns, axis=1), axes=(0, -3, -2, -1))
    caption = "Each column is one feature at one place; time runs downwards while r stays fixed."
    film = [tile(row[None], zoom=4) for row in cells]
    return [
        Figure("dynamics.png", "Feature dynamics", caption, [tile(cells, zoom=4)]),
        Figure("dynamics.gif", "Feature dynamics, animated", "The same, played in time.", film),
    ]


def _motion(
    windows: Sequence[np.ndarray], results: Sequence[dict[str, np.ndarray]], stride: int
) -> Figure:
    liveliest = int(np.argmax([np.abs(result["velocity"]).mean() for result in results]))
    velocity, zoom, film = results[liveliest]["velocity"], 3, []
    for frame in windows[liveliest]:
        image = PIL.Image.fromarray(tile(frame[None, None], zoom))
        pen = PIL.ImageDraw.Draw(image)
        for row, col in np.ndindex(*(np.array(velocity.shape[:2]) // 2)):
            y, x = zoom * stride * (2 * np.array([row, col]) + 1)
            down, across = 4 * zoom * velocity[2 * row + 1, 2 * col + 1]
            pen.line((x, y, x + across, y + down), "yellow", 2)
            pen.rectangle((x - 1, y - 1, x + 1, y + 1), "red")
        film.append(np.asarray(image))
    caption = (
        "Velocity read from the change in x. Each line runs from its dot as far as four frames."
    )
    return Figure("motion.gif", "Motion", caption, film)
