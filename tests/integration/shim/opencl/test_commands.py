"""Each kind of command is recorded with the right values."""

from collections import Counter

import pytest
from nvprof import converted, query
from outputs import columns, counts, shown, wait_arrows
from scenarios import COMMANDS, EXTENSIONS, LAUNCH, POCL, fake, unchanged_output


def transfers(work, status="ok"):
    """Each command's function without `clEnqueue`, its kind and its bytes. All must be timed."""
    rows = work.rows()
    assert {row["status"] for row in rows} == {status}
    return [
        (call.removeprefix("clEnqueue"), kind, int(size or 0))
        for call, kind, size in columns(rows, "call", "kind", "bytes")
    ]


def test_kernel_geometry(work, driver):
    driver.skip_on("rusticl", "it crashes on a native kernel")
    work.record(COMMANDS, "kernels", env=driver)
    rows = work.rows()
    assert columns(rows, "call", "kind", "name", "status") == [
        *[("clEnqueueNDRangeKernel", "kernel", "first", driver.status)] * 3,
        ("clEnqueueTask", "kernel", "second", driver.status),
        ("clEnqueueNativeKernel", "kernel", "native kernel", driver.status),
    ]

    def sizes(what):
        return [" ".join(size).strip() for size in columns(rows, *(f"{what}_{axis}" for axis in "xyz"))]

    assert sizes("global") == ["64 1 1", "8 6 1", "8 6 4", "1 1 1", ""]
    assert sizes("block") == ["", "1 1 1", "4 3 2", "1 1 1", ""]
    assert sizes("grid") == ["", "8 6 1", "2 2 2", "1 1 1", ""]


def test_local_memory(work, driver):
    driver.skip_on("rusticl", "it does not count local arguments")
    assert unchanged_output(work, COMMANDS, "local_memory", env=driver) == "result: 42\n"
    assert columns(work.kernels(), "static_shared_bytes", "dynamic_shared_bytes") == [
        ("128", "256"),
        *[("128", "1024")] * 3,
    ]


@pytest.mark.parametrize(
    ("script", "size"),
    [({"wants_device": 1}, "96"), ({"careless": 1}, "0"), ({"wants_device": 1, "careless": 1}, "0")],
    ids=["several devices", "careless", "both"],
)
def test_a_kernels_context_is_followed_only_if_it_is_a_handle(work, script, size):
    unchanged_output(work, LAUNCH, "plain", 1, env=fake(**script))
    assert columns(work.rows(), "status", "static_shared_bytes") == [("ok", size)]


def test_a_launch_that_breaks_a_loops_pattern_is_recorded_as_itself(work, driver):
    driver.skip_on("rusticl", "it does not count local arguments")
    expected = [
        tuple(line.split(",")) for line in work.record(COMMANDS, "near_repeats", env=driver).stdout.split()
    ]
    sizes = [f"{what}_{axis}" for what in ("global", "block") for axis in "xyz"]
    assert columns(work.rows(), "name", "queue", *sizes, "dynamic_shared_bytes") == expected
    assert len(set(expected)) == 14
    assert [awaited for awaited, _ in wait_arrows(work).elements()] == ["clSetUserEventStatus"]


def test_reused_kernel_handles_get_their_new_names(work, driver):
    names = work.record(COMMANDS, "reused_handles", env=driver).stdout.split()
    assert len(names) == 80
    assert columns(work.rows(), "name") == [(name,) for name in names]


def test_buffers(work, driver):
    assert unchanged_output(work, COMMANDS, "buffers", env=driver) == "mapped value: 7\n"
    assert transfers(work, driver.status) == [
        ("WriteBuffer", "copy_h2d", 100),
        ("WriteBuffer", "copy_h2d", 101),
        ("ReadBuffer", "copy_d2h", 102),
        ("ReadBuffer", "copy_d2h", 103),
        ("CopyBuffer", "copy_d2d", 104),
        ("WriteBufferRect", "copy_h2d", 2 * 3 * 4),
        ("ReadBufferRect", "copy_d2h", 3 * 4 * 5),
        ("CopyBufferRect", "copy_d2d", 4 * 5 * 6),
        ("FillBuffer", "fill", 400),
        ("MapBuffer", "map", 300),
        ("UnmapMemObject", "unmap", 300),
        ("MigrateMemObjects", "migrate", 4096 + 2048),
    ]
    assert columns(work.rows(), "name")[0] == ("copy host to device",)


def test_images(work, driver):
    work.record(COMMANDS, "images", env=driver)
    assert transfers(work, driver.status) == [
        ("WriteImage", "copy_h2d", 40),
        ("ReadImage", "copy_d2h", 80),
        ("CopyImage", "copy_d2d", 120),
        ("CopyImageToBuffer", "copy_d2d", 160),
        ("CopyBufferToImage", "copy_d2d", 200),
        ("FillImage", "fill", 240),
        ("MapImage", "map", 280),
        ("UnmapMemObject", "unmap", 280),
    ]


