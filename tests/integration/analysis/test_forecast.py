"""`forecast` and the critical path, on traces whose times are written down and on recorded runs."""

import json
import re
import sys

import pytest
from harness import SCRIPTS, SYSTEM_PYTHON, WITH_PACKAGE
from made_up_traces import Kineto, training
from mpi_scenarios import NO_DEVICE_SEARCH, mpirun, needs_mpi
from recordings import recorded_place, unpack
from scenarios import POCL

US = 1000
STEP, LOADING = 6500 * US, 5000 * US


@pytest.fixture
def trace(work):
    work.save("trace.json", training().text())
    return "trace.json"


def gain(work, *arguments):
    run = work.json("forecast", *arguments)["run"]
    assert run["replayed_ns"] == pytest.approx(run["recorded_ns"], rel=0.01)
    assert run["low_ns"] <= run["forecast_ns"] <= run["high_ns"]
    return run["replayed_ns"] - run["forecast_ns"]


@pytest.mark.parametrize(
    ("change", "each_step"),
    [
        ("name:back*=2", 300),
        ("name:backward=0.5", -600),
        ("operator:MmBackward0=3", 400),
        ("range:enumerate(DataLoader)*=inf", 5000),
        ("queue:7=2", 410),  # then the backward kernel has to wait for its launch
        ("cause:kernel=2", 410),
    ],
)
def test_each_key_finds_what_it_names(work, trace, change, each_step):
    assert gain(work, trace, "--speed-up", change) == pytest.approx(4 * each_step * US, abs=4 * 10 * US)


def test_changes_add_up_and_one_step_can_be_picked(work, trace):
    assert gain(work, trace, "--speed-up", "step:2=inf") == pytest.approx(STEP, rel=0.01)
    both = ["--speed-up", "name:backward=2", "--speed-up", "name:backward=3"]
    assert gain(work, trace, *both) == 4 * 500 * US


def test_without_its_wait_the_backward_pass_hides_behind_the_next_batch(work, trace):
    answer = work.json("forecast", trace, "--no-wait", "cudaDeviceSynchronize")
    assert answer["changes"][0]["waits"] == 4
    assert answer["step"]["recorded_ns"] == answer["step"]["replayed_ns"] == STEP
    assert answer["step"]["forecast_ns"] == pytest.approx(STEP - 540 * US, abs=5 * US)
    assert answer["limited_by"] == "100% host code"


def test_explain_prices_its_advice_as_forecast_does(work, trace):
    first = work.json("explain", trace)["advice"][0]
    assert (first["rule"], first["saves_ns"], first["step_forecast_ns"]) == (
        "data_loader",
        4 * LOADING,
        STEP - LOADING,
    )


def test_a_sleep_is_found_by_its_line_and_by_its_function(work):
    slept = int(unpack(work, "sleep"))
    line = recorded_place("planted_faults.py", "# the sleep").rsplit("/", 1)[1]
    assert gain(work, "--speed-up", f"line:{line}=2") == pytest.approx(slept / 2, rel=0.03)
    assert gain(work, "--speed-up", "function:sleep=inf") == pytest.approx(slept, rel=0.1)


@pytest.mark.parametrize(
    ("way", "share", "words"),
    [
        ("queue", 0, "never rests"),
        ("semaphore", 0, "never rests"),
        ("pool", 1, "rests between its jobs"),
        ("timer", 1, "asleep"),
    ],
)
def test_a_wait_for_a_helper_thread_is_told_from_the_threads_own_sleep(work, way, share, words):
    work.record(SYSTEM_PYTHON, SCRIPTS / "helped.py", way, env=POCL)
    (log,) = work.logs()
    (matched,) = work.json("forecast", log, "--speed-up", "function:use=inf")["changes"]
    assert gain(work, log, "--speed-up", "function:use=inf") / matched["host_ns"] == pytest.approx(
        share, abs=0.4
    )
    assert any(words in each["change"] for each in work.json("explain", log)["advice"])


def test_the_range_behind_a_pipe_holds_the_truth(work):
    """The child keeps its own pace, so only the last step gains."""
    work.record(SYSTEM_PYTHON, SCRIPTS / "helped.py", "pipe", env=POCL)
    answer = work.json("forecast", *work.logs(), "--speed-up", "function:use=inf")
    least_gain = answer["run"]["replayed_ns"] - answer["run"]["high_ns"]
    assert least_gain < 0.4 * answer["changes"][0]["host_ns"]


def test_commands_from_before_a_trace_are_ahead_in_their_queue(work):
    trace = Kineto()
    trace.calls = 100
    trace.span("user_annotation", "ProfilerStep#1", 1000, 31_000)
    for number in range(20):
        trace.kernel("earlier", None, 1100 + number * 1000, 1000, args={"correlation": 1 + number})
    for number in range(10):
        trace.kernel("own", 1010 + number * 10, 21_100 + number * 1000, 1000)
    trace.call("cudaDeviceSynchronize", 1200, 29_910)
    work.save("trace.json", trace.text())
    assert gain(work, "trace.json", "--speed-up", "name:earlier=2") == pytest.approx(10_000 * US, rel=0.02)
    assert work.json("forecast", "trace.json")["limited_by"].endswith("% kernels")


