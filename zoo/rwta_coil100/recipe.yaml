description: RWTA on COIL-100, with four labelled views of each object.
model:
  class: rwta_tf>RWTA
  frame_size: [32, 32]
  resize: exact
  channels: 3
  region: null
  frame_rate: null
  window: 5
  hop: 1
  filters: 128
  kernel_size: 5
  decoder_size: 7
  static_stream: true
  gradient: winners
  lifetime: null
  winner_region: null
  state_limit: 2.0
  zca: true
  equalize: false
  differences: false
  pool_time: last
  grid: [32, 1]
  max_pool: null
  stack: []
  stack_grid: [4, 4]
data: {kind: turntable, source: "tfds:coil100", clip_length: 14}
train: {steps: 1500, batch_size: 16, learning_rate: 0.001}
evaluation: {readout: slow, components: 1024}
limits: {frames: 1024}
presets:
  paper:
    model.state_limit: null
    train: {steps: 1500, batch_size: 16, learning_rate: 0.001, schedule: constant}
    evaluation.readout: svm
  unseen: {data.unseen: 30}
