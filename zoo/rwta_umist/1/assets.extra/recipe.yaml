name: rwta_umist
description: RWTA on the Sheffield (UMIST) faces, under the Honda/UCSD protocol.
seed: 0
model:
  class: rwta_tf>RWTA
  frame_size:
  - 20
  - 20
  resize: exact
  channels: 1
  region:
  frame_rate:
  window: 5
  hop: 1
  filters: 64
  kernel_size: 5
  decoder_size: 7
  static_stream: true
  gradient: winners
  lifetime:
  winner_region:
  state_limit: 2.0
  zca: false
  equalize: true
  differences: false
  pool_time: last
  grid:
  - 6
  - 6
  max_pool:
  - 5
  - 3
  stack: []
  stack_grid:
  - 4
  - 4
data:
  kind: faces
  source:
  clip_length: 9
  crop: 48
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
  learning_rate: 0.001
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
  show_frames: false
limits:
  frames: 2048
  pixels: 268435456
runtime:
  checkpoint_seconds: 60.0
  steps_per_call:
  mixed_precision: true
