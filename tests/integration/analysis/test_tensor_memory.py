"""The memory of the real PyTorch's tensors, against its own figures."""

import signal

import pytest
from harness import SCRIPTS
from outputs import shown
from pytorch_scenarios import each_pytorch, pytorch
from stack_scenarios import place

SCRIPT = SCRIPTS / "pytorch_memory.py"
GIB = 1 << 30


def figures(result):
    assert "clprof: warning" not in result.stderr
    return {name: int(value) for name, value in shown(result.stdout).items()}


def record(work, release, scenario, **options):
    return figures(work.record(pytorch(release), SCRIPT, scenario, **options))


def line(comment):
    return place(SCRIPT, f"# {comment}")


def peaks(found):
    (device,) = found["devices"]
    return device["peak_bytes"], device["reserved_bytes"]


def bytes_of(found):
    return {row["name"]: row["bytes"] for row in found["rows"]}


def growth(work):
    return [each for each in work.json("explain")["advice"] if each["rule"] == "memory_growth"]


@each_pytorch
def test_the_peaks_are_pytorchs_own(work, release):
    own = record(work, release, "steady")
    found = work.json("memory")
    assert peaks(found) == (own["allocated"], own["reserved"])
    assert sum(bytes_of(found).values()) == own["allocated"]
    assert bytes_of(found)[line("batch")] == 2048 * 256 * 4
    assert bytes_of(work.json("memory", "--by", "module"))["1"] >= 2048 * 1024 * 4
    assert any("aten::addmm" in name for name in bytes_of(work.json("memory", "--by", "operator")))
    assert peaks(work.json("memory", "--driver")) == (own["reserved"], None)
    assert growth(work) == []


@each_pytorch
@pytest.mark.parametrize(
    "env",
    [{}, {"CLPROF_KEEP": "1M", "CLPROF_HOST_RATE": 0, "TEST_LATER_TENSORS": 150_000}],
    ids=["whole", "overwritten"],
)
def test_the_peak_has_what_was_reserved_for_its_last_tensor(work, release, env):
    own = record(work, release, "grows", env=env)
    (device,) = work.json("memory")["devices"]
    assert (device["held_bytes"], device["held_reserved_bytes"]) == (own["allocated"], own["reserved"])
    assert ("kept only as totals" in work.clprof("info").stdout) == bool(env)


@each_pytorch
def test_kept_losses_are_blamed_on_their_line(work, release):
    record(work, release, "keeps_losses")
    assert [(each["source"], each["bytes_per_step"]) for each in growth(work)] == [(line("loss"), 512)]


@each_pytorch
def test_running_out_is_explained_after_a_kill(work, release):
    own = record(work, release, "runs_out", status=-signal.SIGKILL)
    found = work.json("memory")
    failure = found["failure"]
    assert (failure["source"], failure["bytes"], failure["count"]) == (line("last straw"), 7 * GIB, 1)
    assert list(bytes_of(found).items())[:2] == [(line("hoard"), 60 * GIB), (line("last straw"), 14 * GIB)]
    assert found["devices"][0]["held_bytes"] == own["now"]


@each_pytorch
def test_a_refusal_that_the_allocator_gets_over_is_no_failure(work, release):
    own = record(work, release, "recovers")
    found = work.json("memory")
    assert found["failure"] is None and peaks(found) == (own["allocated"], own["reserved"])


@each_pytorch
def test_tensors_from_outside_the_recording_count(work, release):
    own = record(work, release, "windows", env={"CLPROF_START": "api"})
    found = work.json("memory")
    assert peaks(found) == (own["allocated"], own["reserved"])
    assert bytes_of(found)["(allocated while not recording)"] > 2048 * 256 * 4


@each_pytorch
def test_a_trace_of_torch_profiler_has_the_same_peak(work, release):
    own = figures(work.run(pytorch(release), SCRIPT, "traced", "trace.json"))
    found = work.json("memory", "trace.json")
    assert peaks(found) == (own["allocated"], own["reserved"])
    assert bytes_of(work.json("memory", "--by", "module", "trace.json"))["ReLU_0"] >= 2048 * 1024 * 4
