"""`explain` and `summary --by step` on real programs with planted faults, and on a real training run."""

import sys
from collections import Counter

import pytest
from cuda_scenarios import needs_cuda
from harness import DATA, SCRIPTS
from recordings import recorded_place, unpack
from scenarios import POCL
from stack_scenarios import place

SCRIPT = SCRIPTS / "planted_faults.py"
CAUSES = set(
    "kernel transfer launch_latency dependency host build allocation blocking_call profiler unknown".split()
)


def explained(work, *arguments):
    result = work.json("explain", *arguments)
    for device in result["devices"]:
        assert sum(part["ns"] for part in device["parts"]) == device["wall_ns"]
        assert sum(phase["ns"] for phase in device["phases"]) == device["wall_ns"]
        assert {part["cause"] for part in device["parts"]} <= CAUSES
    savings = [advice["saves_ns"] for advice in result["advice"]]
    assert savings == sorted(savings, reverse=True)
    return result


def planted(work, fault, env=None):
    output = work.record(sys.executable, SCRIPT, fault, env=POCL | (env or {})).stdout
    return explained(work), output


def recorded(work, fault):
    output = unpack(work, fault)
    return explained(work), output


def line_of(comment):
    return recorded_place(SCRIPT.name, f"# {comment}")


def total(result, **wanted):
    (device,) = result["devices"]
    return sum(part["ns"] for part in device["parts"] if wanted.items() <= part.items())


@pytest.mark.parametrize("program", ["healthy", "tiny_groups"])
def test_a_healthy_program_is_only_told_which_kernel_takes_the_time(work, program):
    """On a processor, wider work-groups gain nothing."""
    result, _ = recorded(work, program)
    (advice,) = result["advice"]
    assert advice["rule"] == "hot_kernel" and advice["title"].startswith(
        "relax takes 100% of the device time"
    )
    assert total(result, cause="build", phase="start-up") == total(result, cause="build") > 0
    (ledger,), (summary,) = (
        result["devices"],
        work.json("summary")["devices"],
    )
    assert (ledger["busy_ns"], ledger["wall_ns"]) == (summary["busy_ns"], summary["wall_ns"])


def test_a_sleep_comes_first_with_its_lines_and_its_size(work):
    result, slept = recorded(work, "sleep")
    first = result["advice"][0]
    after, before = line_of("after the sleep"), line_of("before the sleep")
    assert (first["rule"], first["source"]) == ("host_work", line_of("the sleep"))
    assert first["saves_ns"] == pytest.approx(int(slept), rel=0.1)
    assert total(result, cause="host", source=after, after=before) == pytest.approx(int(slept), rel=0.1)

    text = work.clprof("explain").stdout
    assert "1. The device waits for host code, most of it " in text
    assert "time.sleep(0.04)" in text and "field, LIGHT)" not in text


@pytest.mark.parametrize(
    ("fault", "rule"),
    [
        ("rebuild", "build_in_loop"),
        ("blocking_read", "sync_in_loop"),
        ("tiny_copies", "small_copies"),
        ("tiny_kernels", "launch_bound"),
        ("one_group", "small_work_groups"),
    ],
)
def test_a_fault_comes_first_on_its_line(work, fault, rule):
    first = recorded(work, fault)[0]["advice"][0]
    assert (first["rule"], first["source"]) == (rule, line_of(fault))


def test_a_wait_for_the_hosts_event_is_a_dependency(work):
    result, waited = planted(work, "dependency")
    assert total(result, cause="dependency", source=place(SCRIPT, "# dependency")) >= int(waited)


def test_a_sampled_log_says_what_it_cannot_know(work):
    result, _ = planted(work, "tiny_kernels", {"CLPROF_SAMPLE": 16})
    assert total(result, cause="unknown") > 0
    assert any("sampled" in limit for limit in result["limits"])
    assert result["steps"]["count"] == 5000
    assert "The log is sampled" in work.clprof("explain").stdout


