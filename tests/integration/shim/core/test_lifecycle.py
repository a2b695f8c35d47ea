"""However the process splits or ends, it does so as it would alone, and the log reads."""

import signal
from collections import Counter

import pytest
from harness import SHIM
from outputs import columns, counts, shown
from scenarios import LAUNCH, LIFECYCLE, fake, unchanged_output, wait_until
from stack_scenarios import STACKS


@pytest.mark.parametrize(
    ("how", "status"),
    [("abort", -signal.SIGABRT), ("segfault", -signal.SIGSEGV), ("kill", -signal.SIGKILL), ("_exit", 7)],
)
def test_sudden_end_keeps_all_finished_commands(work, driver, how, status):
    work.record(LIFECYCLE, "sudden_end", how, env=driver, status=status)
    assert counts(work, "launched", driver.timed, "complete") == (
        1000,
        1000,
        how == "_exit" and driver.has_clock,
    )


def test_exit_with_no_wait_after_releasing_everything(work, driver):
    driver.skip_on("rusticl", "it may crash at such an exit, alone too")
    work.record(LIFECYCLE, "release_and_exit", env=driver)
    assert counts(work, "launched", driver.timed, "complete") == (11, 11, driver.has_clock)


@pytest.mark.parametrize("scenario", ["return_from_main", "exit_from_thread", "main_thread_ends_first"])
def test_no_call_reaches_a_driver_that_has_shut_down(work, scenario):
    unchanged_output(work, LIFECYCLE, scenario, env=fake(shuts_down=1))
    assert counts(work, "launched", "timed", "complete") == (10, 10, True)


def test_a_layer_that_a_worker_loaded_does_not_outlive_the_main_thread(work):
    work.run(LIFECYCLE, "main_thread_never_calls", env=fake() | {"OPENCL_LAYERS": SHIM}, timeout=30)
    assert counts(work, "launched", "timed", "complete") == (10, 10, True)


def test_commands_from_an_exit_handler(work, driver):
    driver.skip_on("rusticl", "it uses a compiler that has been destroyed by then, alone too")
    work.record(LIFECYCLE, "launch_in_exit_handler", env=driver)
    assert counts(work, "launched", driver.timed, "complete") == (10, 10, driver.has_clock)


def test_exit_from_a_signal_handler_does_not_hang(work):
    for microseconds in range(500, 5500, 500):
        work.record(LIFECYCLE, "exit_from_signal_handler", microseconds, env=fake(), status=5, timeout=30)
    assert len(work.logs()) == 10
    assert work.info()["launched"] >= 10 * 100


def test_exit_does_not_wait_for_a_user_event(work, driver):
    driver.skip_on("rusticl", "a flush behind a user event hangs, alone too")
    work.record(LIFECYCLE, "stuck_kernel", env=driver, input="")
    assert columns(work.rows(), "name", "status") == [("first", driver.status)] * 10 + [
        ("second", "unfinished")
    ]


def test_killed_log_names_the_kernel_in_flight(work, driver, start):
    driver.skip_on("rusticl", "a flush behind a user event hangs, alone too")
    process = start(LIFECYCLE, "stuck_kernel", env=driver)
    assert process.stdout.readline() == "ready\n"
    wait_until(lambda: counts(work, "launched", driver.timed) == (11, 10))  # the background thread's work
    process.kill()
    assert process.wait() == -signal.SIGKILL
    assert counts(work, driver.timed, "unfinished", "complete") == (10, 1, False)
    assert [command["name"] for command in work.info()["in_flight"]] == ["second"]


def test_blocking_call_is_logged_before_it_returns(work, driver, start):
    process = start(LIFECYCLE, "stuck_read", env=driver)
    wait_until(
        lambda: (
            "clEnqueueReadBuffer" in work.clprof("convert", ".", "--to", "csv", "-o", "-", status=None).stdout
        )
    )
    process.kill()
    process.wait()
    assert columns(work.rows(), "kind", "bytes", "status") == [("copy_d2h", "1", "unfinished")]


def test_four_killed_ranks(work, driver, start):
    driver.skip_on("rusticl", "a flush behind a user event hangs, alone too")
    ranks = [
        start(LIFECYCLE, "stuck_kernel", env=driver | {"OMPI_COMM_WORLD_RANK": rank}) for rank in range(4)
    ]
    for process in ranks:
        assert process.stdout.readline() == "ready\n"
    wait_until(lambda: counts(work, "launched", driver.timed) == (44, 40))
    for process in ranks:
        process.kill()
        process.wait()
    assert Counter(row["rank"] for row in work.rows()) == {str(rank): 11 for rank in range(4)}


# A child of PoCL cannot use it, or run its exit handlers safely, so these take the fake.
def test_children_that_launch_nothing_leave_nothing(work):
    result = work.record(LIFECYCLE, "fork_while_launching", 200, 0, env=fake())
    launched = int(shown(result.stdout)["launched"])
    assert len(work.logs()) == 1
    assert counts(work, "launched", "timed", "complete") == (launched, launched, True)


def test_children_that_launch_get_their_own_logs(work):
    result = work.record(LIFECYCLE, "fork_while_launching", 200, 1, env=fake())
    launched = int(shown(result.stdout)["launched"])
    assert len(work.logs()) == 201
    rows = work.rows()
    assert len(set(columns(rows, "pid", "thread", "call_start_ns"))) == len(rows)
    per_process = Counter(columns(rows, "pid", "name", "status"))
    assert sorted((*key[1:], count) for key, count in per_process.items()) == [
        ("first", "ok", launched),
        *[("second", "ok", 3)] * 200,
    ]


def test_a_child_can_load_a_library_though_a_stack_was_being_read_at_the_fork(work):
    work.record(LIFECYCLE, "fork_and_load", 300, STACKS / "libstep.so", env=fake())
    assert work.info()["complete"]


def test_terminated_worker_leaves_the_parents_log_intact(work, driver):
    assert unchanged_output(work, LIFECYCLE, "terminated_worker", env=driver) == "worker's signal: 15\n"
    assert len(work.logs()) == 1
    assert counts(work, "launched", driver.timed, "complete") == (10, 10, driver.has_clock)


def test_exec_starts_another_log(work, driver):
    work.record(LIFECYCLE, "exec", LAUNCH, "plain", 7, env=driver)
    assert sorted(work.info(log)[driver.timed] for log in work.logs()) == [5, 7]
    assert work.info()["complete"] == driver.has_clock


def test_log_is_closed_on_exec(work, driver):
    listing = work.record(LIFECYCLE, "exec", "/bin/ls", "-l", "/proc/self/fd/", env=driver).stdout
    assert "pipe:" in listing
    assert ".clprof" not in listing
