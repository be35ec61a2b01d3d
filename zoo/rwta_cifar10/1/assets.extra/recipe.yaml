name: rwta_cifar10
description: RWTA on scanned CIFAR-10, fine-tuned with labels.
seed: 0
model:
  class: rwta_tf>RWTA
  frame_size:
  - 16
  - 16
  resize: exact
  channels: 3
  window: 9
  zca: true
  grid:
  - 2
  - 2
data:
  kind: stills
  source: tfds:cifar10
  clip_length: 9
  crop: 48
  drop: cuts
  favour_detail: true
  cache_mb: 1000.0
  labels:
  group_pattern:
  animation: scan
  degrees: 180.0
  class_names:
  - airplane
  - automobile
  - bird
  - cat
  - deer
  - dog
  - frog
  - horse
  - ship
  - truck
  validation: 0
  limit:
  label_limit:
  unseen: 0
train:
  steps: 2000
  batch_size: 16
  learning_rate: 0.002
  schedule: cosine
  warmup: 0.02
  weight_decay: 0.0
  micro_batch:
stages:
  supervised:
    steps: 5000
    batch_size: 32
    learning_rate: 0.0075
    schedule: cosine
    warmup: 0.02
    weight_decay: 0.1
    micro_batch:
evaluation:
  readout: svm
  components: 512
  slow_components: 100
  controls: true
  label_counts: []
  windows: 8
  context_seconds:
  - 0.0
  - 1.0
  - 3.5
  - 8.0
  unusual: []
  scratch:
    steps: 5000
    batch_size: 32
    learning_rate: 0.0075
    schedule: cosine
    warmup: 0.02
    weight_decay: 0.1
    micro_batch:
  show_frames: true
limits:
  frames: 2048
  pixels: 268435456
runtime:
  checkpoint_seconds: 60.0
  steps_per_call:
  mixed_precision: true
