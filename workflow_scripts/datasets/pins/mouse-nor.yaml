# 20 DeepLabCut recordings of a mouse that explores a left and a right object. Tracked and labelled
# at IFIBYNE (UBA, CONICET). The frame rate is inferred. There is no standard split, so split n
# tests the four recordings of cage n.
revision: 2
extractor: pose
urls:
  "*": https://raw.githubusercontent.com/sdhers/Brainhacks-grupo-1/01088a1e8d41661555b9295909b662547be3d78f/Motion_Tracking/DataDLC/videos_eval/
description:
  features: "*.h5"
  annotations: "*.csv"
  fps: 25
  pose: { objects: [obj_1, obj_2], fps: 25 } # the rate that `train` picks for bouts this brief
  splits:
    1: [TS Caja 1 A L, TS Caja 1 A R, TS Caja 1 B L, TS Caja 1 B R]
    2: [TS Caja 2 A L, TS Caja 2 A R, TS Caja 2 B L, TS Caja 2 B R]
    3: [TS Caja 3 A L, TS Caja 3 A R, TS Caja 3 B L, TS Caja 3 B R]
    4: [TS Caja 4 A L, TS Caja 4 A R, TS Caja 4 B L, TS Caja 4 B R]
    5: [TS Caja 5 A L, TS Caja 5 A R, TS Caja 5 B L, TS Caja 5 B R]
