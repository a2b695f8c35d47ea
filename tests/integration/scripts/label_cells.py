"""Labels the spots in 20 frames, with pyclesperanto."""

import numpy as np
import pyclesperanto as cle

image = cle.push(np.random.default_rng(1).random((256, 256), np.float32))
for _ in range(20):
    blurred = cle.gaussian_blur(image, sigma_x=2, sigma_y=2)
    labels = cle.voronoi_otsu_labeling(blurred, spot_sigma=3)  # the steps
