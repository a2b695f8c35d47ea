"""Prints the PYOPENCL_CTX of the first `gpu` or `pocl` device. Exits with 1 if there is none."""

import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

import pyopencl as cl

Item = TypeVar("Item")


def listed(query: Callable[[], Sequence[Item]]) -> Sequence[Item]:
    """OpenCL reports an empty list as an error."""
    try:
        return query()
    except cl.Error:
        return []


def main(wanted: str) -> int:
    for platform_index, platform in enumerate(listed(cl.get_platforms)):
        devices = listed(platform.get_devices)
        for device_index, device in enumerate(devices):
            is_gpu = bool(device.type & cl.device_type.GPU)
            if is_gpu if wanted == "gpu" else platform.name == "Portable Computing Language":
                # Older PyOpenCLs refuse a device's number where there is no choice.
                print(f"{platform_index}:{device_index}" if len(devices) > 1 else platform_index)
                return 0
    return 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
