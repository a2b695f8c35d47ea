"""Several files of other profilers' in one run: nothing is counted twice, or merged without a word."""

import gzip
import json

import pytest
from made_up_traces import MAIN, NSIGHT, training, write_database

EPOCH = 17 * 10**17


def trace(seconds=0, first_step=5, pid=MAIN, **about):
    """Four steps of 6.5 ms, with two kernels each."""
    made = training(baseTimeNanoseconds=EPOCH + seconds * 10**9, **about)
    for event in made.events:
        event["pid"] = pid if event["pid"] == MAIN else event["pid"]
        name, _, number = event["name"].partition("ProfilerStep#")
        if number:
            event["name"] = f"{name}ProfilerStep#{int(number) - 5 + first_step}"
    return made


COPIES = {
    "as it is": str,
    "gzipped": lambda text: gzip.compress(text.encode()),
    "in another order": lambda text: json.dumps(
        json.loads(text) | {"traceEvents": json.loads(text)["traceEvents"][::-1]}
    ),
    "cut short": lambda text: text[: len(text) // 2],
}


@pytest.mark.parametrize("copy", COPIES)
@pytest.mark.parametrize("name", ["a.json", "z.json"])
def test_a_copy_of_a_trace_is_skipped(work, copy, name):
    expected = work.rows(work.save("m.json", trace().text()))
    work.save(name, COPIES[copy](trace().text()))
    assert work.rows(".") == expected and work.info(".")["complete"]
    assert work.clprof("summary", ".").stderr.count("skipped, as this log was given already") == 1


def test_a_copy_of_a_database_is_skipped(work):
    for name in "ab":
        write_database(work.folder / name, NSIGHT)
    assert work.rows(".") == work.rows("a")


def test_a_command_that_one_file_repeats_is_counted_once(work):
    twice = trace()
    twice.events *= 2
    found = work.info(work.save("a.json", twice.text()))
    assert found["launched"] == 8 and found["problems"] == [
        "a.json: it repeats 8 commands; each is counted once"
    ]


def test_one_file_that_joins_two_processes_with_one_pid_is_incomplete(work):
    joined = trace()
    joined.events += [event | {"ts": event["ts"] + 100} for event in joined.events]
    assert "several processes are joined" in " ".join(
        work.info(work.save("a.json", joined.text()))["problems"]
    )


def test_the_files_of_one_process_keep_all_their_steps(work):
    for name, window in zip("cab", range(3), strict=True):
        work.save(f"{name}.json", trace(5 * window, 100 * window).text())
    found = work.json("explain", ".")
    assert (found["steps"]["count"], found["steps"]["median_ns"]) == (12, 6_500_000) and found["complete"]
    assert [device["wall_ns"] for device in found["devices"]] == [3 * 26_000_000]
    assert {int(row["wall_ns"]) for row in work.csv("summary", ".", "--by", "step")} == {6_500_000}
    assert [(row["name"], row["total_ns"]) for row in work.json("summary", ".", "--host")["rows"]] == [
        (row["name"], 3 * row["total_ns"]) for row in work.json("summary", "a.json", "--host")["rows"]
    ]
    rows = work.rows(".")
    assert [(row["name"], row["source"], row["operator"]) for row in rows] == 3 * [
        (row["name"], row["source"], row["operator"]) for row in work.rows("a.json")
    ]
    assert int(rows[8]["call_start_ns"]) - int(rows[0]["call_start_ns"]) == 5 * 10**9
    assert "c.json: its process goes on in 2 later files" in work.clprof("summary", ".").stderr


def test_a_gap_in_a_later_file_of_a_process_names_that_file(work):
    work.save("a.json", trace().text())
    work.save("b.json", trace(5, 100).text()[:-1000])
    assert work.info(".")["problems"] == ["a.json: continued in b.json: it is cut short"]


@pytest.mark.parametrize(
    "later", [{"pid": MAIN + 5, "first_step": 100}, {}], ids=["pid", "steps begin again"]
)
def test_processes_that_ran_in_turn_get_a_notice(work, later):
    work.save("a.json", trace().text())
    work.save("b.json", trace(5, **later).text())
    assert len(work.info(".")["logs"]) == 2
    assert "a.json and b.json are of processes that ran one after" in work.clprof("summary", ".").stderr


def test_ranks_with_one_pid_stay_apart(work):
    for rank in (0, 1):
        work.save(f"{rank}.json", trace(distributedInfo={"rank": rank}).text())
    rows = work.csv("summary", ".", "--by", "rank")
    assert [(row["name"], row["calls"]) for row in rows] == [("rank 0", "8"), ("rank 1", "8")]
    assert work.clprof("summary", ".").stderr == ""


def test_processes_with_one_pid_and_no_rank_are_known_by_their_files(work):
    work.save("a.json", trace().text())
    work.save("b.json", trace(loading=4000).text())
    assert [row["name"] for row in work.csv("summary", ".", "--by", "rank")] == [
        "pid 10 on a.json",
        "pid 10 on b.json",
    ]
    assert len(work.json("summary", ".")["devices"]) == 2
    assert "each have a process 10 at the same time" in work.clprof("summary", ".").stderr


def test_a_file_with_no_wall_clock_says_where_it_is_placed(work):
    work.save("a.json", trace(pid=MAIN + 5).text())
    work.save("b.json", training().text())
    assert "b.json: does not say when it began" in work.clprof("summary", ".").stderr
