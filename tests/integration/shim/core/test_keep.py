"""A log that keeps the latest stays within its size, and its totals are those of the whole run."""

import json
import random
import signal
import sys
from array import array
from collections import Counter
from types import SimpleNamespace

import pytest
from browser import write_report
from harness import SCRIPTS, TIMEOUT, Workspace
from pytorch_scenarios import RELEASES, pytorch
from scenarios import ENDURANCE, POCL, fake, small_disk, tails, wait_until
from stack_scenarios import place

KEEP = {"CLPROF_KEEP": "1M"}
OWN_TOTALS = SCRIPTS / "own_totals.py"


@pytest.fixture(scope="module")
def wrapped(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("wrapped"))
    own = json.loads(work.record(sys.executable, OWN_TOTALS, 3000, env=POCL | KEEP).stdout)
    return SimpleNamespace(work=work, own=own, log=work.logs()[0], info=work.info())


def calls_by_name(summary):
    return Counter({row["name"]: row["calls"] for row in summary["rows"]})


def test_the_totals_by_line_are_the_programs_own(wrapped):
    rows = wrapped.work.json("summary", "--by", "line")["rows"]
    expected = {place(OWN_TOTALS, f"# {name}"): totals for name, totals in wrapped.own.items()}
    assert {row["name"]: [row["calls"], row["total_ns"]] for row in rows} == expected
    assert wrapped.log.stat().st_size <= 1 << 20


def test_overwritten_is_neither_lost_nor_damaged(wrapped):
    info, rows = wrapped.info, wrapped.work.rows()
    assert info["complete"] and info["problems"] == [] and info["timed"] == 153_000
    assert 20_000 < len(rows) == info["timed"] - info["overwritten"] < 100_000
    assert {row["status"] for row in rows} == {"ok"} and all(row["source"] for row in rows)
    assert rows[-1]["kind"] == "fill"


def test_the_peak_and_what_is_alive_outlast_their_records(wrapped):
    def held(*flags):
        return {row["name"]: row["bytes"] for row in wrapped.work.json("memory", *flags)["rows"]}

    kept = {place(OWN_TOTALS, "# kept"): 1000}
    assert held() == kept | {place(OWN_TOTALS, "# early"): 50_000}
    assert held("--at", "end") == kept
    assert "overwritten" in wrapped.work.clprof("memory", "--at", "1ms", status=1).stderr


def test_an_overwritten_peak_is_not_drawn_as_if_it_had_lasted(wrapped):
    (device,) = wrapped.work.json("memory")["devices"]
    assert device["peak_bytes"] == 51_000 and max(held for _, held in device["curve"]) == 1000
    events = json.loads(wrapped.work.clprof("convert", "--to", "chrome", "-o", "-").stdout)["traceEvents"]
    assert {held for each in events if each["ph"] == "C" for held in each["args"].values()} == {1000}


def sharing_a_device(work, start, brief_bytes):
    """Two processes keep 1,000 bytes each. One after the other, they hold more for a moment."""
    hosts = []
    for _ in range(2):
        hosts.append(start(sys.executable, SCRIPTS / "brief_buffer.py", brief_bytes, env=POCL | KEEP))
        assert hosts[-1].stdout.readline() == "freed\n"
    for host in hosts:
        print("launch", file=host.stdin, flush=True)
    for host in hosts:
        assert host.stdout.readline() == "launched\n"
    for host in hosts:
        host.communicate(timeout=TIMEOUT)
    memory = work.json("memory", ".")
    assert memory["overwritten"] > 0
    return memory


def test_overwritten_peaks_that_never_met_are_not_added(work, start):
    memory = sharing_a_device(work, start, 50_000)
    (device,) = memory["devices"]
    assert (device["peak_bytes"], device["peak_at_most_bytes"]) == (51_000, 102_000)
    assert sum(row["bytes"] for row in memory["rows"]) == 51_000
    assert "highest known point" in memory["headline"] and "up to 102 kB" in memory["headline"]
    assert "Peak memory: between 51.0 kB and 102 kB" in work.clprof("summary", ".").stdout


