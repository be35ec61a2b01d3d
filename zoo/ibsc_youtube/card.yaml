notes: |
  It has 36 features in 8 poses each, as 12 x 12 filters. A window of frames is coded by r, how strongly
  each feature is present at each place, and x, the feature's pose in each frame.

  Unless marked, the figures are of the exported encoder, which takes 20 learned steps;
  [the protocols](../../docs/papers.md#protocols) define them. The paper has no figures to compare with,
  and its videos are unpublished, so these weights are from others.
data: |
  The 36 training and 6 test clips are short public videos from the sample folders of open projects:
  Intel, Meta, OpenCV, imageio, MDN, Udacity, the DAVIS authors and Pexels contributors among them.
  Their terms are mixed. Some are CC BY 4.0, Apache-2.0 or MIT, some are non-commercial, and for many
  only the licence of the repository that holds them is known. The clips are not distributed here.
  Check those terms before commercial use of the weights, or train on your own videos.
source: my_videos
usage: |
  import rwta_tf

  video = rwta_tf.read_video("videos/a/1.mp4")
  model = rwta_tf.load("ibsc_youtube")
  features = model.predict(video[None])
  codes = model.encode(video[None, :5])  # "r": what is there; "x": its pose
comparisons:
  ucf:
    title: As features for actions
    flags: --mode=eval --init_from=ibsc_youtube --data=ucf101 --labels=folders --params_override=model.frame_size=[90,120],evaluation.windows=3
    note: >-
      `ucf101` is the part of UCF-101 that [rwta_ucf101](../rwta_ucf101/README.md#data) describes. These scores
      and the next are a linear SVM's; the command fits a ridge regression, so its own differ.
  ucf_stacked:
    title: With a second IBSC on r
    flags: --preset=stacked --init_from=ibsc_youtube --train_steps=0 --data=ucf101 --labels=folders --params_override=model.frame_size=[90,120],evaluation.windows=3
    note: >-
      Its controls are those above. The second level makes no difference that this data can show.
