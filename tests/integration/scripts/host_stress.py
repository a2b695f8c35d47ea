"""Usage: host_stress.py SECONDS. Frames, threads and code objects come and go as fast as they can.

A line that calls one of this file's functions names it. The threads outlive the interpreter.
"""

import os
import sys
import threading
import time
import warnings

from bare_opencl import finish, launch, sized

warnings.simplefilter("ignore")  # of forks with threads


def leaf_a(x):
    return x + 1


def leaf_b(x, y=1, z=2):
    first, second = x * y, x * z
    return first + second


def thrower():
    raise KeyError


def middle():
    leaf_a(1)
    leaf_b(2)
    try:
        thrower()
    except KeyError:
        pass


def recurse(depth):
    return recurse(depth - 1) if depth else leaf_b(0)


def numbers(count):
    for number in range(count):
        yield leaf_a(number)


def delegate():
    yield from numbers(20)


def calls():
    while True:
        for depth in range(300):
            middle()
            leaf_b(1)
            if depth % 50 == 0:
                recurse(depth)


def generators():
    while True:
        sum(delegate())


# The function made_N is on line N + 1 of the file made_N.
def made_code():
    while True:
        for number in range(50):
            name, scope = f"made_{number}", {}
            exec(compile("\n" * number + f"def {name}(): return sum(range(300))", name, "exec"), scope)
            scope.pop(name)()


def short_thread():
    recurse(30)


def churn():
    while not is_ending:
        thread = threading.Thread(target=short_thread)
        thread.start()
        thread.join()


launch(*sized(1))
finish()
sys.setswitchinterval(0.001)
is_ending = False
for target in calls, generators, made_code, churn:
    last = threading.Thread(target=target, daemon=True)
    last.start()
end = time.monotonic() + float(sys.argv[1])
while time.monotonic() < end:
    child = os.fork()
    if child == 0:
        os._exit(7)
    assert os.waitpid(child, 0)[1] == 7 << 8
    time.sleep(0.05)
# Older Pythons crash, with no profiler too, if a thread gets its first turn after the interpreter has ended.
is_ending = True
last.join()
print("done")
