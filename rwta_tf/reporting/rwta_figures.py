"""Sample clips, reconstructions and next-frame predictions of the winner-take-all models."""

from collections.abc import Callable, Sequence

import numpy as np

from rwta_tf.reporting.pictures import Figure, signed, tile


def draw(
    inspect: Callable[[np.ndarray], dict[str, np.ndarray]],
    clips: Sequence[np.ndarray],
    recurrent: bool,
) -> list[Figure]:
    chosen = clips[:: -(-len(clips) // 10)]
    height, width = (min(clip.shape[axis] for clip in chosen) for axis in (1, 2))
    stack = np.stack([clip[:, :height, :width] for clip in chosen])
    seen, zoom = inspect(stack), max(min(1100 // (len(stack) * width), 4), 1)
    frames = seen["normalized"]
    limit = float(np.quantile(np.abs(frames), 0.995))

    def rows(*images: np.ndarray) -> list[np.ndarray]:
        return [tile(signed(np.stack(images), limit), zoom)]

    samples = [tile(stack[:, :5].swapaxes(0, 1), zoom)]
    figures = [
        Figure("clips.png", "Sample clips", "Held-out clips; time runs downwards.", samples),
        Figure(
            "reconstruction.png",
            "Reconstructions",
            "Top: a normalised frame. Bottom: what the static stream's winners decode to.",
            rows(frames[:, -1], seen["reconstruction"][:, -1]),
        ),
    ]
    if recurrent:
        caption = "Top: the next frame. Middle: its prediction. Bottom: the last frame, copied."
        picture = rows(frames[:, -1], seen["prediction"][:, -2], frames[:, -2])
        figures.append(Figure("prediction.png", "Next-frame predictions", caption, picture))
    return figures
