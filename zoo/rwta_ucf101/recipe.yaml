description: RWTA on the actions of UCF-101.
model:
  class: rwta_tf>RWTA
  frame_size: [48, 64]
  resize: shrink
  channels: 3
  region: null
  frame_rate: null
  window: 5
  hop: null
  filters: 64
  kernel_size: 3
  decoder_size: 7
  static_stream: true
  gradient: winners
  lifetime: null
  winner_region: 16
  state_limit: 2.0
  zca: true
  equalize: false
  differences: false
  pool_time: motion
  grid: [3, 4]
  max_pool: null
  stack: []
  stack_grid: [4, 4]
data:
  source: "tfds:ucf101"
  labels: folders
  group_pattern: '\w+_g\d+'
  crop: 16
train: {steps: 2000, batch_size: 32, learning_rate: 0.002}
presets:
  paper:
    model:
      {frame_size: [32, 32], resize: exact, filters: 128, kernel_size: 5, winner_region: null,
       state_limit: null, pool_time: last, grid: [5, 6]}
    data: {clip_length: 14, crop: 32}
    train: {steps: 1500, batch_size: 16, learning_rate: 0.001, schedule: constant}
  differences: {model.differences: true}
