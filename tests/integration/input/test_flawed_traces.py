"""Traces of torch.profiler's that are packed, flawed, cut short or not to be believed."""

import gzip
import io
import json
import lzma
import subprocess
import tarfile
import zipfile

import pytest
from harness import TOOL
from made_up_traces import Kineto, training


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, stdout=subprocess.PIPE, check=True).stdout


def zipped(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def tarred(data):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        member = tarfile.TarInfo("trace.json")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def in_two(pack):
    return lambda data: pack(data[:1000]) + pack(data[1000:])


PACKINGS = {
    "gzip": gzip.compress,
    "gzip in two members": in_two(gzip.compress),
    "zstd": zstd,
    "zstd in two frames": in_two(zstd),
    "zip": lambda data: zipped({"trace.json": data}),
    "zip with other files": lambda data: zipped({"a/": "", "notes.txt": "x", "a/t.gz": gzip.compress(data)}),
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_a_packed_trace_is_read(work, packing):
    text = training(steps=100).text().encode()
    name = work.save("packed", PACKINGS[packing](text))
    assert work.rows(name) == work.rows(work.save("plain", text)) and work.info(name)["complete"]


def test_a_zip_archive_of_ranks_is_one_run(work):
    ranks = {f"{rank}.json": training(distributedInfo={"rank": rank}).text() for rank in (1, 0)}
    work.save("job.zip", zipped(ranks))
    assert [log["path"] for log in work.info(".")["logs"]] == ["job.zip/0.json", "job.zip/1.json"]


def test_a_changed_byte_in_a_zip_archive_is_noticed(work):
    packed = zipped({"t.json": training().text()}, zipfile.ZIP_STORED).replace(b"forward", b"forwarD", 1)
    assert work.info(work.save("t.zip", packed))["problems"] == [
        "t.zip/t.json: its compressed data are damaged"
    ]


def test_a_bare_list_of_events_is_read(work):
    work.save("events.json", json.dumps(training().events))
    assert [row["name"] for row in work.rows(".")] == ["forward", "backward"] * 4
    assert work.info(".")["complete"]


def layouts(trace):
    """Kineto's own, and those of programs that have rewritten it."""
    whole = {**trace.about, "traceEvents": trace.events, "traceName": "NAME", "host_name": "node"}
    return [json.dumps(whole, indent=1), json.dumps(whole, sort_keys=True, separators=(",", ":"))]


@pytest.mark.parametrize(
    "flaw",
    [
        "",
        "N/A",
        "-nan",
        "[1, inf]",
        r'"C:\users\new\"',
        '"a "quoted", "name"\nand more"',
        '"\x01"',
        pytest.param('"' + "x" * (2 << 20) + '"', id="long"),
    ],
)
def test_kinetos_known_flaws_cost_nothing(work, flaw):
    trace = training(steps=1 if len(flaw) > 100 else 100, distributedInfo={"backend": "NAME", "rank": 3})
    for event in trace.events:
        event["args"] = {"Description": "NAME", **event["args"], "last": "NAME"}
    for text in layouts(trace):
        name = work.save("flawed.json", text.replace('"NAME"', flaw))
        assert work.rows(name) == work.rows(work.save("sound.json", text)) and work.info(name)["complete"]


def test_a_name_that_is_not_escaped_keeps_its_text(work):
    written = 'a "quoted" \\name'
    name = work.save("trace.json", training(steps=1).text().replace('"back"', f'"{written}"'))
    assert work.rows(name)[1]["range"] == written


@pytest.mark.parametrize("backslash", ["\\", "\\\\"], ids=["bare", "escaped"])
@pytest.mark.parametrize("path", ["C:/users/model.py", "nets/resnet/train.py"])
def test_a_path_of_windows_gives_the_users_line(work, backslash, path):
    trace = Kineto()
    trace.span("python_function", f"{path}(12): step", 1, 50)
    trace.span("python_function", "torch/nn/functional.py(5): relu", 2, 40)
    trace.kernel("k", 5, 10, 5)
    (row,) = work.rows(work.save("trace.json", trace.text().replace("/", backslash)))
    assert row["source"] == f"{path}:12"


@pytest.mark.parametrize("name", [" a.py(3): main ", "a.py(3):\u00a0main", "neither file nor line"])
def test_a_python_frame_is_read_or_counted(work, name):
    trace = Kineto()
    trace.span("python_function", name, 1, 50)
    trace.kernel("k", 5, 10, 5)
    (row,) = work.rows(work.save("trace.json", trace.text()))
    assert (row["source"], work.info("trace.json")["complete"]) == (
        ("a.py:3", True) if "(" in name else ("", False)
    )


@pytest.mark.parametrize("fault", ["@", '"open', "[", "1 2", '"\0\0"'])
def test_any_other_broken_event_costs_only_itself_however_many_there_are(work, fault):
    trace = Kineto()
    for index in range(1500):
        trace.kernel("k", 10 * index + 1, 10 * index + 3, 5)
        trace.span("cpu_op", "broken", 10 * index + 9, 1, args={"value": "FAULT", "other": 1})
    for text in layouts(trace):
        found = work.info(work.save("trace.json", text.replace('"FAULT"', fault)))
        assert (found["launched"], found["logs"][0]["host"]) == (1500, "node")
        (problem,) = found["problems"]
        assert "not valid JSON at byte" in problem and "1,499 later places" in problem


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzipped"])
def test_a_file_that_is_cut_short_gives_what_is_intact(work, pack):
    def facts(name):
        return [(row["name"], row["start_ns"], row["operator"]) for row in work.rows(name)]

    whole = pack(training(steps=40).text().encode())
    everything = facts(work.save("whole", whole))
    counts = []
    for share in (0.3, 0.5, 0.7, 0.9):
        rows = facts(work.save("cut", whole[: int(len(whole) * share)]))
        assert rows == everything[: len(rows)] and work.info("cut")["problems"] == ["cut: it is cut short"]
        counts.append(len(rows))
    assert counts == sorted(set(counts)) and counts[-1] > 60


def test_a_cut_zstd_file_gives_its_whole_blocks(work):
    found = work.info(work.save("cut", zstd(training(steps=200).text().encode())[:-100]))
    assert 300 < found["launched"] < 400 and found["problems"] == ["cut: it is cut short"]


def test_an_event_with_a_garbled_phase_is_counted(work):
    name = work.save("trace.json", training().text().replace('"ph": "X"', '"ph": "X", "lost key"', 1))
    assert work.info(name)["problems"] == ["trace.json: 1 event of the category 'python_function' not read"]


def test_an_unknown_schema_is_named(work):
    (problem,) = work.info(work.save("trace.json", training(schemaVersion=2).text()))["problems"]
    assert "schemaVersion is '2'" in problem


def ten_kernels(change=None, call="cudaLaunchKernel"):
    """They begin 100 us apart. `change` is to the fourth."""
    trace = Kineto()
    for index in range(10):
        trace.kernel(f"k{index}", 1000 + index, 1100 + 100 * index, 50, call=call)
    trace.events[7] |= change or {}
    return trace


@pytest.mark.parametrize("change", [{"dur": 3e6}, {"dur": 500}, {"ts": 1, "dur": 1449}])
def test_a_kernel_that_lasts_through_others_of_its_stream_is_not_believed(work, change):
    name = work.save("trace.json", ten_kernels(change).text())
    assert [row["name"] for row in work.rows(name) if row["status"] == "invalid"] == ["k3"]
    assert work.json("summary", name)["devices"][0]["wall_ns"] == 1_050_000
    (problem,) = work.info(name)["problems"]
    assert "'k3' is said to last" in problem


def test_kernels_that_may_overlap_are_believed(work):
    graph = Kineto()
    launch = {"correlation": graph.call("cudaGraphLaunch", 1)}
    for start, length in [(10, 100), (20, 5), (20, 5), (30, 5), (40, 5)]:
        graph.kernel("node", None, start, length, args=launch)
    for trace in (ten_kernels({"dur": 160}), ten_kernels({"dur": 500}, "hipLaunchKernel"), graph):
        assert work.info(work.save("trace.json", trace.text()))["complete"]


@pytest.mark.parametrize(
    ("calls", "is_lost"),
    [
        (["cudaLaunchKernel", "kernel"], True),
        (["cudaLaunchKernel", "cudaDeviceSynchronize"], True),
        (["cudaStreamBeginCapture", "cudaLaunchKernel", "cudaStreamEndCapture", "kernel"], False),
        (["cudaLaunchKernel", "cudaStreamEndCapture", "kernel"], False),
        (["cudaLaunchHostFunc", "cudaGraphLaunch", "kernel"], False),
    ],
)
def test_a_launch_with_no_kernel_is_named(work, calls, is_lost):
    trace = Kineto()
    for index, call in enumerate(["kernel", *calls], 1):
        trace.kernel("k", 10 * index, 10 * index + 2, 5) if call == "kernel" else trace.call(call, 10 * index)
    problems = work.info(work.save("trace.json", trace.text()))["problems"]
    assert problems == ["trace.json: it has no record of 1 kernel that it launched"] * is_lost


def test_the_last_launches_may_not_have_run_yet(work):
    trace = ten_kernels()
    trace.call("cudaLaunchKernel", 1500)
    found = work.json("explain", work.save("trace.json", trace.text()))
    assert found["complete"] and "1 kernel that it launched last" in " ".join(found["limits"])


START = '{"schemaVersion": 1, "traceEvents": ['
BAD_TRACES = {
    "nesting": (lambda: START + "[" * 100_000, "nested over 64"),
    "name": (lambda: START + json.dumps({"ph": "X", "cat": "kernel", "name": "k" * (2 << 20)}), "over 1 MiB"),
    "event": (lambda: START + '{"ph": "' + "x" * (65 << 20), "over 64 MiB"),
    "bomb": (lambda: gzip.compress((START + "{}," * 30_000_000).encode(), 6), "over 200 times its size"),
    "zipped bomb": (lambda: zipped({"t": zstd((START + " " * (80 << 20)).encode())}), "over 200 times"),
    "other json": (lambda: '{"layers": 3}', "is JSON, but not a trace"),
    "other trace": (
        lambda: '[{"ph": "X", "cat": "kernel", "ts": 1, "dur": 1}]',
        "is a Chrome trace, but not",
    ),
    "no events": (lambda: '{"schemaVersion": 1, "devicePr', "has no traceEvents"),
    "gzipped database": (lambda: gzip.compress(b"SQLite format 3\0" + bytes(500)), "decompress it first"),
    "cut zip": (lambda: zipped({"t": START})[:-10], "is a zip archive, and is cut short"),
    "other zip": (lambda: zipped({"a": "one", "b": "two"}), "no profiler's file in it"),
    "crowded zip": (lambda: zipped(dict.fromkeys(map(str, range(17_000)), "x")), "over 16,384 files"),
    "zip with lzma": (lambda: zipped({"t": START}, zipfile.ZIP_LZMA), "unzip it first"),
    "xz": (lambda: lzma.compress(START.encode()), "xz has packed"),
    "tar": (lambda: tarred(START.encode()), "is a tar archive"),
}


@pytest.mark.parametrize("case", BAD_TRACES)
def test_a_bad_trace_gets_one_line(work, case):
    content, cause = BAD_TRACES[case]
    (line,) = work.clprof("summary", work.save("bad", content()), status=1).stderr.splitlines()
    assert line.startswith("clprof: bad") and cause in line


def test_a_trace_is_parsed_once_however_often_it_is_read(work):
    name = work.save("trace.json", training(steps=500).text())
    size = (work.folder / name).stat().st_size
    calls = work.run(
        "strace", "-f", "-e", "trace=pread64", "-P", name, TOOL, "report", name, "-o", "run.html"
    ).stderr
    read = sum(int(line.rpartition("= ")[2]) for line in calls.splitlines() if line.startswith("pread64("))
    assert size <= read < 1.2 * size
