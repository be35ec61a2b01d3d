notes: |
  It learns 32 features in 4 poses each, as 12 x 12 filters, and pools their responses through a
  vocabulary of your own footage. [Action features](../../docs/actions.md) has the method and its scores.
  Below, `loss` is the sparse-coding objective and `nonzeros` the count of non-zero codes, both per pixel.

  For your own footage, [start from these weights](../../docs/your-videos.md). The first command below trains
  the network afresh.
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
  model = rwta_tf.load("ibsc_actions")
  features = model.predict(video[None])
  local = model.local_descriptors(model.working_size(video[None, :5]))  # "look", "move", "change"
