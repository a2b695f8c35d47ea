"""The Perfetto and Chrome files, as Perfetto's own trace processor reads them."""

import json
from collections import Counter
from itertools import accumulate

import pytest
from harness import PROGRAMS, Workspace
from trace_processor import load, needs_trace_processor

MADE_UP = PROGRAMS / "made_up_timeline"
AWKWARD_NAMES = ["\"},{\\\n\t\x01'; --\\", "a\ufffd😀核", "=1+1", "x" * 65_536]
FIRST, TWIN = "rank 0: train on a", "rank 1: train on b (pid 7)"


@pytest.fixture(scope="module", params=["perfetto", "chrome"])
def made_up(request, tmp_path_factory):
    """The run of tests/programs/made_up_timeline.cpp."""
    work = Workspace(tmp_path_factory.mktemp("timeline"))
    notices = work.run(MADE_UP, request.param, "out").stdout
    timeline = load(work, "out")
    timeline.format, timeline.notices = request.param, notices
    timeline.named = {each.name: each for each in timeline.slices}
    return timeline


def queue_path(timeline, process, queue):
    if timeline.format == "chrome":
        return (f"card (0) for {process}", queue)
    return (process, "card (0)", queue)


def spans(timeline, name):
    return [(each.start, each.duration) for each in timeline.slices if each.name == name]


@needs_trace_processor
class TestMadeUpRun:
    def test_all_is_imported_or_counted_in_a_notice(self, made_up):
        assert made_up.problems == []
        host, device = 7 + 300 + 3, 5 + 4 + 2000 + 1 + 1024
        assert len(made_up.slices) == host + device
        assert made_up.notices == (
            "the timeline cannot show 3 commands: 1 beyond the last lane of their queue, 1 invalid, "
            "1 unfinished. The CSV has them all\n"
        )

    def test_overlapping_commands_get_lanes(self, made_up):
        for name, span, lane in [
            ("first", (190, 210), "compute"),
            ("second", (300, 200), "compute (lane 2)"),
            ("instant", (400, 0), "compute"),
            ("third", (400, 200), "compute"),
        ]:
            assert spans(made_up, name) == [span]
            assert made_up.named[name].path == queue_path(made_up, FIRST, lane)
            assert made_up.named[name].depth == 0

    def test_ranges_nest_where_they_can(self, made_up):
        for name, span, depth, lane in [
            ("outer", (0, 100), 0, "thread 7"),
            ("inner", (0, 50), 1, "thread 7"),
            ("astride", (60, 90), 0, "thread 7 (lane 2)"),
            ("next", (100, 20), 0, "thread 7"),
            ("here", (110, 0), 1, "thread 7"),
        ]:
            found = made_up.named[name]
            assert spans(made_up, name) == [span]
            assert (found.depth, found.path[0], found.path[-1]) == (depth, FIRST, lane)
        assert spans(made_up, "deep") == [(depth, 1000 - 2 * depth) for depth in range(300)]
        assert made_up.named["outer"].arguments == {"domain": "my domain"}

    def test_calls_that_failed_or_never_returned_say_so(self, made_up):
        assert made_up.named["refused"].arguments == {"error": -4}
        assert made_up.named["stuck"].arguments == {"status": "unfinished"}
        assert spans(made_up, "stuck") == [(900, 100)]

    def test_arrows_join_each_call_to_all_its_commands(self, made_up):
        assert sorted((tail.name, head.name) for tail, head in made_up.arrows) == [
            ("first", "launch graph"),
            ("launch", "described"),
            ("launch graph", "instant"),
            ("launch graph", "second"),
            ("launch graph", "third"),
            ("twin's call", "twin's copy"),
        ]

    def test_arguments(self, made_up):
        geometry = {"global": (100, 8, 1), "grid": (7, 1, 1), "block": (16, 8, 1)}
        assert made_up.named["described"].arguments == {
            f"{name}_{axis}": size
            for name, sizes in geometry.items()
            for axis, size in zip("xyz", sizes, strict=True)
        } | {
            "id": 5,
            "call": "launch",
            "operator": "aten::mm",
            "range": "step > forward",
            "source": "train.py:12",
        }
        assert made_up.named["twin's copy"].arguments["bytes"] == 5 << 30

    def test_names_stay_text(self, made_up):
        path = queue_path(made_up, FIRST, "queue 2")
        assert [each.name for each in made_up.slices if each.path == path] == AWKWARD_NAMES
        assert made_up.named["stuck"].path == (FIRST, 'loader "\ufffd')

    def test_every_nanosecond_is_kept(self, made_up):
        durations = range(1, 2001)
        starts = accumulate(durations[:-1], initial=86_400 * 10**9)
        assert spans(made_up, "fraction") == list(zip(starts, durations, strict=True))

    def test_processes_with_the_same_pid_or_none_stay_apart(self, made_up):
        assert (made_up.named["stuck"].pid, made_up.named["stuck"].tid) == (7, 8)
        assert made_up.named["twin's call"].path == (TWIN, "thread 7")
        assert made_up.named["twin's copy"].path == queue_path(made_up, TWIN, "queue 1")
        assert made_up.named["imported"].path == queue_path(made_up, "unknown", "queue 1 (lane 1024)")


@needs_trace_processor
@pytest.mark.parametrize("name", ["run.pftrace", "run.json"])
def test_a_recorded_run_agrees_with_its_csv(work, sample, name):
    assert work.clprof("convert", sample.log, "-o", name).stderr == ""
    timeline = load(work, name)
    assert timeline.problems == []
    assert sum("id" in each.arguments for each in timeline.slices) == len(sample.own["commands"])
    assert Counter(
        (call.name, call.tid, call.start, call.start + call.duration)
        + (command.name, command.category, command.path[-1], command.start, command.duration)
        for call, command in timeline.arrows
    ) == Counter(
        (row["call"], int(row["thread"]), int(row["call_start_ns"]), int(row["call_end_ns"]))
        + (row["name"], row["kind"], f"queue {row['queue']}", int(row["start_ns"]), int(row["duration_ns"]))
        for row in sample.rows
    )


def test_the_chrome_file_is_strict_json(work):
    work.run(MADE_UP, "chrome", "out")
    events = json.loads((work.folder / "out").read_text(encoding="utf-8"))["traceEvents"]
    assert {event["name"] for event in events} >= set(AWKWARD_NAMES)


def test_a_filter_leaves_no_half_arrows(work, sample):
    last = sample.rows[-1]
    after_its_call = f"{int(last['call_start_ns']) + 1}ns"
    text = work.clprof("convert", sample.log, "--from", after_its_call, "--to", "chrome", "-o", "-").stdout
    events = json.loads(text)["traceEvents"]
    assert last["name"] in {event["name"] for event in events}
    assert [event for event in events if event["ph"] in "sf"] == []
