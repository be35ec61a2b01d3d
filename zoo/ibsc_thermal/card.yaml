notes: |
  An example of [events](../../docs/events.md): `ibsc_actions` at its defaults, with a vocabulary and a
  detector fitted to three days of recordings. It is scored on a fourth day, with other people.
  The scenes are scripted, in one room and under one sensor. It is not a safety device.
data: |
  120 recordings of the Low-Resolution FIR Action Dataset, by Kawashima, Kawanishi, Deguchi, Ide, Murase,
  Aizawa and Kawade of Nagoya University (AVSS 2017), from `muralab/Low-Resolution-FIR-Action-Dataset`
  on GitHub. The labels are theirs. The data is under CC BY-NC-SA 4.0, and so are these weights: **no
  commercial use**. The terms of [ibsc_actions](../ibsc_actions/README.md#data) apply too.

  Each recording is a `.npy` file of `[time, 16, 16]` degrees Celsius, from a sample of 30 of each day's 100.
  `train/` has the first three days and `test/` the fourth. `events.csv` has the columns
  `file,label,start,end,group`, with the day as the group, and only the rows for `falling`, `sitdown` and `standup`.
source: thermal
labels: thermal/events.csv
init_from: ibsc_actions
usage: |
  import rwta_tf

  model = rwta_tf.load("ibsc_thermal")
  video = rwta_tf.read_video("videos/a/1.mp4")
  features = model.features_by_window(model.working_size(video[None]))
  scores = model.scores(features)  # For each window, one for each of model.class_names.
