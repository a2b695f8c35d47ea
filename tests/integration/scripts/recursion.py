"""Usage: recursion.py LAUNCHER ROUNDS. A round launches from more stacks than the library remembers."""

import ctypes
import sys

launcher = ctypes.CDLL(sys.argv[1])


def halve(size):
    if size > 1:
        halve(size // 2)
        halve(size // 2)
    launcher.launch_batch(1)


for _ in range(int(sys.argv[2])):
    halve(16384)
