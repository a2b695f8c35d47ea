"""CLPROF_SAMPLE in the recorder: which commands are timed, and what the driver is asked for."""

import math
from collections import defaultdict

import pytest
from cuda_scenarios import needs_cuda, play
from log_sites import SAMPLED, UNTIMED, command_sites
from outputs import counts, in_call_order, shown
from scenarios import COMMANDS, LAUNCH, POCL, fake, unchanged_output

FIRST = 16
# Until a native program's symbols have been read, its calls get a longer stack, and so another site.
ONE_SITE = fake() | {"CLPROF_STACKS": "off"}


def timed_by(rows, *names):
    """Whether each command was timed, in the order of launch, for each value of these columns."""
    groups = defaultdict(list)
    for row in in_call_order(rows):
        assert row["status"] in ("ok", "untimed") and bool(row["duration_ns"]) == (row["status"] == "ok")
        groups[tuple(row[name] for name in names)].append(row["status"] == "ok")
    return list(groups.values())


def assert_drawn(draws, one_in):
    """Six standard deviations, which chance passes once in hundreds of millions of tries."""
    chance = 1 / one_in
    assert abs(sum(draws) - len(draws) * chance) < 6 * math.sqrt(len(draws) * chance * (1 - chance))


def assert_sampled(timed, one_in):
    assert all(timed[:FIRST])
    assert_drawn(timed[FIRST:], one_in)


def test_all_are_logged_and_only_the_timed_get_an_event(work):
    result = work.record(LAUNCH, "plain", 20_000, env=ONE_SITE | fake(counts_events=1) | {"CLPROF_SAMPLE": 8})
    (timed,) = timed_by(work.rows())
    assert len(timed) == 20_000
    assert_sampled(timed, 8)
    assert shown(result.stdout)["live events"] == "0"
    assert result.stderr.splitlines()[1:] == [f"fake driver: {sum(timed)} events made"]
    assert counts(work, "launched", "timed", "complete") == (20_000, sum(timed), True)
    assert sorted(site.flags for site in command_sites(*work.logs())) == [0, SAMPLED, SAMPLED | UNTIMED]
    for phase in range(8):
        assert_drawn(timed[FIRST + phase :: 8], 8)
    assert_drawn([this for last, this in zip(timed[FIRST:], timed[FIRST + 1 :], strict=False) if last], 8)


def test_the_flag_of_run_samples_a_real_driver(work):
    work.clprof("run", "--sample", 4, "--", LAUNCH, "plain", 2000, env=POCL)
    (timed,) = timed_by(work.rows())
    assert len(timed) == 2000
    assert_sampled(timed, 4)


def test_the_programs_own_events_are_drawn_alike_and_keep_their_times(work):
    result = work.record(LAUNCH, "self_timed", 2000, 0, env=POCL | {"CLPROF_SAMPLE": 4})
    own = [[int(time) for time in line.split()] for line in result.stdout.splitlines()]
    rows = in_call_order(work.rows())
    assert_sampled(*timed_by(rows), 4)
    for (_, _, start, end), row in zip(own, rows, strict=True):
        assert 0 < start <= end and row["duration_ns"] in ("", str(end - start))


def test_blocking_calls_are_drawn_alike(work):
    assert (
        unchanged_output(work, LAUNCH, "reading_back", 1000, env=POCL | {"CLPROF_SAMPLE": 4})
        == "sum: 499500\n"
    )
    kinds = timed_by(work.rows(), "kind")
    assert [len(timed) for timed in kinds] == [1000] * 3
    for timed in kinds:
        assert_sampled(timed, 4)


def test_each_thread_draws_for_itself(work):
    work.record(LAUNCH, "sixteen_threads", 300, env=POCL | {"CLPROF_SAMPLE": 2})
    groups = timed_by(work.rows(), "thread", "name")
    assert [len(timed) for timed in groups] == [300] * 32
    assert len({tuple(timed) for timed in groups}) == 32
    assert_drawn([each for timed in groups for each in timed[FIRST:]], 2)


def test_the_child_of_a_fork_starts_afresh(work):
    work.record(LAUNCH, "in_parent_and_child", 300, env=ONE_SITE | {"CLPROF_SAMPLE": 2})
    parent, child = timed_by(work.rows(), "pid")
    assert (len(parent), len(child)) == (600, 300)
    assert_sampled(child, 2)
    assert child[FIRST:] not in (parent[FIRST:300], parent[300 + FIRST :], parent[300:-FIRST])


def test_sizes_that_never_repeat_are_sampled_as_one_site(work):
    work.record(LAUNCH, "changing_sizes", 5000, env=ONE_SITE | {"CLPROF_SAMPLE": 4})
    rows = in_call_order(work.rows())
    assert [row["global_x"] for row in rows] == [str(size) for size in range(1, 5001)]
    (timed,) = timed_by(rows)
    assert all(timed[:256])
    assert_sampled(timed[256:], 4)


@pytest.mark.parametrize("scenario", ["buffers", "shared_memory", "markers", "failed_command"])
def test_rare_commands_are_recorded_as_without_it(work, scenario):
    def recorded(one_in):
        work.record(
            COMMANDS, scenario, env=POCL | {"CLPROF_SAMPLE": one_in, "CLPROF_OUTPUT": f"{one_in}.clprof"}
        )
        rows = in_call_order(work.rows(f"{one_in}.clprof"))
        return [(row["call"], row["kind"], row["bytes"], row["status"]) for row in rows]

    assert recorded(1000) == recorded(1)


def test_sync_overrules_it(work):
    result = work.record(LAUNCH, "plain", 100, env=fake() | {"CLPROF_SAMPLE": 8, "CLPROF_SYNC": 1})
    assert "CLPROF_SAMPLE is ignored" in result.stderr
    assert counts(work, "timed") == (100,)


@needs_cuda
def test_cuda_is_timed_in_full(work):
    play(work, "init", "launch 100 first", "sync", env={"CLPROF_SAMPLE": 8})
    assert counts(work, "launched", "timed") == (100, 100)
