"""`python -m clprof` is the tool."""

import os
import signal
import sys

from ._places import installation

# Python ignores these two, and the tool and the program that it runs would inherit that.
for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(ignored, signal.SIG_DFL)
os.execve(installation().tool, ["clprof", *sys.argv[1:]], os.environ)
