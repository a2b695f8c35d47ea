"""Launches by known call paths: 1 + 2 * 3 of `tick`, and 4 of `add_one`."""

from bare_opencl import finish, launch, launcher, sized

add_one = launcher("add_one")


def leaf():
    launch(*sized(1))  # in leaf


def left():
    leaf()


def right():
    for _ in range(3):
        leaf()
    add_one(*sized(4))  # in right


def main():
    left()
    right()
    right()
    add_one(*sized(4))  # in main
    add_one(*sized(4))  # again in main
    finish()


main()
