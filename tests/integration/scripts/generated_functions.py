"""Usage: generated_functions.py COUNT. Launches from so many new functions, and prints its peak of memory."""

import sys
from pathlib import Path

from bare_opencl import finish, launch, sized


def print_peak():
    print(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


count = int(sys.argv[1])
for number in range(count):
    names = {"launch": launch, "arguments": sized(1)}
    exec(compile(f"def step_{number}(): launch(*arguments)", f"<generated-{number}>", "exec"), names)
    names.pop(f"step_{number}")()
    if number % 100 == 0:
        finish()
    if number == count // 2:
        print_peak()


def save():
    launch(*sized(2))  # last


save()
finish()
print_peak()
