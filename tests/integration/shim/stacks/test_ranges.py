"""NVTX, as NVIDIA's own headers call it."""

import pytest
from nvprof import NVPROF, converted, needs_nvprof, query
from outputs import complaints, in_call_order, shown, summary
from scenarios import POCL, fake
from stack_scenarios import RANGES

pytestmark = pytest.mark.skipif(not RANGES.exists(), reason="this build found no NVTX headers")

INSTANT, START, END = 1, 2, 4


def ranges(work):
    return [row["range"] for row in in_call_order(work.rows())]


def markers(work):
    """Without OpenCL's calls and clprof's own time, which are markers too."""
    statement = """SELECT flags, marker.id, timestamp, name.value, domain.value
        FROM CUPTI_ACTIVITY_KIND_MARKER marker
        LEFT JOIN StringTable name ON name._id_ = marker.name
        LEFT JOIN StringTable domain ON domain._id_ = marker.domain ORDER BY timestamp"""
    found = query(converted(work, *work.logs()), statement)
    calls = {number for _, number, _, _, domain in found if domain in ("OpenCL", "clprof")}
    return [marker for marker in found if marker[1] not in calls]


def test_pushed_ranges_nest_and_may_begin_before_the_first_gpu_call(work):
    output = work.record(RANGES, "nested", env=fake()).stdout
    assert shown(output) == {"depth of inner": "1", "depth of popped": "1", "pop of nothing is negative": "1"}
    assert ranges(work) == ["outer", "outer > innér", "outer > innér", "outer", ""]
    assert summary(work, "range") == {"outer": 2, "outer > innér": 2, "(no range)": 1}
    assert work.info()["complete"] and work.info()["launched"] == 5


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        ("overlapping", ["one", "one > two", "two", ""]),
        ("domains", ["registered > plain", "plain", "registered", ""]),
        ("many_strings", ["fusion.69999 > epoch 7"]),
        ("threads", ["", "worker", "main"]),
        ("deferred", ["launching", "running"]),
        ("careless", ["kept"]),
    ],
)
def test_a_command_belongs_to_the_ranges_open_on_its_thread_at_launch(work, scenario, expected):
    assert not complaints(work.record(RANGES, scenario, env=POCL))
    assert ranges(work) == expected
    assert work.info()["complete"]


def test_ranges_with_payloads_end_and_are_named_by_them(work):
    if "too old" in work.record(RANGES, "payloads", env=fake()).stdout:
        pytest.skip("the build's NVTX headers have no payloads")
    assert ranges(work) == ["ncclCommInitRankConfig", "", "assemble", "assemble", ""]


@pytest.mark.parametrize(("env", "expected"), [({}, "0"), ({"CLPROF_XLA_RANGES": 1}, "1")], ids=str)
def test_xla_keeps_its_annotations_for_its_own_profiler_unless_asked(work, env, expected):
    assert shown(work.record(RANGES, "xlas_domain", env=env).stdout) == {"has a handle": expected}


def test_ranges_do_not_need_stacks(work):
    work.record(RANGES, "threads", env=fake() | {"CLPROF_STACKS": "off"})
    assert ranges(work) == ["", "worker", "main"]


def test_a_forked_child_has_its_own_ranges(work):
    work.record(RANGES, "forked", env=fake())
    assert sorted(ranges(work)) == ["child", "parent"]


def test_ranges_alone_make_no_log(work):
    assert work.record(RANGES, "no_device").stderr == ""
    assert work.logs() == []


def test_another_tools_injection_is_left_in_place(work):
    work.record(RANGES, "threads", env=fake() | {"NVTX_INJECTION64_PATH": work.folder / "libother.so"})
    assert ranges(work) == ["", "", ""]


def test_the_nvvp_file_has_ranges_and_marks_in_order(work):
    work.record(RANGES, "nested", env=fake())
    found = markers(work)
    names = {number: name for flags, number, _, name, _ in found if flags != END}
    assert [(flags, names[number]) for flags, number, *_ in found] == [
        (START, "early"),
        (END, "early"),
        (START, "outer"),
        (START, "innér"),
        (INSTANT, "halfway"),
        (END, "innér"),
        (END, "outer"),
    ]


def test_the_nvvp_file_has_domains(work):
    work.record(RANGES, "domains", env=fake())
    assert [(name, domain) for flags, _, _, name, domain in markers(work) if flags != END] == [
        ("registered", "solver"),
        ("plain", "-- null --"),
        ("registered", "solver"),
        ("plain", "solver"),
    ]


def test_the_nvvp_file_has_the_names_of_threads_and_queues(work):
    work.record(RANGES, "threads", env=fake())
    statement = """SELECT objectKind, value FROM CUPTI_ACTIVITY_KIND_NAME
        JOIN StringTable ON StringTable._id_ = name"""
    thread, stream = 2, 5
    assert {(thread, "conductor"), (stream, "uploads")} <= set(
        query(converted(work, *work.logs()), statement)
    )


@needs_nvprof
def test_nvprof_reads_the_ranges(work):
    work.record(RANGES, "threads", env=fake())
    report = work.run(NVPROF, "-i", converted(work, *work.logs())).stderr
    assert "Warning" not in report and "Error" not in report, report
    for words in ('Range "main"', 'Range "worker"', 'Thread "conductor"'):
        assert words in report
