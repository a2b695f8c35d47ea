"""`diff` on real runs. The rules for noise are tested on made-up ones, in tests/unit."""

import json
import shutil
import sys

import pytest
from harness import PROGRAM_SOURCES, SCRIPTS, Workspace
from made_up_traces import A100, Kineto
from recordings import unpack
from scenarios import LAUNCH, POCL, fake

KEYS = "name line function operator range step queue device rank call cause".split()


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two runs of a program, one with ten times the launches."""
    work = Workspace(tmp_path_factory.mktemp("runs"))
    for name, launches in [("short", 2000), ("long", 20_000)]:
        work.record(sys.executable, SCRIPTS / "launch.py", launches, env=POCL | {"CLPROF_OUTPUT": f"{name}/"})
    return work


def compared(runs, *arguments, status=0):
    return runs.json("diff", *arguments, status=status)


@pytest.mark.parametrize("key", KEYS)
def test_every_key_pairs_the_rows_of_two_processes(runs, key):
    rows = [
        row
        for row in compared(runs, "short", "long", "--by", key)["rows"]
        if row["name"] not in ("warm-up", "blocking_call", "launch_latency", "profiler")
    ]
    assert rows and all(row["old_calls"] and row["new_calls"] for row in rows)


def test_totals_are_the_summarys(runs):
    rows = runs.csv("diff", "short", "long")
    for side, run in [("old", "short"), ("new", "long")]:
        summary = runs.csv("summary", run)
        assert {row["name"]: row[f"{side}_total_ns"] for row in rows} == {
            row["name"]: row["total_ns"] for row in summary
        }


def test_the_gate_fails_only_on_a_regression_over_its_limit(work):
    """Real durations would make this a timed test, so they are written down, as the old driver did."""
    for name, microseconds in [("fast", 100), ("again", 100.5), ("slow", 120)]:
        rows = (f"method=[ solve ] gputime=[ {microseconds + i % 3} ] cputime=[ 5 ]\n" for i in range(99))
        header = "# CUDA_PROFILE_LOG_VERSION 2.0\n# CUDA_DEVICE 0 Card\nmethod,gputime,cputime\n"
        (work.folder / name).write_text(header + "".join(rows))

    assert "slower" in work.clprof("diff", "fast", "slow").stdout
    failed = work.clprof("diff", "fast", "slow", "--fail-over", "5", status=1)
    assert "slower by more than 5%: solve: 10.0 ms to 12.0 ms (+19.8%)" in failed.stderr
    over = compared(work, "fast", "slow", "--fail-over", "5%", status=1)["regressions"]
    assert over == ["solve", "all device time"]
    assert compared(work, "fast", "slow", "--fail-over", "25")["regressions"] == []
    assert compared(work, "slow", "fast", "--fail-over", "5")["whole"]["verdict"] == "faster"
    assert compared(work, "fast", "again", "--fail-over", "1")["whole"]["verdict"] == "same"


def test_a_run_with_nothing_in_it_does_not_pass_the_gate(runs):
    result = runs.clprof("diff", "short", "long", "--name", "absent", "--fail-over", "5", status=1)
    assert "short: no timed commands" in result.stderr


def test_a_damaged_run_is_named(runs, work):
    (log,) = (runs.folder / "long").iterdir()
    shutil.copy(log, work.folder / "whole.clprof")
    (work.folder / "cut.clprof").write_bytes(log.read_bytes()[:100_000])
    result = work.clprof("diff", "whole.clprof", "cut.clprof", "--format", "json")
    assert "cut.clprof" in result.stderr and "cut short" in result.stderr
    assert not json.loads(result.stdout)["complete"]
    gate = work.clprof("diff", "whole.clprof", "cut.clprof", "--fail-over", "1000", status=1)
    assert "cut.clprof: part of this run is missing" in gate.stderr


def test_a_missing_rank_does_not_pass_the_gate(work):
    for run, ranks in [("whole", [0, 1]), ("half", [0])]:
        for rank in ranks:
            env = fake() | {"RANK": rank, "WORLD_SIZE": 2, "CLPROF_OUTPUT": f"{run}/"}
            work.record(LAUNCH, "plain", 50, env=env)
    gate = work.clprof("diff", "whole", "half", "--fail-over", "5", status=1)
    assert "no readable log for rank 1" in gate.stderr and "half: part of this run is missing" in gate.stderr
    (rank_0,) = (work.folder / "half").iterdir()
    assert compared(work, rank_0, rank_0, "--fail-over", "5")["complete"]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["short"], 2, "OLD and NEW"),
        (["short", "long", "long"], 2, "OLD and NEW"),
        (["short", "long", "--fail-over", "much"], 2, "--fail-over"),
        (["short", "long", "--fail-over", "nan"], 2, "--fail-over"),
        (["short", "absent"], 1, "absent: cannot open"),
    ],
)
def test_bad_arguments(runs, arguments, status, words):
    assert words in runs.clprof("diff", *arguments, status=status).stderr


def timed(work, output, nanoseconds, **env):
    script = fake(longer_by_ns=nanoseconds) | {"CLPROF_OUTPUT": output} | env
    work.record(LAUNCH, "plain", 100, env=script)


def test_runs_in_a_folder_are_never_added_up(work):
    for folder, nanoseconds in [("old", 100_000)] * 3 + [
        ("new", 180_000),
        ("nested/1", 100_000),
        ("nested/2", 100_000),
    ]:
        timed(work, f"{folder}/", nanoseconds)
    for old, runs in [("old", 3), ("nested", 2)]:
        found = work.json("diff", old, "new", "--fail-over", "5", status=1)
        assert (found["old_runs"], found["new_runs"], found["whole"]["old_calls"]) == (runs, 1, 100)
        assert found["whole"]["change_percent"] == pytest.approx(80, abs=1)
        assert "all device time" in found["regressions"]


def test_the_ranks_of_each_run_stay_together(work):
    for _ in range(2):
        for rank in (0, 1):
            timed(work, "job/", 1000, RANK=rank, WORLD_SIZE=2)
    found = work.json("diff", "job", "job")
    assert (found["old_runs"], found["whole"]["old_calls"], found["complete"]) == (2, 200, True)


def save_steps(work, path, kernels, steps=6, pause=10, **about):
    """Each of a step's kernels has its operators, outermost first, its name, and its microseconds."""
    trace, now = Kineto(**about), 1000
    for step in range(steps):
        began = now
        for operators, name, length in kernels:
            for depth, operator in enumerate(operators.split()):
                trace.operator(operator, now + 1 + depth, 8 - 2 * depth)
            trace.kernel(name, now + 4, now + 10, length + step % 2)
            now += length + 20
        now += pause + step
        trace.span("user_annotation", f"ProfilerStep#{step}", began, now - began)
    work.save(path, trace.text())


