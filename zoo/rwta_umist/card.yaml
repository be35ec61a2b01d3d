notes: |
  **This data cannot show whether the network learns anything about faces,** and says nothing about Honda/UCSD.
  Each of 20 people has one short recording, turning from profile to front. Its first half trains and its
  second half tests, so the test poses are never seen. The classifier is right on 88% of the test frames in the third
  nearest to the training poses, 38% in the next and 19% in the last. Raw pixels do as well.

  It has 64 channels where the paper's face network has 256. Some of the recurrent layer's channels die in
  training; whitening and a lower rate keep most of them, and leave the score within its interval.
data: |
  The Sheffield (UMIST) faces, by Daniel Graham and Nigel Allinson, for research. They are
  at 28 x 23, as in `data/umist.mat` of `domainxz/unsupervised-feature-selection-evaluation` on GitHub.
  The authors restrict publishing the faces, so no figure shows them.
source: umist_faces.npz
usage: |
  import numpy as np
  import rwta_tf

  model = rwta_tf.load("rwta_umist")
  clips = np.zeros((1, 5, 20, 20, 1), "uint8")  # Your clips go here.
  features = model.predict(clips)
  print(model.class_names[np.argmax(model.scores(features)[0])])
comparisons:
  whitened:
    title: Whitened, at a lower rate
    flags: --params_override=model.zca=true,train.learning_rate=0.0003
    note: >-
      It has 3 dead channels.
