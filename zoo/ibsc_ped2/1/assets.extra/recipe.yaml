name: ibsc_ped2
description: What is unusual on a campus walkway, learned without labels.
seed: 0
model:
  class: rwta_tf>IBSCActions
data:
  kind: videos
  source:
  clip_length: 5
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
  label_limit:
  unseen: 0
train:
  steps: 0
  batch_size: 10
  learning_rate: 0.01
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
  context_seconds:
  - 0.0
  - 1.0
  - 3.5
  - 8.0
  unusual:
  - anomaly
  scratch:
  show_frames: true
limits:
  frames: 256
  pixels: 268435456
runtime:
  checkpoint_seconds: 60.0
  steps_per_call:
  mixed_precision: true