def test_shared_virtual_memory(work, driver):
    driver.skip_on("rusticl", "it has no shared memory")
    work.record(COMMANDS, "shared_memory", env=driver)
    assert transfers(work, driver.status) == [
        ("SVMMemcpy", "copy_h2d", 100),
        ("SVMMemcpy", "copy_d2h", 101),
        ("SVMMemcpy", "copy_d2d", 102),
        ("SVMMemcpy", "copy_h2h", 103),
        ("SVMMemFill", "fill", 400),
        ("SVMMap", "map", 300),
        ("SVMUnmap", "unmap", 300),
        ("SVMMigrateMem", "migrate", 500 + 2048),
        ("SVMFree", "other", 0),
    ]


def test_markers_and_barriers(work, driver):
    work.record(COMMANDS, "markers", env=driver)
    assert columns(work.rows(), "call", "kind", "status") == [
        ("clEnqueueMarker", "marker", driver.status),
        ("clEnqueueMarkerWithWaitList", "marker", driver.status),
        ("clEnqueueBarrierWithWaitList", "marker", driver.status),
        ("clEnqueueBarrier", "marker", "untimed"),
    ]
    assert counts(work, "complete") == (driver.has_clock,)


def call_of(event):
    return event["args"].get("call", "").removeprefix("clEnqueue")


def test_a_wait_list_is_noted(work, driver):
    driver.skip_without_clock()
    work.record(COMMANDS, "wait_lists", env=driver)
    calls = ["NDRangeKernel", "Task", "ReadBuffer", "MapBuffer", "UnmapMemObject"]
    assert wait_arrows(work, label=call_of) == {("NDRangeKernel", call): 1 for call in calls}


def test_the_wait_list_of_an_extension_is_noted(work):
    work.record(EXTENSIONS, "wait_list", env=fake())
    assert wait_arrows(work, label=call_of) == {("MemsetINTEL", "MemsetINTEL"): 1}


def test_graphics_interop(work):
    work.record(COMMANDS, "interop", env=fake())
    assert columns(work.rows(), "call", "name", "status") == [
        ("clEnqueueAcquireGLObjects", "acquire GL objects", "ok"),
        ("clEnqueueReleaseGLObjects", "release GL objects", "ok"),
        ("clEnqueueAcquireEGLObjectsKHR", "acquire EGL objects", "ok"),
        ("clEnqueueReleaseEGLObjectsKHR", "release EGL objects", "ok"),
        ("clEnqueueWaitForEvents", "wait for events", "untimed"),
    ]


def test_unified_shared_memory(work):
    unchanged_output(work, EXTENSIONS, "unified_memory", env=fake())
    assert transfers(work) == [
        ("MemcpyINTEL", "copy_h2d", 101),
        ("MemcpyINTEL", "copy_d2h", 102),
        ("MemcpyINTEL", "copy_d2d", 103),
        ("MemFillINTEL", "fill", 104),
        ("MemsetINTEL", "fill", 105),
        ("MigrateMemINTEL", "migrate", 106),
        ("MemAdviseINTEL", "other", 0),
        ("MemcpyINTEL", "copy_h2h", 108),
    ]


def test_other_extensions(work):
    unchanged_output(work, EXTENSIONS, "other_vendors", env=fake())
    shared_objects = ["ExternalMemObjectsKHR", "VA_APIMediaSurfacesINTEL", "GrallocObjectsIMG"]
    assert transfers(work) == [
        ("SVMMemcpyARM", "copy_h2d", 1),
        ("SVMMemFillARM", "fill", 102),
        ("SVMMapARM", "map", 103),
        ("SVMUnmapARM", "unmap", 103),
        ("SVMFreeARM", "other", 0),
        ("ReadHostPipeINTEL", "copy_d2h", 104),
        ("WriteHostPipeINTEL", "copy_h2d", 105),
        ("MigrateMemObjectEXT", "migrate", 640),
        ("GenerateMipmapIMG", "other", 0),
        ("ReadGlobalVariableINTEL", "copy_d2h", 106),
        ("WriteGlobalVariableINTEL", "copy_h2d", 107),
        ("CopyBufferP2PAMD", "copy_p2p", 108),
        ("SVMMemcpyRectPOCL", "copy_d2h", 24),
        ("SVMMemFillRectPOCL", "fill", 24),
        ("NDCountKernelINTEL", "kernel", 0),
        ("WaitSemaphoresKHR", "marker", 0),
        ("SignalSemaphoresKHR", "marker", 0),
        *[(verb + objects, "other", 0) for objects in shared_objects for verb in ("Acquire", "Release")],
    ]
    assert columns(work.kernels(), "name", "grid_z", "global_z") == [("first", "4", "16")]


