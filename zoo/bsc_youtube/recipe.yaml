description: Bilinear sparse coding with one transformation for all features.
model:
  class: rwta_tf>BSC
  frame_size: [176, 236]
  channels: 1
  region: null
  frame_rate: null
  window: 5
  hop: null
  features: 36
  transforms: 8
  kernel_size: 12
  sigma: 3.0
  sparsity: 1.7
  train_sparsity: [12.0, 2.5]
  radius: 1.0
  weight_decay: [0.001, 0.001]
  train_iterations: 20
  iterations: 100
  grid: [4, 4]
data: {crop: 48}
train: {steps: 1500, batch_size: 10, learning_rate: 0.01}
presets:
  sample: {train.steps: 500}
  paper: {data.drop: largest, data.favour_detail: false}