def test_a_late_rank_gains_until_another_is_last(work):
    unpack(work, "late_host")
    assert gain(work, ".", "--speed-up", "function:read_input=2") == pytest.approx(0.5e9, rel=0.1)
    assert gain(work, ".", "--speed-up", "rank:2=2") < 0.1e9


@needs_mpi
@pytest.mark.parametrize("size", ["small", "large"])
def test_blame_and_forecasts_follow_messages_to_the_rank_that_is_late(work, size):
    work.run(*mpirun(3), SYSTEM_PYTHON, "-B", SCRIPTS / "mpi_relay.py", size, env=POCL | NO_DEVICE_SEARCH)
    rows = {row["name"]: row for row in work.json("summary", ".", "--by", "rank")["rows"]}
    assert rows["rank 0"]["waited_for_ns"] >= 0.5e9
    assert gain(work, ".", "--speed-up", "function:prepare=inf") > 0.5e9


def test_python_has_the_same_answer(work, trace):
    script = (
        "import clprof, json; print(json.dumps(clprof.load('trace.json').forecast(speed_up=['name:*=2'])))"
    )
    answer = json.loads(work.run(sys.executable, "-c", script, env=WITH_PACKAGE).stdout)
    assert answer == work.json("forecast", trace, "--speed-up", "name:*=2")


@pytest.mark.parametrize(
    ("flag", "value", "status", "words"),
    [
        ("--speed-up", "gemm=2", 2, "KEY:GLOB=FACTOR"),
        ("--speed-up", "kernel:gemm=2", 2, "'kernel' is not a key"),
        ("--speed-up", "name:forward=0", 2, "'0' is not a factor"),
        ("--speed-up", "name:forward=nan", 2, "'nan' is not a factor"),
        ("--speed-up", "name:forward=2x", 2, "'2x' is not a factor"),
        ("--speed-up", "name:absent=2", 1, "nothing in the run matches"),
        ("--no-wait", "train.py:99", 1, "does not wait for a device there"),
    ],
)
def test_a_bad_change_is_named(work, trace, flag, value, status, words):
    assert words in work.clprof("forecast", trace, flag, value, status=status).stderr


def test_a_sampled_log_gets_no_forecast(work):
    work.record(
        sys.executable, SCRIPTS / "planted_faults.py", "tiny_kernels", env=POCL | {"CLPROF_SAMPLE": 16}
    )
    answer = work.json("forecast", "--speed-up", "name:relax=2")
    assert answer["run"]["forecast_ns"] is None and "sampled" in answer["no_forecast"]
    assert all(each["forecast_ns"] is None for each in work.json("explain")["advice"])


def side_by_side(work):
    trace = Kineto()
    for step in range(5):
        at = 1000 + step * 1000
        trace.kernel("<b>side</b> @you", at, at + 10, 500, stream=8)
        trace.kernel("main", at + 5, at + 15, 900)
        trace.call("cudaDeviceSynchronize", at + 20, 900)
    work.save("trace.json", trace.text())
    return "trace.json"


def test_a_table_shows_each_rows_time_on_the_critical_path(work):
    rows = work.csv("summary", side_by_side(work), "--critical-path")
    assert [(int(row["total_ns"]), int(row["critical_ns"])) for row in rows] == [
        (4500 * US, 4500 * US),
        (2500 * US, 0),
    ]


def test_a_timeline_has_the_critical_path_as_a_track(work):
    text = work.clprof("convert", side_by_side(work), "--critical-path", "--to", "chrome", "-o", "-").stdout
    events = json.loads(text)["traceEvents"]
    (track,) = (
        each["tid"] for each in events if each["ph"] == "M" and each["args"]["name"] == "critical path"
    )
    slices = [each for each in events if each["ph"] == "X"]
    path = [each for each in slices if each["tid"] == track]
    assert sum(each["dur"] for each in path) == pytest.approx(4920)
    assert [each["ts"] for each in path if each["name"] == "main"] == [
        each["ts"] for each in slices if each["cat"] == "kernel" and each["name"] == "main"
    ]
    assert not any("side" in each["name"] for each in path)


def test_markdown_has_the_advice_and_keeps_names_as_text(work):
    trace = Kineto()
    trace.kernel("<b>a</b>@you", 1000, 1010, 900)
    trace.call("cudaDeviceSynchronize", 1020, 900)
    work.save("trace.json", trace.text())
    text = work.clprof("explain", "trace.json", "--format", "markdown").stdout
    assert "### 1. `<b>a</b>@you` takes 100% of the device time" in text and ": saves 450 us" in text
    outside_code = "".join(text.split("`")[::2])
    assert "<" not in outside_code and "@" not in outside_code


def test_a_build_is_repeated_only_if_its_source_and_options_are(work):
    script = """if True:
        import pyopencl as cl
        context = cl.create_some_context(interactive=False)
        for name, option in ["a1", "a1", "a2", "b1"]:
            cl.Program(context, f"kernel void {name}() {{}}").build([f"-DN={option}"])
        """
    work.record(sys.executable, "-c", script, env=POCL | {"PYOPENCL_NO_CACHE": 1})
    (log,) = work.logs()
    assert len(set(re.findall(rb"program \d{10,}", log.read_bytes()))) == 3
