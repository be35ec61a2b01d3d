notes: |
  It has 64 channels and 3 x 3 kernels where the paper has 128 and 5 x 5, and it knows 9 of the 101
  classes. The score is cross-validated over groups; the unlabelled training saw every video, and the shipped
  classifier is fitted on them all. `model.class_names` lists the classes. Times are on one core.
  The scores and the shipped classifier are a linear SVM's. The commands below fit a ridge regression, so theirs differ.
paper: 44% on all 101 classes, which cannot be compared with a score on 9.
data: |
  UCF-101, by Khurram Soomro, Amir Roshan Zamir and Mubarak Shah, University of Central Florida: the first
  9 classes, the first clip of each of the 25 groups, at most 100 frames each. It is a research data set
  with no formal licence, and the footage belongs to its uploaders.
source: ucf101
usage: |
  import rwta_tf

  video = rwta_tf.read_video("videos/a/1.mp4")
  model = rwta_tf.load("rwta_ucf101")
  features = model.predict(video[None])
  print(model.class_names[int(model.scores(features).numpy().argmax())])
comparisons:
  differences:
    title: Frame differences as a further input
    flags: --preset=differences
    note: It does not help; the plain model's pooling already holds the change between frames.
