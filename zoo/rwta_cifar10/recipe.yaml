description: RWTA on scanned CIFAR-10, fine-tuned with labels.
model:
  class: rwta_tf>RWTA
  frame_size: [16, 16]
  resize: exact
  channels: 3
  window: 9
  zca: true
  grid: [2, 2]
data:
  kind: stills
  source: "tfds:cifar10"
  animation: scan
  clip_length: 9
  class_names: [airplane, automobile, bird, cat, deer, dog, frog, horse, ship, truck]
train: {steps: 2000, batch_size: 16, learning_rate: 0.002}
stages:
  supervised: {steps: 5000, batch_size: 32, learning_rate: 0.0075, weight_decay: 0.1}
evaluation:
  components: 512
  scratch: {steps: 5000, batch_size: 32, learning_rate: 0.0075, weight_decay: 0.1}
limits: {frames: 2048}
presets:
  paper:
    model: {filters: 256, kernel_size: 5, state_limit: null}
    train: {steps: 15625, batch_size: 32, learning_rate: 0.001, schedule: constant}
    stages.supervised: {steps: 15625, learning_rate: 0.001}
    evaluation.scratch: {steps: 15625, learning_rate: 0.001}
  gentle:
    stages.supervised: {learning_rate: 0.004, weight_decay: 0.5}
    evaluation.controls: false
  few:
    data.label_limit: 3000
    stages.supervised.steps: 1200
    evaluation.scratch.steps: 1200
  warm:
    stages.supervised: {warm_start: true, learning_rate: 0.002}
    evaluation.scratch: {warm_start: true, learning_rate: 0.002}
  short:
    model.filters: 48
    data.validation: 3000
    train.steps: 1000
    stages.supervised: {steps: 1200, learning_rate: 0.003}
    evaluation: {controls: false, scratch: {steps: 1200, learning_rate: 0.01}}
  multitask:
    stages.supervised.steps: 0
    stages.multitask: {steps: 5000, batch_size: 32, learning_rate: 0.003, weight_decay: 0.1}
