"""`kernel`: launch sizes, occupancy, and Nsight Compute's counters."""

import csv
import io

import pytest
from cuda_scenarios import needs_cuda, play
from harness import SCRIPTS, SYSTEM_PYTHON
from made_up_traces import Kineto
from scenarios import POCL

SMS = 108
SCALE = "void at::native::(anonymous namespace)::scale<float, (int)4>(float*)"
HEADER = [
    "ID",
    "Process ID",
    "Kernel Name",
    "Block Size",
    "Grid Size",
    "Metric Name",
    "Metric Unit",
    "Metric Value",
]


def save_trace(work, *launches):
    """Each is a name, a grid, a block, registers and bytes of shared memory. They take 100 us on an A100."""
    trace = Kineto()
    for number, (name, grid, block, registers, shared) in enumerate(launches):
        sizes = {
            "grid": [grid, 1, 1],
            "block": [block, 1, 1],
            "registers per thread": registers,
            "shared memory": shared,
        }
        trace.kernel(name, 1000 + 200 * number, 1010 + 200 * number, 100, args=sizes)
    work.save("trace.json", trace.text())


@pytest.mark.parametrize(
    ("grid", "block", "registers", "shared", "occupancy", "limited_by", "waves"),
    [
        (SMS * 16, 256, 32, 0, 1, "threads", 2),
        (SMS * 16, 256, 33, 0, 0.75, "registers", 16 / 6),
        (SMS * 64, 32, 16, 0, 0.5, "blocks", 2),
        # torch.profiler says 0 for over 48 KiB.
        (SMS * 4, 128, 32, 72 << 10, 0.125, "shared_memory", 2),
        (SMS // 2, 1024, 32, 0, 0.25, "grid", 0.25),
        (SMS, 2048, 32, 0, None, None, None),
        (SMS, 128, 0, 0, None, None, None),
    ],
)
def test_occupancy_and_what_limits_it(work, grid, block, registers, shared, occupancy, limited_by, waves):
    save_trace(work, ("k", grid, block, registers, shared))
    (size,) = work.json("kernel", "trace.json")["kernels"][0]["launches"]
    assert (size["grid"], size["block"]) == ([grid, 1, 1], [block, 1, 1])
    assert (size["occupancy"], size["waves"]) == pytest.approx((occupancy, waves))
    assert size["limited_by"] == limited_by


@pytest.mark.parametrize(
    ("grid", "shared", "words"),
    [
        (8, 0, "most of the GPU is empty"),
        (SMS * 2 + 10, 0, "only 5% full"),
        (SMS * 2, 0, None),
        (SMS * 20, 100 << 10, None),
    ],
)
def test_an_empty_gpu_and_a_long_last_wave_get_a_remark_and_low_occupancy_does_not(work, grid, shared, words):
    save_trace(work, ("k", grid, 1024, 32, shared))
    remarks = work.json("kernel", "trace.json")["kernels"][0]["remarks"]
    assert [words in each for each in remarks] == ([True] if words else [])


def test_time_is_added_up_by_size_with_the_most_first(work):
    save_trace(work, ("rare", 1, 32, 8, 0), *[("k", grid, 32, 8, 0) for grid in (5, 7, 7)])
    kernels = work.json("kernel", "trace.json")["kernels"]
    assert [each["name"] for each in kernels] == ["k", "rare"]
    assert [(each["grid"][0], each["calls"], each["total_ns"]) for each in kernels[0]["launches"]] == [
        (7, 2, 200_000),
        (5, 1, 100_000),
    ]
    assert [each["name"] for each in work.json("kernel", "trace.json", "--name", "r*")["kernels"]] == ["rare"]
    rows = csv.DictReader(io.StringIO(work.clprof("kernel", "trace.json", "--format", "csv").stdout))
    assert [(row["kernel"], row["grid"]) for row in rows] == [("k", "7"), ("k", "5"), ("rare", "1")]


def test_an_opencl_kernel_has_sizes_and_lines_but_no_occupancy(work):
    work.record(SYSTEM_PYTHON, SCRIPTS / "paced.py", 0, env=POCL)
    (kernel,) = work.json("kernel")["kernels"]
    (size,) = kernel["launches"]
    assert (size["calls"], size["global"][0], size["occupancy"], kernel["ncu_command"]) == (40, 1, None, None)
    assert ".py:" in kernel["lines"][0]["source"]


@needs_cuda
def test_a_log_gives_the_ncu_command_for_a_launch_of_the_main_size(work):
    play(work, "init", "launch 3 _Z3addIfEvPT_", "launch 1 $(reboot)", "sync")
    commands = {each["name"]: each["ncu_command"] for each in work.json("kernel")["kernels"]}
    assert "-k _Z3addIfEvPT_ --launch-skip 0 --launch-count 1" in commands["void add<float>(float*)"]
    assert not any("$" in each for each in commands.values() if each)


def details(*launches, separator=",", number=lambda value: f"{value:,.2f}"):
    """Each is a name, a grid, and the percentages of compute and of memory."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL)
    writer.writerow([*HEADER, "Rule Description"])
    for id_, (name, grid, compute, memory) in enumerate(launches):
        start = [id_, 7, name, "(128, 1, 1)", f"({grid}, 1, 1)"]
        writer.writerow([*start, "Memory Throughput", "%", number(memory)])
        writer.writerow([*start, "Duration", "us", number(1234.5)])
        writer.writerow([*start, "", "", "", "A rule's words,\nin two lines."])
        writer.writerow([*start, "Memory Throughput", "Gbyte/s", number(777)])
        writer.writerow([*start, "Compute (SM) Throughput", "%", number(compute)])
    return "==PROF== Connected to process 7\n" + text.getvalue()


def in_german(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


RAW = """"ID","Kernel Name","gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed","gpu__time_duration.sum","sm__throughput.avg.pct_of_peak_sustained_elapsed"
"","","%","nsecond","%"
"0","k","91.5","1,234,500","4.25"
"""  # noqa: E501
ONE = ("k", 40, 4.25, 91.5)


@pytest.mark.parametrize(
    "text",
    [
        details(ONE),
        details(ONE, separator=";", number=in_german),
        details(ONE).upper(),
        details(ONE) * 2,
        RAW,
    ],
    ids=["details", "decimal commas", "capitals", "joined", "raw"],
)
def test_counters_are_read_with_no_run(work, text):
    work.save("counters.csv", text)
    (kernel,) = work.json("kernel", "--counters", "counters.csv")["kernels"]
    wanted = {"compute_percent": 4.25, "memory_percent": 91.5, "bound": "memory", "duration_ns": 1_234_500}
    assert wanted.items() <= kernel["counters"].items()


@pytest.mark.parametrize(
    ("compute", "memory", "bound"), [(85, 70, "compute"), (20, 61, "memory"), (32, 55, "latency")]
)
def test_counters_join_a_kernel_whose_name_they_shorten(work, compute, memory, bound):
    save_trace(
        work,
        (SCALE, 40, 128, 32, 0),
        (SCALE, 40, 128, 32, 0),
        (SCALE, 9, 128, 32, 0),
        ("other", 40, 128, 32, 0),
    )
    name = "void scale<float, 4>(T1 *)"
    work.save("counters.csv", details((name, 9, 1, 1), (name, 40, compute, memory)))
    scale, other = work.json("kernel", "trace.json", "--counters", "counters.csv")["kernels"]
    assert (scale["counters"]["bound"], scale["counters"]["grid"][0], scale["ncu_command"]) == (
        bound,
        40,
        None,
    )
    assert other["counters"] is None and other["ncu_command"].startswith("ncu -k other ")


def test_torch_profilers_counts_are_added_up_by_kernel(work):
    trace, metric = Kineto(), "smsp__sass_thread_inst_executed_op_{}_pred_on.sum".format
    for name, fused, added in ("small()", 1, 1), ("k()", 1000, 10), ("k()", 500, 990):
        trace.span("cuda_profiler_range", name, 1000, 77, args={metric("ffma"): fused, metric("fadd"): added})
    work.save("counters.json", trace.text())
    kernel, _ = work.json("kernel", "--counters", "counters.json")["kernels"]
    assert kernel["counters"]["sums"] == {metric("ffma"): 1500, metric("fadd"): 1000}
    assert kernel["counters"]["bound"] is None and kernel["counters"]["duration_ns"] is None
    assert "4.00 kFLOP" in work.clprof("kernel", "--counters", "counters.json").stdout


def test_only_a_mangled_name_tells_two_instances_of_a_template_apart(work):
    save_trace(work, ("void ns::f<1>()", 40, 128, 32, 0), ("void ns::f<2>()", 40, 128, 32, 0))
    work.save("short.csv", details(("void f<2>()", 40, 90, 1)))
    work.save("mangled.csv", details(("_ZN2ns1fILi2EEEvv", 40, 90, 1)))
    assert "fit several kernels" in work.clprof("kernel", "trace.json", "--counters", "short.csv").stderr
    for file, wanted in ("short.csv", [False, False]), ("mangled.csv", [False, True]):
        kernels = work.json("kernel", "trace.json", "--counters", file)["kernels"]
        assert [each["counters"] is not None for each in kernels] == wanted


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n", "no header with ID and Kernel Name"),
        (Kineto().text(), "has no counters"),
        ('{"traceEvents": [', "not a sound trace"),
        (details(), "has no kernels"),
        (details(ONE)[:-6], "cut short"),
        (details(ONE).replace("91.50", "high"), "'high' is not a number"),
        (details(ONE).replace('"us"', '"cycle"'), "line 4: 'cycle' is not a unit of time"),
    ],
    ids=["other", "plain trace", "cut trace", "empty", "cut", "word", "unit"],
)
def test_bad_counters_get_an_error_that_names_the_file(work, text, cause):
    work.save("counters.csv", text)
    error = work.clprof("kernel", "--counters", "counters.csv", status=1).stderr
    assert "counters.csv" in error and cause in error
