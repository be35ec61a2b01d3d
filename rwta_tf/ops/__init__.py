"""Stateless functions of tensors, written with `keras.ops`."""

import keras  # noqa: F401  Must come first: see `rwta_tf.__init__`.
