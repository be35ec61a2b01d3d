notes: |
  The classifier is a linear SVM on slow features. That readout passes the paper's figure even on the
  untrained network, so [read it beside its controls](../../docs/papers.md#protocols).
paper: 99.4%, with a linear SVM and votes.
data: |
  COIL-100, complete and averaged down to 32 x 32, by Sameer Nene, Shree Nayar and Hiroshi Murase,
  Columbia University; for non-commercial research.
source: coil100.npz
usage: |
  import numpy as np
  import rwta_tf

  model = rwta_tf.load("rwta_coil100")
  clips = np.zeros((1, 5, 32, 32, 3), "uint8")  # Your clips go here.
  features = model.predict(clips)
  print(model.class_names[np.argmax(model.scores(features)[0])])