def test_the_overwritten_peak_of_steady_processes_is_exact(work, start):
    memory = sharing_a_device(work, start, 0)
    assert [(each["peak_bytes"], each["peak_at_most_bytes"]) for each in memory["devices"]] == [(2000, 2000)]
    assert memory["headline"].startswith("At its peak")


@pytest.mark.parametrize(
    "view", ["explain", "summary --by step", "summary --host", "convert --to chrome -o -"]
)
def test_views_of_the_detail_say_which_span_they_cover(wrapped, view):
    assert "the detail covers the run from" in wrapped.work.clprof(*view.split()).stderr


def test_the_overwritten_time_is_not_taken_for_idle_time(wrapped):
    span = wrapped.info["logs"][0]["end_ns"] - wrapped.info["detail_from_ns"]
    (device,) = wrapped.work.json("summary")["devices"]
    assert device["wall_ns"] == span and 0 < device["busy_ns"] < span
    assert all(advice["saves_ns"] < span for advice in wrapped.work.json("explain")["advice"])


def test_a_span_inside_the_detail_has_no_totals_and_can_be_compared(wrapped):
    work, later = wrapped.work, ("--from", f"{wrapped.info['detail_from_ns']}ns")
    assert "overwritten" not in work.clprof("summary", *later).stderr
    assert work.json("summary", *later)["launched"] == len(work.rows(wrapped.log, *later))
    assert "left out" in work.clprof("summary", "--from", "1ms").stderr
    assert "overwritten" in work.clprof("diff", wrapped.log, wrapped.log, status=1).stderr
    work.clprof("diff", wrapped.log, wrapped.log, *later)


def test_the_report_has_the_whole_runs_table(wrapped, open_report):
    assert "150,000" in open_report(write_report(wrapped.work)[0]).text("main")


def test_a_damaged_checkpoint_is_reported(work, wrapped):
    damaged = bytearray(wrapped.log.read_bytes())
    for slot in range(1 << 16, len(damaged), 1 << 16):
        damaged[slot + 40] ^= 0xFF * (damaged[slot + 4 : slot + 8] == b"\xff" * 4)
    assert "damaged" in " ".join(work.info(work.save("bad.clprof", bytes(damaged)))["problems"])


def test_pytorch_has_the_totals_that_it_has_without(work):
    script = (
        "import torch\nx = torch.ones(9, device='cuda')\nbig = torch.ones(99999, device='cuda')\ndel big\n"
        "for _ in range(40000):\n  y = x + 1\n  x.mul_(2)\ntorch.cuda.synchronize()"
    )

    def totals(name, env):
        work.record(pytorch(RELEASES[0]), work.save("loop.py", script), env=env | {"CLPROF_OUTPUT": name})
        summary, memory = (work.json(command, name, "--by", "line") for command in ("summary", "memory"))
        assert summary["complete"] and bool(summary["overwritten"]) == bool(env)
        sizes = [
            memory["devices"][0][field] for field in ("peak_bytes", "reserved_bytes", "driver_peak_bytes")
        ]
        return (
            [(row["name"], row["calls"], row["total_ns"]) for row in summary["rows"]],
            memory["rows"],
            sizes,
        )

    assert totals("kept.clprof", KEEP) == totals("whole.clprof", {})


@pytest.mark.parametrize(("io", "kills"), [("auto", 200), ("write", 20)])
def test_kills_while_it_wraps_invent_and_double_nothing(work, io, kills):
    moments, wrapped_runs = random.Random(io), 0
    for _ in range(kills):
        when = moments.randint(10_000, 25_000), moments.randint(1, 3000)
        env = fake() | KEEP | {"CLPROF_IO": io}
        work.record(ENDURANCE, "killed_after_launches", *when, env=env, status=-signal.SIGKILL)
        (log,) = work.logs()
        assert log.stat().st_size <= 1 << 20  # until what was still in memory is added
        for tail in tails(work) if io == "write" else []:
            tail.unlink()
        info = work.info()
        assert len(info["problems"]) == 1 and info["dropped"] == info["invalid"] == 0
        returned = array("q", (work.folder / "returned").read_bytes())
        timed = calls_by_name(work.json("summary"))
        assert all(timed[f"thread{index}"] <= count + 1 for index, count in enumerate(returned))
        # Each thread may have one more in the log than it has counted.
        assert (0 if io == "write" else sum(returned)) <= info["launched"] <= sum(returned) + len(returned)
        wrapped_runs += info["overwritten"] > 0
        log.unlink()
    assert wrapped_runs > kills / 2


