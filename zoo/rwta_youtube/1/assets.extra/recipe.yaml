name: rwta_youtube
description: A general-purpose, fully convolutional RWTA for your own videos.
seed: 0
model:
  class: rwta_tf>RWTA
  frame_size:
  - 72
  - 96
  resize: shrink
  channels: 3
  region:
  frame_rate:
  window: 5
  hop:
  filters: 64
  kernel_size: 3
  decoder_size: 7
  static_stream: true
  gradient: winners
  lifetime:
  winner_region: 16
  state_limit: 2.0
  zca: true
  equalize: false
  differences: false
  pool_time: motion
  grid:
  - 4
  - 4
  max_pool:
  stack: []
  stack_grid:
  - 4
  - 4
data:
  kind: videos
  source:
  clip_length: 5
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
  steps: 600
  batch_size: 16
  learning_rate: 0.0005
  schedule: cosine
  warmup: 0.02
  weight_decay: 0.0
  micro_batch:
stages: {}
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
