"""A program's own profiler, the guest, beside clprof."""

import pytest
from cuda_scenarios import (
    CUPTI,
    GUEST,
    GUEST_OF_NEWER,
    GUEST_WITH_DLOPEN,
    NO_CUPTI,
    SCRIPT,
    WITH_CUPTI,
    needs_cuda,
    play,
)
from harness import SHIM
from outputs import complaints, counts, shown, tally
from scenarios import unchanged_output

pytestmark = needs_cuda

LINKED = f"load {GUEST}"
OPENED = f"load {GUEST_WITH_DLOPEN}; guest open {CUPTI[13]}"
each_guest = pytest.mark.parametrize("guest", [LINKED, OPENED], ids=["linked", "dlopen"])
NEWER = {"CLPROF_CUPTI": CUPTI[13.5]}
each_newer_guest = pytest.mark.parametrize(
    "guest",
    [f"load {GUEST_OF_NEWER}", f"load {GUEST_WITH_DLOPEN}; guest open {CUPTI[13.5]}"],
    ids=["linked", "dlopen"],
)
# The sleep lets clprof's own flushes pass, which must not hand the guest a buffer that is not full.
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


@each_newer_guest
@pytest.mark.parametrize("is_first", [False, True], ids=["later", "first"])
def test_a_guest_with_per_subscriber_calls_shares(work, guest, is_first):
    subscribe = [guest, "guest subscribe_v2", "guest watch_launches 1"]
    start = [*subscribe, "init"] if is_first else ["init", *subscribe]
    steps = [PERIOD, "guest show_callbacks", "guest unsubscribe", "launch 7", "sync"]
    result = play(work, *start, *steps, env=NEWER)
    assert result.stdout.startswith("subscribe: 0\n") and complaints(result) == []
    (period,) = periods(result.stdout)
    assert_saw_its_period(period)
    assert period["exits"] == "100"
    assert kernels(work) == {("watched", "50000"): 100, ("tick", "1000"): 7}
    assert work.info()["complete"]


@each_newer_guest
def test_a_guests_questions_get_the_answers_that_it_would_get_alone(work, guest):
    subscribers, own_layouts = "guest ask 12", "guest ask 11"
    steps = ["init", "launch 3", guest, subscribers, "guest subscribe_v2", subscribers, own_layouts]
    output = unchanged_output(work, SCRIPT, *steps, "launch 4", "sync", env=NEWER)
    assert output == "answer: 2\nsubscribe: 0\nanswer: 1\nanswer: 0\n"
    assert counts(work, "complete", "timed") == (True, 7)


@each_guest
def test_a_guest_hears_of_a_fatal_error_and_can_start_again(work, guest):
    steps = ["init", "launch 7", "sync", guest, "guest subscribe", "guest watch_errors", "fail_fatally"]
    result = play(work, *steps, "guest subscribe", PERIOD)
    assert result.stdout.startswith("subscribe: 0\nerror: 8\nsubscribe: 0\n")
    assert_saw_its_period(*periods(result.stdout))
    assert kernels(work) == {("tick", "1000"): 7} and not work.info()["complete"]


def test_a_guest_cannot_turn_off_the_notice_of_a_fatal_error(work):
    steps = ["init", LINKED, "guest subscribe", "guest watch_errors", "guest watch_nothing", "fail_fatally"]
    result = play(work, *steps)
    assert result.stdout == "subscribe: 0\n" and "fatal error" in result.stderr


@each_newer_guest
def test_clprof_gives_way_completely_to_what_cannot_be_shared(work, guest):
    steps = ["init", "launch 7", "sync", guest, "guest subscribe_v2", "guest watch_launches 1"]
    steps += ["guest ask_for_own_layouts", PERIOD, "guest show_callbacks", "guest unsubscribe"]
    result = play(work, *steps, env=NEWER)
    (period,) = periods(result.stdout)
    assert_saw_its_period(period)
    assert (period["own layouts"], period["exits"]) == ("1", "100")
    (warning,) = complaints(result)
    assert "cannot be shared" in warning
    assert kernels(work) == {("tick", "1000"): 7} and not work.info()["complete"]


def test_a_guest_may_run_kernels_one_by_one_to_sample_them(work):
    period = PERIOD.replace("guest start", "guest start; guest try_sampling")
    result = play(work, "init", "launch 7", LINKED, "guest serialize", period, "launch 7", "sync")
    assert result.stdout.startswith("sampling: 0\n") and complaints(result) == []
    assert_saw_its_period(*periods(result.stdout))
    assert kernels(work) == {("tick", "1000"): 14, ("watched", "50000"): 100}


def test_a_guest_does_not_change_how_buffers_are_kept_during_recording(work):
    """The stand-in would end the program, since CUPTI's header calls the result undefined."""
    steps = ["guest buffers_per_thread 1", "launch 3", "guest buffers_per_thread 0", "launch 3", "sync"]
    result = play(work, "init", "launch 3", LINKED, *steps)
    assert result.stdout == "per thread: 1\nper thread: 0\n"
    assert kernels(work) == {("tick", "1000"): 9}


def test_a_guest_that_never_flushes_gets_its_full_buffers(work):
    """It would never end if they were held."""
    steps = ["guest start", "launch 3000", "sync", "guest await 2000", "guest stop"]
    period = shown(play(work, "init", LINKED, *steps).stdout)
    assert (period["kernels"], period["buffers out"]) == ("3000", "0")


def test_nvtx_is_ours_again_when_a_guest_that_took_it_has_gone(work):
    """Proton unsets the variable when it stops."""
    steps = ["guest subscribe", "guest unset NVTX_INJECTION64_PATH", "guest unsubscribe"]
    output = play(work, "init", LINKED, *steps, "guest show NVTX_INJECTION64_PATH").stdout
    assert output == f"subscribe: 0\n{SHIM}\n"
