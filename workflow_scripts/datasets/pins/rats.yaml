# 58 DeepLabCut recordings of two rats, labelled as social, nonsocial or aggression. Tracked and
# labelled by the authors of doi:10.6084/m9.figshare.30393298. There is no standard split, so
# recording n is tested in split n mod 5, with 0 counting as 5.
revision: 1
extractor: pose
urls:
  "*": https://raw.githubusercontent.com/Blossom0913/Mouse-Behavior-Classifier-Train/85038152b98ef413a6229a08d0c473d171d2f442/data/
description:
  features: dlc_csv/*
  annotations: annotations/*
  fps: 30
  stream: S1
  unannotated: [base]
  splits: 5
