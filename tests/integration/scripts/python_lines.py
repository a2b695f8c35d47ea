"""Usage: python_lines.py SCENARIO. The size of each command is the number of its line."""

import atexit
import ctypes
import sys
import threading

from bare_opencl import bytes_here, finish, items_here, launch, launch_with_gil, read, sized


def commands():
    launch(*items_here())
    launch_with_gil(*items_here())
    read(*bytes_here())


def generator():
    launch(*items_here())
    yield
    read(*bytes_here())
    yield


def delegating():
    yield from generator()


async def coroutine():
    launch(*items_here())


class Constructed:
    def __init__(self):
        launch(*items_here())


def größe_核_𠀀():
    launch(*items_here())


def recursive(depth):
    if depth:
        return recursive(depth - 1)
    launch(*items_here())


def on_thread():
    for _ in range(25):
        launch(*items_here())
        read(*bytes_here())


def short_lived(count):
    """Each is freed before the next is made, so they share a few addresses."""
    addresses = set()
    for number in range(count):
        source = "\n" * (number % 50) + f"def made_{number}(): launch(*items_here())"
        names = {"launch": launch, "items_here": items_here}
        exec(compile(source, f"/made/file_{number}.py", "exec"), names)
        addresses.add(id(names[f"made_{number}"].__code__))
        names[f"made_{number}"]()
        names.clear()
    print("addresses:", len(addresses))


def everything():
    done = threading.Event()

    def keep_busy():
        while not done.is_set():
            exec(compile("sum(range(100))", "busy", "exec"))

    sys.setswitchinterval(1e-5)
    busy = threading.Thread(target=keep_busy, daemon=True)
    busy.start()
    # Often enough for the interpreter to specialize the calls.
    for _ in range(100):
        commands()
        Constructed()
    for _ in zip(generator(), delegating(), generator()):  # noqa: B905, as it is not in Python 3.9
        pass
    next(coroutine().__await__(), None)
    größe_核_𠀀()
    recursive(500)
    threads = [threading.Thread(target=on_thread) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    short_lived(3000)
    done.set()
    busy.join()


def references():
    def counts():
        code = commands.__code__
        return [sys.getrefcount(each) for each in (code, code.co_name, code.co_filename, commands)]

    before = counts()
    commands()
    print("unchanged:", counts() == before)


def gil_held_elsewhere():
    releasing, holding = ctypes.CDLL(sys.argv[2]), ctypes.PyDLL(sys.argv[2])

    def needs_no_gil():
        releasing.launch_while_held()

    thread = threading.Thread(target=needs_no_gil)
    thread.start()
    releasing.wait_for_launcher()
    holding.hold_until_launched()
    thread.join()


def unwinding():
    commands()
    extension = ctypes.CDLL(sys.argv[2])
    for name in ("exception", "exception_through_once", "thread_exit", "cancellation"):
        print(f"{name}: {getattr(extension, name)()}")


class Late:
    def __init__(self):
        self.launch, self.finish, self.arguments = launch, finish, sized(2)

    def __del__(self):
        self.launch(*self.arguments)
        self.finish()


def edges_of_life():
    """From an exit handler with no frames, and in the interpreter's last moments."""
    global late
    late = Late()
    atexit.register(launch, *sized(3))


globals()[sys.argv[1]]()
finish()