def test_unknown_extension_command_works_and_is_reported_once(work):
    result = work.record(EXTENSIONS, "unknown_command", env=fake())
    assert result.stdout == "42 \n" * 3 + "absent: 1\n"
    assert result.stderr.count("clEnqueueNoveltyFAKE") == 1
    assert "clEnqueueAbsentFAKE" not in result.stderr
    assert counts(work, "timed", "complete") == (1, False)


@pytest.mark.parametrize("env", [POCL, fake()], ids=["PoCL", "fake"])
def test_command_buffer_with_and_without_a_queue(work, env):
    unchanged_output(work, EXTENSIONS, "command_buffer", env=env)
    rows = work.rows()
    assert columns(rows, "name", "status") == [("command buffer: first, second", "ok")] * 2
    assert rows[0]["queue"] == rows[1]["queue"] != ""


def test_failed_command_has_no_times(work, driver):
    driver.skip_on("Intel", "it calls the failed command complete")
    assert shown(unchanged_output(work, COMMANDS, "failed_command", env=driver))["failed"] == "1"
    done, failed = work.rows()
    assert (done["name"], done["status"]) == ("first", driver.status)
    assert (failed["name"], failed["status"], failed["duration_ns"]) == ("second", "failed", "")


def test_out_of_order_commands_are_timed_past_a_stuck_one(work, driver):
    driver.skip_on("rusticl", "it has no such queues")
    driver.skip_on("Intel", "it aborts at an exit with such work, alone too")
    work.record(COMMANDS, "overtaken", env=driver)
    assert columns(work.rows(), "name", "status") == [
        ("second", "unfinished"),
        *[("first", driver.status)] * 200,
    ]


def test_sizes_that_never_repeat(work):
    work.record(LAUNCH, "changing_sizes", 2000, env=fake())
    assert columns(work.rows(), "global_x") == [(str(size),) for size in range(1, 2001)]


def test_host_calls_are_timed(work, driver):
    work.record(COMMANDS, "markers", env=driver)
    work.record(COMMANDS, "buffers", env=driver)
    file = converted(work, *work.logs())  # the one export that lists host calls
    ranges = "SELECT value FROM CUPTI_ACTIVITY_KIND_MARKER JOIN StringTable ON name = StringTable._id_"
    calls = Counter(name.partition(" ")[0] for (name,) in query(file, ranges))
    expected = {"clFinish": 2, "clWaitForEvents": 1, "clBuildProgram": 2, "clCreateBuffer": 2}
    assert {name: calls[name] for name in expected} == expected


def test_sixteen_threads(work, driver):
    threads = work.record(LAUNCH, "sixteen_threads", 200, env=driver).stdout.split()
    rows = work.rows()
    assert len(set(threads)) == 16
    assert Counter(columns(rows, "thread", "name", "status")) == {
        (thread, name, driver.status): 200 for thread in threads for name in ("first", "second")
    }
    assert sorted(Counter(row["queue"] for row in rows).values()) == [200] * 16 + [3200]
    assert len({row["id"] for row in rows}) == len(rows)


def test_launch_from_an_event_callback(work, driver):
    work.record(LAUNCH, "from_callbacks", 100, 100, env=driver)
    assert Counter(columns(work.rows(), "name", "status")) == {
        ("first", driver.status): 100,
        ("second", driver.status): 100,
    }


@pytest.mark.parametrize(("when", "callbacks"), [("at_once", 100), ("late", 99), ("never", 0)])
def test_callbacks_at_any_time_leak_no_event(work, when, callbacks):
    env = fake(callbacks=when, counts_events=1)
    seen = shown(unchanged_output(work, LAUNCH, "from_callbacks", 100, callbacks, env=env))
    # The driver keeps the event of a late callback that has not run.
    assert seen == {"callbacks": str(callbacks), "live events": str(int(when == "late"))}
    assert counts(work, "launched", "timed") == (100 + callbacks, 100 + callbacks)


def test_program_that_only_polls(work, driver):
    work.record(LAUNCH, "polling", 500, env=driver)
    assert counts(work, "launched", driver.timed) == (500, 500)


@pytest.mark.parametrize("properties", [0, 1], ids=["in order", "out of order"])
def test_memory_is_flat_over_a_million_commands_with_no_wait(work, properties):
    seen = shown(work.record(LAUNCH, "never_waiting", 1_000_000, properties, env=fake()).stdout)
    # Keeping the events would take 70 MB. A few pile up whenever the collecting thread is preempted.
    assert int(seen["growth in KiB"]) < 4096
    assert counts(work, "launched", "timed") == (1_000_000, 1_000_000)
