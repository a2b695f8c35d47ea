"""What CUPTI delivered on real GPUs, played through the shim."""

import struct
from collections import Counter
from decimal import Decimal

import pytest
from cuda_scenarios import needs_cuda, replayed
from nvprof import NVPROF_NAMES, converted, needs_nvprof, nvprof_report, query

pytestmark = needs_cuda

SCALE = "void scale<float, 256>(float*, float)"
SHAPE = [f"{part}_{axis}" for part in ("grid", "block") for axis in "xyz"]


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    return replayed(tmp_path_factory, "known.tsv")


@pytest.fixture(scope="module")
def without_launches(tmp_path_factory):
    return replayed(tmp_path_factory, "known-with-api.tsv")


def pick(rows, *names, **wanted):
    chosen = (row for row in rows if wanted.items() <= row.items())
    return [tuple(row[name] for name in names) for row in chosen]


def captured_durations(lines):
    """Kernels, copies and memsets all keep their start and end at byte 16."""
    work = (line for line in lines if line[0].startswith(("Kernel", "Memcpy", "Memset")))
    times = (struct.unpack_from("<QQ", bytes.fromhex(line[1]), 16) for line in work)
    return Counter(end - start for start, end in times)


@pytest.mark.parametrize("capture", ["known", "without_launches"])
def test_the_known_program_gives_its_commands(request, capture):
    rows = request.getfixturevalue(capture).rows
    assert Counter(pick(rows, "api", "status")) == {("cuda", "ok"): 22}
    assert [(row["kind"], row["bytes"]) for row in rows if row["kind"] != "kernel"] == [
        ("copy_h2d", "1048576"),
        ("copy_d2d", "524288"),
        ("fill", "4096"),
        ("copy_d2h", "1048576"),
    ]
    scale = pick(rows, *SHAPE, "global_x", "static_shared_bytes", "dynamic_shared_bytes", name=SCALE)
    assert scale == [("1024", "1", "1", "256", "1", "1", "262144", "1024", "512")] * 10
    assert pick(rows, *SHAPE, name="spin(long)") == [tuple("234822"), tuple("111111")]
    assert [row["name"] for row in rows if row["graph"]] == ["node"] * 6
    assert len(set(pick(rows, "queue", name="spin(long)"))) == 2


def test_the_known_program_gives_its_calls_threads_and_times(known):
    first, second = pick(known.rows, "duration_ns", "thread", name="spin(long)")
    assert (first[0], second[0]) == ("1000875", "2000918")
    assert Counter(row["thread"] for row in known.rows) == {first[1]: 21, second[1]: 1}
    assert set(pick(known.rows, "registers", name=SCALE)) == {("16",)}
    assert Counter(row["call"].removesuffix("_v2") for row in known.rows) == {
        "cuMemcpyHtoD": 1,
        "cuMemcpyDtoDAsync": 1,
        "cuMemsetD8Async": 1,
        "cuLaunchKernel": 12,
        "cuGraphLaunch": 6,
        "cuMemcpyDtoHAsync": 1,
    }
    assert list(Counter(pick(known.rows, "call_start_ns", name="node")).values()) == [3, 3]
    assert all(int(row["call_start_ns"]) < int(row["start_ns"]) for row in known.rows)


def test_a_record_with_no_launch_has_no_call(without_launches):
    assert set(pick(without_launches.rows, "call", "call_start_ns", "call_end_ns")) == {("", "", "")}


@pytest.mark.parametrize("capture", ["known", "without_launches", "resnet"])
def test_durations_are_exactly_the_captured_ones(request, capture):
    run = request.getfixturevalue(capture)
    assert Counter(int(row["duration_ns"]) for row in run.rows) == captured_durations(run.lines)
    info = run.work.info()
    assert (info["complete"], info["launched"], info["timed"]) == (True, len(run.rows), len(run.rows))


