"""Checkpoints that survive being cut off or damaged."""

from typing import Any

import tensorflow as tf

from rwta_tf import console
from rwta_tf.errors import UserError
from rwta_tf.training.stages import saved_steps


class Checkpoints:
    """Saves named variables, keeping the newest three."""

    def __init__(self, folder: str, variables: dict[str, Any]) -> None:
        self.folder, self.variables = folder, variables
        self._manager: tf.train.CheckpointManager | None = None

    def save(self, step: int) -> None:
        # Made late, because a worker that only reads must not touch the folder.
        self._manager = self._manager or tf.train.CheckpointManager(
            tf.train.Checkpoint(state=self.variables), self.folder, max_to_keep=3
        )
        self._manager.save(checkpoint_number=step)

    def restore(self) -> int | None:
        """Loads the newest checkpoint that is whole and returns its step, if there is one."""
        steps = saved_steps(self.folder)
        for step in steps:
            path = f"{self.folder}/ckpt-{step}"
            try:  # Reading checks the checksums, and nothing is assigned until all have passed.
                reader = tf.train.load_checkpoint(path)
                key = "state/{}/.ATTRIBUTES/VARIABLE_VALUE"
                values = {name: reader.get_tensor(key.format(name)) for name in self.variables}
            except (tf.errors.OpError, IndexError, RuntimeError, ValueError):
                console.warn(f"{path} is damaged; trying the checkpoint before it.")
                continue
            for name, value in values.items():
                self.variables[name].assign(value)
            return step
        if steps:
            raise UserError(
                f"Every checkpoint in {self.folder} is damaged. Restore a copy, or start again "
                "with another --model_dir."
            )
        return None
