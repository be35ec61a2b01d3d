notes: |
  This is the IBSC paper's baseline, at the size of [ibsc_youtube](../ibsc_youtube/README.md).
paper: describes it but gives no figures.
data: |
  The 36 training and 6 test clips are short public videos from the sample folders of open projects:
  Intel, Meta, OpenCV, imageio, MDN, Udacity, the DAVIS authors and Pexels contributors among them.
  Their terms are mixed. Some are CC BY 4.0, Apache-2.0 or MIT, some are non-commercial, and for many
  only the licence of the repository that holds them is known. The clips are not distributed here.
  Check those terms before commercial use of the weights, or train on your own videos.
source: natural_videos
