"""Videos and data sets: finding, decoding, caching and sampling them."""
