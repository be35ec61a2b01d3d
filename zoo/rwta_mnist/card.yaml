notes: |
  Each digit turns through 180 degrees in 10 frames. The network has the paper's size.
paper: 99.06% (0.94% error).
data: |
  MNIST, complete, by Yann LeCun, Corinna Cortes and Christopher Burges; CC BY-SA 3.0 as commonly
  stated.
source: mnist.npz
usage: |
  import numpy as np
  import rwta_tf

  model = rwta_tf.load("rwta_mnist")
  clips = np.zeros((1, 10, 28, 28, 1), "uint8")  # Your clips go here.
  features = model.predict(clips)
  print(model.class_names[np.argmax(model.scores(features)[0])])
