"""Usage: late_thread.py start|read. Says what liblate_thread.so is to do after the interpreter has ended."""

import _thread
import ctypes
import sys
import threading

from bare_opencl import launch, sized

process = ctypes.CDLL(None)
launch(*sized(1))
launch(*sized(1))
if sys.argv[1] == "read":
    process.PyInterpreterState_Main.restype = ctypes.c_void_p
    process.read_interpreter_at_exit(ctypes.c_void_p(process.PyInterpreterState_Main()))
else:
    prompt = threading.Thread(target=print, args=["started in time"], kwargs={"flush": True})
    prompt.start()
    prompt.join()
    process.make_next_thread_late()
    _thread.start_new_thread(int, ())
