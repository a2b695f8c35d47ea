"""Thresholds an image three times through OpenCV's OpenCL path, and prints how many pixels are set."""

import cv2
import numpy as np

assert cv2.ocl.useOpenCL()
image = cv2.UMat(np.tile(np.arange(256, dtype=np.uint8), (256, 1)))
for level in (63, 127, 191):
    _, mask = cv2.threshold(image, level, 255, cv2.THRESH_BINARY)
    print(np.count_nonzero(mask.get()))
