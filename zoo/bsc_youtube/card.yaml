notes: |
  This is the IBSC paper's baseline, at the size of [ibsc_youtube](../ibsc_youtube/README.md) and on a
  shorter schedule. A window of frames is coded by r, how strongly each feature is present at each place,
  and x, the pose in each frame, which all features at a place share.

  Its problem is not convex. It trains with 20 rounds of alternating between r and x, and encodes with
  100; on training crops, 600 rounds give 0.5 dB more with half the non-zeros. Times are on one core.
  [The protocols](../../docs/papers.md#protocols) define the measures.
data: |
  The 36 training and 6 test clips are short public videos from the sample folders of open projects:
  Intel, Meta, OpenCV, imageio, MDN, Udacity, the DAVIS authors and Pexels contributors among them.
  Their terms are mixed. Some are CC BY 4.0, Apache-2.0 or MIT, some are non-commercial, and for many
  only the licence of the repository that holds them is known. The clips are not distributed here.
  Check those terms before commercial use of the weights, or train on your own videos.
source: my_videos
comparisons:
  ibsc:
    title: IBSC at the same size, schedule and sparsity penalty
    flags: --model=ibsc_youtube --train_steps=1500 --batch_size=10 --params_override=model.encoder_steps=0,stages.encoder.steps=0
    note: >-
      With a pose for each feature, the code is sparser on both counts and far more faithful.
