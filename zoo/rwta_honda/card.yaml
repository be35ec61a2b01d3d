notes: |
  The data was not available to us, so this recipe has not run on it. The face detector is tested on
  other real faces, and the protocol in [rwta_umist](../rwta_umist/README.md). It needs the `faces` extra.
paper: 100% with votes over 50, 100 and all frames.
data: |
  The Honda/UCSD Video Database, which you must obtain from its authors.
source: honda
