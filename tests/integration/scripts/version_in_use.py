"""Makes its first OpenCL calls while Py_GetVersion's buffer holds other text, and prints that text."""

import ctypes
import importlib

ctypes.pythonapi.Py_GetVersion.restype = ctypes.c_void_p
buffer = ctypes.pythonapi.Py_GetVersion()
ctypes.memmove(buffer, b"half written\0", 13)

opencl = importlib.import_module("bare_opencl")
opencl.launch(*opencl.sized(1))  # launch
opencl.finish()
print(ctypes.string_at(buffer).decode())
