notes: |
  The network has the paper's size; times are on one core. The classifier is a linear SVM on slow features.
  That readout passes the paper's figure even on the untrained network, so
  [read it beside its controls](../../docs/papers.md#protocols). The mean state and the readout's sizes
  are chosen on the labelled views alone, leaving out one angle at a time. Intervals are over objects, so
  a perfect score has a wide one.
paper: 99.4%, with a linear SVM and, as we read it, votes.
data: |
  COIL-100, complete and averaged down to 32 x 32, by Sameer Nene, Shree Nayar and Hiroshi Murase,
  Columbia University; for non-commercial research.
usage: |
  import numpy as np
  import rwta_tf

  model = rwta_tf.load("rwta_coil100")
  clips = np.zeros((1, 5, 32, 32, 3), "uint8")  # Yours go here: five views, 5 degrees apart.
  features = model.predict(clips)
  print(model.class_names[np.argmax(model.scores(features)[0])])
comparisons:
  last_state:
    title: The paper's protocol, on the last state
    flags: --preset=last_state
    note: >-
      Its SVM rows fall short of the paper's figure. The slow features have fewer components here, so
      the pixel control differs too.
  unseen:
    title: Thirty objects that no unlabelled pass has seen
    flags: --preset=unseen,last_state
    note: >-
      Training helps the slow features and not the plain SVM; the intervals overlap.