def test_what_else_differs_is_said_first(work):
    kernels = [("aten::mm", "gemm", 1000)]
    save_steps(work, "old.json", kernels)
    save_steps(work, "new.json", kernels, 12, deviceProperties=[A100 | {"name": "V100", "numSms": 80}])
    save_steps(work, "slice.json", kernels, deviceProperties=[A100 | {"numSms": 14}])
    assert work.json("diff", "old.json", "old.json")["differences"] == []
    assert work.json("diff", "old.json", "slice.json")["differences"] == [
        {"what": "compute units", "old": "108", "new": "14"}
    ]
    words = "Device changed from A100 to V100."
    text = work.clprof("diff", "old.json", "new.json", "-o", "change.html").stdout
    assert text.startswith(f"{words}\nSteps changed from 6 to 12.\n")
    assert "Device time rose by 100.0%, with 12 steps instead of 6. The median step is the same" in text
    assert words in (work.folder / "change.html").read_text().partition("<h1>")[0]
    assert work.clprof("diff", "old.json", "new.json", "--format", "markdown").stdout.startswith(words)
    assert words in work.clprof("diff", "old.json", "new.json", "--format", "csv").stderr


def test_other_ranks_and_sampling_are_differences(work):
    timed(work, "one/", 1000)
    for rank in (0, 1):
        timed(work, "two/", 1000, RANK=rank, WORLD_SIZE=2, CLPROF_SAMPLE=4)
    found = {
        each["what"]: (each["old"], each["new"]) for each in work.json("diff", "one", "two")["differences"]
    }
    assert (found["processes"], found["sampling"]) == (("1", "2"), ("off", "on"))


def test_kernels_with_other_names_are_paired_by_operator(work):
    shared = [("aten::relu", "clamp", 100), ("aten::clamp", "clamp", 100)]
    old = [("aten::linear aten::mm", "ampere_gemm", 1000), ("aten::bmm", "ampere_gemm", 300)]
    new = [
        ("aten::linear aten::mm", "volta_gemm", 1500),
        ("aten::mm", "split_k", 500),
        ("aten::bmm", "volta_gemm", 300),
    ]
    old += [("aten::conv2d aten::cudnn_convolution", "winograd", 800), ("aten::add", "gone", 50)]
    new += [("aten::conv2d aten::miopen_convolution", "igemm", 400)]
    new += [("CompiledFunction", f"triton_{number}", 10) for number in range(3)]
    save_steps(work, "old.json", shared + old)
    save_steps(work, "new.json", shared + new)
    found = work.json("diff", "old.json", "new.json")
    rows = {row["name"]: row for row in found["rows"]}
    assert {name: (row["old_calls"], row["new_calls"], row["verdict"]) for name, row in rows.items()} == {
        "clamp": (12, 12, "same"),
        "kernels of aten::mm": (6, 12, "slower"),
        "kernels of aten::bmm": (6, 6, "same"),
        "kernels of aten::conv2d": (6, 6, "faster"),
        "kernels of CompiledFunction": (0, 18, "added"),
        "gone": (6, 0, "removed"),
    }
    product = rows["kernels of aten::mm"]
    assert (product["old_kernels"], product["new_kernels"]) == (["ampere_gemm"], ["split_k", "volta_gemm"])
    for total in ("old_total_ns", "new_total_ns"):
        assert sum(row[total] for row in rows.values()) == found["whole"][total]