def test_resnet_counts(resnet):
    assert Counter(row["kind"] for row in resnet.rows) == {
        "kernel": 3646,
        "copy_h2d": 138,
        "copy_d2d": 62,
        "copy_d2h": 8,
        "fill": 188,
    }
    launches = Counter(pick(resnet.rows, "call", kind="kernel"))
    assert launches == {("cuLaunchKernel",): 3086, ("cuLaunchKernelEx",): 560}
    assert len(set(pick(resnet.rows, "thread"))) == 2


def test_resnet_names_are_demangled_and_whole(resnet):
    mangled = "\n".join(line[2] for line in resnet.lines if line[0].startswith("Kernel"))
    expected = resnet.work.run(
        "c++filt", "--no-verbose", "--no-recurse-limit", input=mangled
    ).stdout.splitlines()
    assert sum("at::native::" in name for name in expected) > 1000
    assert Counter(name for (name,) in pick(resnet.rows, "name", kind="kernel")) == Counter(expected)


def test_only_the_summary_table_shortens_names(resnet):
    work = resnet.work
    names = {name for (name,) in pick(resnet.rows, "name", kind="kernel")}
    short = work.clprof("summary").stdout
    whole = work.clprof("summary", "--full-names").stdout
    long_names = [name for name in names if len(name) > 200 and name in whole]
    assert long_names and not any(name in short for name in long_names)
    assert "vectorized_elementwise_kernel" in short
    assert max(len(line) for line in short.splitlines()) < 200
    assert names <= {row["name"] for row in work.csv("summary")}


@pytest.mark.parametrize("capture", ["known", "resnet"])
def test_each_nvvp_row_is_tied_to_one_api_row(request, capture):
    run = request.getfixturevalue(capture)
    file = converted(run.work, *run.work.logs())
    api = query(file, "SELECT correlationId, cbid, start FROM CUPTI_ACTIVITY_KIND_DRIVER WHERE correlationId")
    calls = {correlation: (cbid, start) for correlation, cbid, start in api}
    assert len(calls) == len(api)
    found = Counter()
    for kind in ("CONCURRENT_KERNEL", "MEMCPY", "MEMSET"):
        for correlation, start in query(file, f"SELECT correlationId, start FROM CUPTI_ACTIVITY_KIND_{kind}"):
            assert calls[correlation][1] < start
            found[calls[correlation][0]] += 1
    assert found.total() == len(run.rows)
    assert (found[307], found[514]) == {"known": (12, 6), "resnet": (3086, 0)}[capture]


@pytest.mark.parametrize("capture", ["known", "without_launches"])
def test_copies_keep_their_kinds_of_memory(request, capture):
    work = request.getfixturevalue(capture).work
    statement = "SELECT srcKind, dstKind FROM CUPTI_ACTIVITY_KIND_MEMCPY ORDER BY start"
    pageable, pinned, device = 1, 2, 3
    found = query(converted(work, *work.logs()), statement)
    assert found == [(pageable, device), (device, device), (device, pinned)]
    copies = [(row["source_memory"], row["target_memory"]) for row in work.rows() if "copy" in row["kind"]]
    assert copies == [("pageable", "device"), ("device", "device"), ("device", "pinned")]


@needs_nvprof
@pytest.mark.parametrize("capture", ["known", "resnet"])
def test_nvprof_lists_every_command_with_its_call(request, capture):
    run = request.getfixturevalue(capture)
    flags = ["--print-gpu-trace", "--print-api-trace", "--demangling", "off"]
    _, rows = nvprof_report(run.work, converted(run.work, *run.work.logs()), *flags)
    calls = {row["Correlation_ID"]: row["Name"] for row in rows if not row["Stream"]}
    commands = [row for row in rows if row["Stream"]]
    assert Counter((Decimal(row["Duration"]), calls[row["Correlation_ID"]]) for row in commands) == Counter(
        (int(row["duration_ns"]), row["call"].removesuffix("_v2")) for row in run.rows
    )
    names = [NVPROF_NAMES.get(row["kind"], row["name"]) for row in run.rows]
    assert Counter(row["Name"] for row in commands) == Counter(names)
