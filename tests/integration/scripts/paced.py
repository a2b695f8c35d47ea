"""Usage: paced.py SECONDS. Sleeps for so long after each of its launches."""

import sys
import time

from bare_opencl import launch, sized

for _ in range(40):
    launch(*sized(1))
    time.sleep(float(sys.argv[1]))
