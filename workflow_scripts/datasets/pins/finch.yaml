# 135 songs of one Bengalese finch, in ten syllables and silence. Recorded by Koumura (2016), and
# labelled by Cohen et al. (eLife 2022). Split 1 tests the songs that they tested, and trains on
# their training and validation songs.
revision: 1
urls:
  "*.wav": https://raw.githubusercontent.com/vocalpy/hybrid-vocal-classifier/2d95256437f90c9fe69ea1cf7b5e57e709f1d514/tests/data_for_tests/koumura/Bird0/
  "*.mat": https://raw.githubusercontent.com/yardencsGitHub/tweetynet/eab406f0590f4e90a36530cada52a78b0c676a80/article/data/BirdsongRecognition/annotation_tweetynet/
description:
  features: "*.wav"
  annotations: "*.mat"
  watched: all
  splits:
    1: [3, 4, 5, 6, 8, 13, 25, 26, 28, 29, 31, 33, 38, 40, 42, 46, 49, 54, 55, 56, 57, 58, 62, 65,
        66, 67, 69, 71, 76, 77, 78, 85, 89, 91, 96, 102, 104, 121, 127, 128, 131]
