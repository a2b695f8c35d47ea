"""A program's own profiler, the guest, beside clprof."""

import pytest
from cuda_scenarios import CUPTI, GUEST, GUEST_WITH_DLOPEN, NO_CUPTI, SCRIPT, WITH_CUPTI, needs_cuda, play
from outputs import complaints, counts, shown, tally
from scenarios import unchanged_output

pytestmark = needs_cuda

LINKED = f"load {GUEST}"
OPENED = f"load {GUEST_WITH_DLOPEN}; guest open {CUPTI[13]}"
each_guest = pytest.mark.parametrize("guest", [LINKED, OPENED], ids=["linked", "dlopen"])
# The sleep lets clprof's own flushes pass, which must not hand the guest its buffers.
PERIOD = "guest start; launch 100 watched 50000; transfer; sync; sleep 150; guest stop"


def periods(output):
    return [shown("kernels" + text) for text in ("\n" + output).split("\nkernels")[1:]]


def assert_saw_its_period(period, ticks_per_nanosecond=1):
    assert int(period.pop("kernel ticks")) == pytest.approx(100 * 50_000 * ticks_per_nanosecond, rel=0.01)
    faults = dict.fromkeys(["other records", "outside period", "early buffers", "buffers out"], "0")
    assert period.items() >= ({"kernels": "100", "calls": "100"} | faults).items(), period


def kernels(work):
    return {key[1:]: n for key, n in tally(work, "kind", "name", "duration_ns").items() if key[0] == "kernel"}


@each_guest
@pytest.mark.parametrize("rate", [0, 3], ids=["default_clock", "own_clock"])
def test_a_guest_that_comes_later_gets_each_of_its_periods(work, guest, rate):
    clock = [f"guest clock {rate}"] if rate else []
    periods_and_gaps = [PERIOD, "launch 7", PERIOD, "guest unsubscribe", "guest finalize", "launch 7"]
    result = play(work, "init", "launch 7", guest, "guest subscribe", *clock, *periods_and_gaps, "sync")
    assert result.stdout.startswith("subscribe: 0\n") and complaints(result) == []
    first, second = periods(result.stdout)
    assert_saw_its_period(first, rate or 1)
    assert_saw_its_period(second, rate or 1)
    assert kernels(work) == {("tick", "1000"): 21, ("watched", "50000"): 200}
    assert counts(work, "complete", "launched") == (True, 231)


@each_guest
def test_a_guest_that_comes_first(work, guest):
    before = [guest, "guest subscribe", "guest watch_launches 1", "guest clock 3", "guest start"]
    work_steps = ["init", "launch 100 watched 50000", "sync", "guest stop", "guest show_callbacks"]
    result = play(work, *before, *work_steps, "guest unsubscribe", "launch 7", "sync")
    assert result.stdout.startswith("subscribe: 0\n") and complaints(result) == []
    (period,) = periods(result.stdout)
    assert_saw_its_period(period, 3)
    assert (period["entries"], period["exits"], period["unwanted callbacks"]) == ("100", "100", "0")
    assert kernels(work) == {("watched", "50000"): 100, ("tick", "1000"): 7}
    assert tally(work, "call") == {"cuLaunchKernel": 107}


@each_guest
def test_a_guest_gets_the_callbacks_that_it_enables_and_cannot_disable_clprofs(work, guest):
    steps = ["launch 1", "guest watch_launches 1", "launch 20", "transfer", "guest watch_launches 0"]
    steps += ["launch 2", "guest watch_launches 1", "guest watch_nothing", "launch 3", "sync"]
    result = play(work, "init", guest, "guest subscribe", *steps, "guest show_callbacks")
    assert result.stdout == "subscribe: 0\nentries: 20\nexits: 20\nunwanted callbacks: 0\n"
    assert tally(work, "call", "status")["cuLaunchKernel", "ok"] == 26


@pytest.mark.parametrize("env", [WITH_CUPTI, NO_CUPTI], ids=["sharing", "forwarding"])
def test_a_guest_gets_cuptis_own_error_codes(work, env):
    steps = ["guest subscribe", "guest subscribe", "guest misbehave", "guest unsubscribe", "guest subscribe"]
    output = unchanged_output(work, SCRIPT, "init", LINKED, *steps, env=env)
    assert output.startswith("subscribe: 0\nsubscribe: 39\n") and output.endswith("subscribe: 0\n")


@each_guest
@pytest.mark.parametrize("env", [NO_CUPTI, {"CUDA_INJECTION64_PATH": "/another/tool.so"}], ids=str)
def test_the_exports_only_forward_when_cupti_is_not_in_use(work, guest, env):
    steps = [guest, "guest subscribe", "guest watch_launches 1", "guest clock 1", "guest start"]
    steps += ["launch 100 watched 50000", "sync", "guest stop", "guest show_callbacks", "guest finalize"]
    output = unchanged_output(work, SCRIPT, "init", *steps, env=env)
    assert (shown(output)["kernel ticks"], shown(output)["exits"]) == ("5000000", "100")


@each_guest
def test_clprof_gives_way_to_a_guest_on_another_copy_of_cupti(work, guest):
    steps = ["init", "launch 7", "sync", guest, "guest subscribe", PERIOD]
    result = play(work, *steps, env={"CLPROF_CUPTI": CUPTI[12]})
    assert result.stdout.startswith("subscribe: 0\n")
    assert_saw_its_period(*periods(result.stdout))
    (warning,) = complaints(result)
    assert "CUPTI" in warning.upper()
    assert kernels(work) == {("tick", "1000"): 7}
    info = work.info()
    assert not info["complete"] and info["problems"]