def test_a_log_that_is_being_overwritten_reads_whole_each_time(work, start):
    start(ENDURANCE, "launch", 10**9, env=fake() | {"CLPROF_KEEP": "2M"})
    wait_until(lambda: work.logs() and work.info()["overwritten"])
    launched = 0
    for _ in range(20):
        info = work.info()
        assert len(info["problems"]) == 1 and info["launched"] >= launched, info["problems"]
        launched = info["launched"]


@pytest.mark.parametrize("interval", ["5ms", "300ms"])
def test_top_ends_with_the_programs_count_whether_or_not_it_keeps_up(work, start, interval):
    program = start(ENDURANCE, "launch", 200_000, env=fake() | KEEP)
    wait_until(work.logs)
    frames = work.clprof("top", "--format", "json", "--interval", interval).stdout.splitlines()
    program.wait(TIMEOUT)
    last = json.loads(frames[-1])
    assert {row["name"]: row["calls"] for row in last["rows"]} == {f"thread{n}": 200_000 for n in range(8)}
    assert last["damaged_chunks"] == last["dropped"] == 0


def test_a_program_that_shares_a_small_disk_can_still_write_its_results(work):
    with small_disk(work, "16m") as disk:
        script = f"{ENDURANCE} launch 250000 && head -c 7M /dev/zero > {disk}/results"
        result = work.record("sh", "-c", script, env=fake() | {"CLPROF_OUTPUT": disk})
        (warning,) = (line for line in result.stderr.splitlines() if "warning" in line)
        assert "the disk is nearly full" in warning
        info = work.info(disk)
        assert info["complete"] and info["timed"] == 2_000_000 > info["overwritten"] > 0


def test_names_that_fill_the_log_cost_only_later_names(work):
    result = work.record(ENDURANCE, "many_names", 100_000, env=fake() | KEEP)
    calls = calls_by_name(work.json("summary"))
    assert (
        sum(calls.values()) == 100_000
        and calls["generated_kernel_0"] == 1
        and calls["(no room for its name)"] > 0
    )
    assert result.stderr.count("warning: names and stacks") == 1 and not work.info()["complete"]
    assert work.logs()[0].stat().st_size <= 1 << 20


def test_more_threads_than_slots_all_keep_their_commands(work):
    work.record(ENDURANCE, "many_threads", 3000, 100, env=fake() | KEEP)
    info = work.info()
    assert info["complete"] and info["timed"] == 300_000


def added_memory(work, *command):
    alone, recorded = (
        int(run(ENDURANCE, *command, env=fake()).stdout.split()[-1]) for run in (work.run, work.record)
    )
    return (recorded - alone) / 1024


def test_half_a_million_names_take_little_memory_and_are_all_kept(work):
    assert added_memory(work, "many_names", 500_000) < 24
    names = [row["name"] for row in work.rows(*work.logs(), "--name", "generated_kernel_4999??")]
    assert names == [f"generated_kernel_{number}" for number in range(499_900, 500_000)]


def test_endless_python_functions_take_no_more_memory_and_later_files_keep_their_lines(work):
    script = SCRIPTS / "generated_functions.py"
    result = work.record(sys.executable, script, 200_000, env=fake(zero_cost=1))
    halfway_kib, last_kib = map(int, result.stdout.split())
    assert last_kib - halfway_kib < 2048
    assert result.stderr.count("without their digits") == 1
    calls = calls_by_name(work.json("summary", "--by", "line"))
    assert calls.total() == 200_001 and calls[place(script, "# last")] == 1
    stacks = work.clprof("convert", "--to", "folded", "-o", "-").stdout
    assert "step_7 " in stacks and "step_# " in stacks and "step_199999" not in stacks


def test_two_thousand_threads_take_little_memory_and_stay_apart(work):
    assert added_memory(work, "many_threads", 2000, 5) < 40
    assert Counter(Counter(row["thread"] for row in work.rows()).values()) == {5: 2000}