def test_the_headline_leads_with_what_was_proved(work):
    save_steps(work, "old.json", [("", "large", 9000), ("", "*small*", 200)])
    save_steps(work, "row.json", [("", "large", 9000), ("", "*small*", 400)])
    save_steps(work, "host.json", [("", "large", 9000), ("", "*small*", 200)], pause=2000)
    assert (
        "\n*small* rose by 99.8%, from 1.20 ms to 2.40 ms. Device time is the same"
        in work.clprof("diff", "old.json", "row.json").stdout
    )
    assert work.clprof("diff", "old.json", "row.json", "--format", "markdown").stdout.startswith(
        "**`*small*` rose by"
    )
    assert (
        "\nThe median step rose by 21.5%. Device time is the same"
        in work.clprof("diff", "old.json", "host.json").stdout
    )


def test_rows_that_cannot_matter_are_left_out_for_people(work):
    save_steps(work, "old.json", [("", "steady", 9000), ("", "doubled", 1000), ("", "tiny", 10)])
    save_steps(work, "new.json", [("", "steady", 9001), ("", "doubled", 2000), ("", "tiny", 30)])
    names = {"steady", "doubled", "tiny"}
    text = work.clprof("diff", "old.json", "new.json").stdout
    assert names & set(text.split()) == {"doubled"} and "(2 more: --all)" in text
    assert names <= set(work.clprof("diff", "old.json", "new.json", "--all").stdout.split())
    assert {row["name"] for row in work.csv("diff", "old.json", "new.json")} == names


def test_by_cause_compares_the_ledgers(work):
    unpack(work, "short_pauses")
    unpack(work, "long_pauses")
    rows = {
        row["name"]: row for row in work.json("diff", "old.clprof", "new.clprof", "--by", "cause")["rows"]
    }
    assert rows["host"]["verdict"] == "slower"
    for side in ("old", "new"):
        parts = work.json("explain", f"{side}.clprof")["devices"][0]["parts"]
        for cause, row in rows.items():
            assert row[f"{side}_total_ns"] == sum(part["ns"] for part in parts if part["cause"] == cause)


def test_by_line_follows_statements_through_an_edit(work):
    loop = "for _ in range(20):\n    launch(*sized(1))\n    launch(*sized(2))\n"
    edited = "# a comment\n" + loop.replace("launch(*sized(1))", "read(*bytes_here())\n    launch(*sized(1))")
    for name, text in [("old", loop), ("new", edited)]:
        work.save("p.py", "from bare_opencl import *\n" + text)
        work.record(sys.executable, "p.py", env=fake() | {"PYTHONPATH": SCRIPTS, "CLPROF_OUTPUT": name})
    rows = work.json("diff", "old", "new", "--by", "line")["rows"]
    assert {(row["old_name"], row["name"]) for row in rows if row["old_calls"]} == {
        ("p.py:3", "p.py:5"),
        ("p.py:4", "p.py:6"),
    }
    assert [row["name"] for row in rows if row["verdict"] in ("added", "removed")] == ["p.py:4"]


@pytest.mark.parametrize("launches", [2, 1500], ids=["in the room left", "in new chunks"])
def test_a_native_programs_lines_outlast_an_edit_and_a_rebuild(work, launches):
    launch = "  clEnqueueNDRangeKernel(d.queue, d.first, 1, 0, &kOne, &kOne, NO_EVENTS); (void){};\n"
    text = (
        '#include "program.hpp"\nint main() {\n  Device d;\n'
        + "".join(map(launch.format, range(launches)))
        + "  d.finish();\n}\n"
    )
    for name, source in [("old", text), ("new", "// a comment\n" + text.replace("(void)0;", "(void)-1;"))]:
        work.save("p.cpp", source)
        work.run("g++", "-std=c++20", "-g", "-I", PROGRAM_SOURCES, "p.cpp", "-o", "p", "-lOpenCL")
        work.clprof("run", "-o", name, "--", "./p", env=fake())
    result = work.clprof("summary", "old", "--by", "line", "--all")
    assert result.stderr == "" and "(void)0;" in result.stdout and work.info("old")["complete"]
    rows = work.json("diff", "old", "new", "--by", "line")["rows"]
    assert {(row["old_name"], row["name"]) for row in rows} == {
        (f"p.cpp:{line}", f"p.cpp:{line + 1}") for line in range(4, 4 + launches)
    }
