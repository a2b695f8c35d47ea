"""Gives gdb the two commands of cuda-gdb that `clprof debug` uses. Two host functions stand for kernels."""

import gdb


class SetCuda(gdb.Command):
    def invoke(self, arguments, _):
        if arguments == "break_on_launch application":
            self.points = [gdb.Breakpoint(name, internal=True) for name in ("add_kernel", "other_kernel")]
        elif arguments == "break_on_launch none":
            for point in self.points:
                point.delete()
        else:
            raise gdb.GdbError(f"unknown setting: {arguments}")


class InfoCuda(gdb.Command):
    def invoke(self, arguments, _):
        in_kernel = gdb.selected_inferior().pid and "_kernel" in (gdb.newest_frame().name() or "")
        print("Kernel Parent Dev Grid Status" if in_kernel else "No CUDA kernels.")


SetCuda("set cuda", gdb.COMMAND_USER)
InfoCuda("info cuda", gdb.COMMAND_USER)
