name: ibsc_youtube
description: Independent bilinear sparse coding of natural video.
seed: 0
model:
  class: rwta_tf>IBSC
  frame_size:
  - 24
  - 24
  channels: 1
  region:
  frame_rate:
  window: 3
  hop:
  features: 4
  transforms: 2
  kernel_size: 4
  sigma: 1.0
  sparsity: 1.0
  train_sparsity:
  - 1.0
  - 0.5
  radius: 1.0
  weight_decay:
  - 0.001
  - 0.001
  solver: convex
  train_iterations: 3
  iterations: 10
  tolerance: 0.02
  encoder_steps: 2
  encoder_bias:
  - 0.6
  - 0.023
  grid:
  - 4
  - 4
data:
  kind: videos
  source:
  clip_length: 3
  crop: 16
  drop: cuts
  favour_detail: true
  cache_mb: 1000.0
  labels:
  group_pattern:
  animation: rotate
  degrees: 180.0
  class_names: []
  validation: 0
  limit:
  unseen: 0
train:
  steps: 3
  batch_size: 4
  learning_rate: 0.01
  schedule: cosine
  warmup: 0.02
  weight_decay: 0.0
  micro_batch:
stages:
  encoder:
    steps: 3
    batch_size: 4
    learning_rate: 0.006
    schedule: cosine
    warmup: 0.02
    weight_decay: 0.0
    micro_batch:
evaluation:
  readout: svm
  components: 256
  slow_components: 100
  controls: true
  label_counts: []
  windows: 8
  scratch:
  show_frames: true
limits:
  frames: 256
  pixels: 268435456
runtime:
  checkpoint_seconds: 60.0
  steps_per_call:
  mixed_precision: true
