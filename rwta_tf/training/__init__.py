"""Running a recipe's stages: devices, the loop, checkpoints and the run directory."""
