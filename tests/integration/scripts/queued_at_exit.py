"""Ends with launches queued. One more comes from the exit handler that Python runs last."""

import atexit

atexit.register(lambda: launch(*sized(1)))

from bare_opencl import launch, sized  # noqa: E402

launch(*sized(1))
launch(*sized(1))
