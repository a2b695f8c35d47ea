"""`compare`, on the scripted driver, whose durations are known. Its rates are in tests/bench."""

import html
import json
import os
import shlex
import signal
import subprocess

import pytest
from harness import TIMEOUT, TOOL
from scenarios import LAUNCH, fake, wait_until


def command(nanoseconds, tag="x"):
    launch = shlex.quote(str(LAUNCH))
    return f"echo {tag} >> order; echo chatter; FAKE_CL_LONGER_BY_NS={nanoseconds} {launch} plain 20"


def test_it_takes_turns_after_a_warm_up_and_keeps_the_logs(work):
    commands = command(100_000, "old"), command(120_000, "new")
    found = work.json(
        "compare", *commands, "--runs", 30, "--logs", "kept", "--fail-over", 5, env=fake(), status=1
    )
    order = (work.folder / "order").read_text().split()
    assert len(order) == 62
    assert {tuple(order[at : at + 2]) for at in range(0, 62, 2)} == {("old", "new"), ("new", "old")}
    assert [len(work.files(f"kept/{each}")) for each in ("old", "new", "warm-up")] == [30, 30, 2]

    whole = found["whole"]
    assert (whole["name"], whole["old_calls"], whole["verdict"]) == ("all device time", 20, "slower")
    assert whole["low_percent"] <= whole["change_percent"] == pytest.approx(20, abs=0.2)
    assert found["step"]["old_calls"] == 20 and found["wall"]["old_total_ns"] == found["old_wall_ns"]
    assert "kernel" in {row["name"] for row in found["causes"]}
    assert work.json("diff", "kept/old", "kept/new", "--fail-over", 5, status=1) == found


def test_wall_time_is_that_of_the_whole_command(work):
    commands = command(1000), f"sleep 0.3; {command(1000)}; sleep 0.2"
    found = work.json("compare", *commands, "--runs", 2, "--logs", "kept", env=fake())
    causes = {row["name"]: row["new_total_ns"] for row in found["causes"]}
    assert found["new_wall_ns"] > causes["unrecorded"] >= 500_000_000
    assert sum(causes.values()) == pytest.approx(found["new_wall_ns"], abs=len(causes))

    # A span is a part of the logs, and logs from elsewhere have no such time to set beside it.
    recorded = found["new_wall_ns"] - causes["unrecorded"]
    (work.folder / "moved").mkdir()
    for log in (work.folder / "kept/old").iterdir():
        os.link(log, work.folder / "moved" / log.name)
    for arguments in (["kept/old", "kept/new", "--until", "1000s"], ["moved", "kept/new"]):
        assert work.json("diff", *arguments)["new_wall_ns"] == pytest.approx(recorded, abs=2)


