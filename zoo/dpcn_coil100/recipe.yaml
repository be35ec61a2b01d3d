description: The convolutional Deep Predictive Coding Network on COIL-100.
model:
  class: rwta_tf>DPCN
  frame_size: [32, 32]
  resize: exact
  channels: 3
  window: 5
  hop: 1
  states: [16, 64]
  causes: [32, 128]
  kernel_sizes: [7, 5]
  slowness: 0.5
  state_sparsity: 1.0
  cause_sparsity: 0.2
  iterations: 20
  context: true
  contrast: [6.0, 20.0]
  grid: [16, 1]
data: {kind: turntable, source: "tfds:coil100", clip_length: 3}
train: {steps: 400, batch_size: 6, learning_rate: 0.01}
stages:
  level2: {steps: 400, batch_size: 6, learning_rate: 0.005}
evaluation: {readout: slow, components: 1024}
presets:
  paper: {evaluation.readout: svm}
  no_context: {model.context: false}
