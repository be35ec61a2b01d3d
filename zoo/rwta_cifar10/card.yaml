notes: |
  A 16 x 16 window scans each image in 9 steps. The network is pretrained without labels, then fine-tuned.
paper: 75.6% pretrained and 74.1% from scratch, on all of CIFAR-10.
data: |
  CIFAR-10, by Alex Krizhevsky, Vinod Nair and Geoffrey Hinton, labelled by students at the University
  of Toronto. It has no formal licence; the authors ask for a citation.
source: cifar-10-binary.tar.gz
usage: |
  import numpy as np
  import rwta_tf

  model = rwta_tf.load("rwta_cifar10")
  clips = np.zeros((1, 9, 16, 16, 3), "uint8")  # Your clips go here.
  features = model.predict(clips)
  print(model.class_names[np.argmax(model.scores(features)[0])])