def test_steps_come_from_a_line_or_a_kernel_too(work):
    work.record(sys.executable, SCRIPT, "tiny_copies", env=POCL)
    line = place(SCRIPT, "# tiny_copies").rsplit("/", 1)[1]

    def steps(*flags):
        result = work.json("summary", "--by", "step", *flags)
        assert sum(row["calls"] for row in result["rows"]) == result["timed"]
        return result["steps"]["count"], result["steps"]["inferred"]

    assert steps() == (10, True)
    assert steps("--step-kernel", "rel*") == (11, False)
    assert steps("--step-line", line, "--kind", "copy") == (5000, False)
    assert (
        "No steps: no range matches 'epoch'"
        in work.clprof("summary", "--by", "step", "--step-range", "epoch").stdout
    )


@pytest.mark.parametrize(
    "arguments",
    [
        ("explain", "--step-line", "solver.py"),
        ("explain", "--step-kernel", "a", "--step-range", "b"),
        ("summary", "--step-kernel", "a"),
    ],
)
def test_bad_step_flags_are_bad_usage(work, arguments):
    assert "--step-" in work.clprof(*arguments, status=2).stderr


def test_the_csv_has_the_parts_of_the_json(work, sample):
    rows = work.csv("explain", sample.log)
    parts = explained(work, sample.log)["devices"][0]["parts"]
    assert [(row["cause"], int(row["ns"]), row["source"]) for row in rows] == [
        (part["cause"], part["ns"], part["source"]) for part in parts
    ]


@pytest.mark.parametrize("width", [40, 80])
def test_the_text_fits_the_terminal(work, sample, width):
    text = work.clprof("explain", sample.log, "--all", env={"COLUMNS": width}).stdout
    assert "wall time" in text
    assert max(len(line) for line in text.splitlines()) <= width


def test_filters_narrow_the_ledger(work):
    log = DATA / "v1.0-opencl.clprof"
    assert explained(work, log, "--from", "1ms", "--until", "3ms")["devices"] == []
    starts = sorted(int(row["start_ns"]) for row in work.rows(log) if row["start_ns"])
    (device,) = explained(work, log, "--from", f"{starts[1]}ns", "--until", f"{starts[-1]}ns")["devices"]
    assert device["wall_ns"] == starts[-1] - starts[1]
    assert "No device ran a command" in work.clprof("explain", log, "--name", "absent").stdout


@needs_cuda
def test_resnet_has_eight_steps_and_the_first_is_warm_up(resnet):
    rows = resnet.work.csv("summary", "--by", "step")
    assert [(row["name"], int(row["calls"])) for row in rows] == [
        ("step 1", 546),
        *((f"step {number}", 482) for number in range(2, 9)),
        ("(no step)", 122),  # the weights' way to the device
    ]
    assert rows[0]["mark"] == "warm-up"
    assert (
        "8 steps, inferred from the order of the launches"
        in resnet.work.clprof("summary", "--by", "step").stdout
    )


@needs_cuda
def test_resnet_convolves_on_tensor_cores_but_for_one_layer(resnet):
    kernels = explained(resnet.work)["tensor_cores"]["kernels"]

    def uses(text):
        return {kernel["use"] for kernel in kernels if text in kernel["name"]}

    assert uses("sm90_xmma_fprop") == uses("cutlass_tensorop") == {"yes"}
    assert uses("convolve_sgemm") == uses("batch_norm") == uses("init_device_workspace") == {"no"}
    assert Counter(kernel["use"] for kernel in kernels)["unknown"] == 2
    assert all(kernel["rule"] for kernel in kernels)


def test_a_wait_inside_a_library_is_named_as_that_librarys(work):
    unpack(work, "hidden_wait")
    result = explained(work, "--all")
    line = line_of("hidden_wait")
    waits = [
        part["text"]
        for part in result["devices"][0]["parts"]
        if (part["cause"], part["source"]) == ("blocking_call", line)
    ]
    assert waits and all(", inside pyopencl" in text for text in waits)
    for advice in result["advice"]:
        assert advice["rule"] != "sync_in_loop" or "pyopencl's add_event (array.py:" in advice["evidence"]