def interrupted(work, in_run, number, *flags):
    """The run with this number does a part of its work, and then hangs until the signal comes."""
    launch = shlex.quote(str(LAUNCH))
    hang = f"{launch} plain 3; touch hanging; sleep 600"
    line = f"echo >> count; if [ $(wc -l < count) = {in_run} ]; then {hang}; fi; {launch} plain 20"
    with subprocess.Popen(
        [TOOL, "compare", line, line, "--runs", "50", "--logs", "kept", *flags],
        cwd=work.folder,
        env=work.environment(False, fake()),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as tool:
        try:
            wait_until((work.folder / "hanging").exists)
            (os.killpg if number == signal.SIGINT else os.kill)(tool.pid, number)
            output, errors = tool.communicate(timeout=TIMEOUT)
        finally:
            tool.kill()
    assert tool.returncode == -number
    return output, errors


@pytest.mark.parametrize(
    ("in_run", "number", "pairs", "set_aside"),
    [(9, signal.SIGINT, 3, 1), (10, signal.SIGTERM, 3, 2), (5, signal.SIGHUP, 1, 1)],
)
def test_interrupted_it_reports_the_whole_pairs(work, in_run, number, pairs, set_aside):
    output, _ = interrupted(work, in_run, number, "-o", "change.json")
    assert output.startswith(f"Interrupted after {pairs} run") and "all device time" in output
    reported = json.loads((work.folder / "change.json").read_text())
    assert reported["interrupted"]
    for found in (reported, work.json("diff", "kept/old", "kept/new")):
        assert (found["old_runs"], found["new_runs"], found["flaw"]) == (pairs, pairs, None)
        assert (found["whole"]["old_calls"], found["whole"]["new_calls"]) == (20, 20)
    assert len(list(work.folder.glob("kept/interrupted/*/*.clprof"))) == set_aside


def test_interrupted_too_early_it_says_so(work):
    output, errors = interrupted(work, 4, signal.SIGINT)
    assert output == "" and "interrupted before each command had a run" in errors


def test_it_stops_when_the_answer_is_clear(work):
    found = work.json("compare", command(10**8), command(2 * 10**8), "--fail-over", 5, env=fake(), status=1)
    assert found["new_runs"] == 6
    (folder,) = work.folder.glob("clprof-compare-*")
    assert len(list((folder / "old").iterdir())) == 6


def test_a_program_is_the_same_as_itself(work):
    result = work.clprof("compare", command(10**8), command(10**8), "--fail-over", 5, env=fake())
    assert "Device time is the same, within 5%." in result.stdout
    assert "chatter" not in result.stdout + result.stderr


def test_a_rise_in_noisy_runs_fails_and_says_that_it_could_not_tell(work):
    noisy = (
        f"echo >> count; FAKE_CL_LONGER_BY_NS=$((100000 + $(wc -l < count) % 2 * 200000)) {LAUNCH} plain 20"
    )
    result = work.clprof(
        "compare", command(100_000), noisy, "--runs", 2, "--fail-over", 5, env=fake(), status=1
    )
    assert "could not tell whether it is slower by more than 5%: all device time" in result.stderr
    assert "inconclusive" in result.stdout and "To settle all device time" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["true"], 2, "two commands"),
        (["true", "true", "--runs", "1"], 2, "--runs"),
        (["true", "true", "--max-time", "soon"], 2, "--max-time"),
        (["true", "true", "-o", "change.pdf"], 2, ".html"),
        (["true", "true", "-o", "absent/change.html"], 1, "absent/change.html"),
        (["true", "true", "--logs", "."], 1, "is not empty"),
        (["true", "true"], 1, "'true': there is no log"),
        (["echo why >&2; exit 3"] * 2, 1, "failed with status 3: why"),
    ],
)
def test_what_cannot_be_compared_is_named(work, arguments, status, words):
    work.save("something", "")
    assert words in work.clprof("compare", *arguments, status=status).stderr


def test_names_stay_text_on_the_page_and_in_markdown(work):
    name = "<img src=x onerror=alert(1)>|`@all"
    header = "# CUDA_PROFILE_LOG_VERSION 2.0\n# CUDA_DEVICE 0 Card\nmethod,gputime,cputime\n"
    for log, microseconds in [("old", 100), ("new", 200)]:
        work.save(log, header + f"method=[ {name} ] gputime=[ {microseconds} ] cputime=[ 5 ]\n" * 50)
    for output in ("change.html", "change.md", "change.json"):
        assert "slower" in work.clprof("diff", "old", "new", "--fail-over", 5, "-o", output, status=1).stdout

    page = (work.folder / "change.html").read_text()
    assert "<img" not in page and name in html.unescape(page) and "Device time rose by 100.0%." in page
    markdown = (work.folder / "change.md").read_text()
    assert (
        markdown
        == work.clprof("diff", "old", "new", "--fail-over", 5, "--format", "markdown", status=1).stdout
    )
    assert "| `` <img src=x onerror=alert(1)>\\|`@all `` | 50 | 5.00 ms | 10.0 ms | +100.0% |" in markdown
    assert json.loads((work.folder / "change.json").read_text())["regressions"] == [name, "all device time"]
