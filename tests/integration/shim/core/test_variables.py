"""The shim obeys the CLPROF_ variables."""

import re
import socket

import pytest
from outputs import counts
from scenarios import LAUNCH, fake

HOST = re.escape(socket.gethostname())
DEFAULT_NAME = rf"clprof-{HOST}-\d+\.clprof"


def record(work, commands=3, **variables):
    return work.record(LAUNCH, "plain", commands, env=fake() | variables).stderr


def files(work):
    return sorted(str(path.relative_to(work.folder)) for path in work.folder.rglob("*") if path.is_file())


def test_default_name_is_announced(work):
    messages = record(work)
    (name,) = files(work)
    assert name == f"clprof-{socket.gethostname()}-{work.rows()[0]['pid']}.clprof"
    assert messages == f"clprof: recording to {name}\n"


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("existing", f"existing/{DEFAULT_NAME}"),
        ("new/deeper/", f"new/deeper/{DEFAULT_NAME}"),
        ("%h-%p.log", rf"{HOST}-\d+\.log"),
        ("%q{JOB}/rank%r-100%%%q{UNSET}", "night/rank12-100%"),
    ],
)
def test_output_pattern(work, output, expected):
    (work.folder / "existing").mkdir()
    record(work, CLPROF_OUTPUT=output, JOB="night", RANK=12)
    (name,) = files(work)
    assert re.fullmatch(expected, name)
    assert work.info(name)["timed"] == 3


def test_a_variable_may_hold_an_absolute_folder(work):
    record(work, CLPROF_OUTPUT="%q{SCRATCH}/run.clprof", SCRATCH=work.folder / "scratch")
    assert files(work) == ["scratch/run.clprof"]


def test_nothing_is_overwritten(work):
    (work.folder / "run.clprof").write_text("precious")
    (work.folder / "run.1.clprof").symlink_to("elsewhere")
    record(work, 4, CLPROF_OUTPUT="run.clprof")
    assert record(work, 5, CLPROF_OUTPUT="run.clprof") == "clprof: recording to run.3.clprof\n"
    assert files(work) == ["run.2.clprof", "run.3.clprof", "run.clprof"]
    assert (work.folder / "run.clprof").read_text() == "precious"
    assert [work.info(name)["timed"] for name in ("run.2.clprof", "run.3.clprof")] == [4, 5]


@pytest.mark.parametrize(
    ("level", "expected"),
    [
        ("off", []),
        ("error", []),
        ("warn", ["warning"]),
        ("info", ["warning", "recording"]),
        ("debug", ["warning", "recording", "debug"]),
    ],
)
def test_log_level(work, level, expected):
    messages = record(work, CLPROF_LOG_LEVEL=level, CLPROF_MAX_SIZE="plenty")
    assert re.findall(r"^clprof: (\w+)", messages, re.MULTILINE) == expected


@pytest.mark.parametrize(("level", "lines"), [("off", 0), ("error", 1)])
def test_only_off_hides_an_error(work, level, lines):
    assert len(record(work, CLPROF_LOG_LEVEL=level, CLPROF_OUTPUT="/dev/null/logs/").splitlines()) == lines


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("CLPROF_OUTPUT", "run-%z"),
        ("CLPROF_OUTPUT", "%q{OPEN"),
        ("CLPROF_LOG_LEVEL", "loud"),
        ("CLPROF_MAX_SIZE", "-5M"),
        ("CLPROF_MAX_SIZE", "1"),
        ("CLPROF_MAX_SIZE", "9" * 30),
        ("CLPROF_IO", "pigeon"),
        ("CLPROF_SAMPLE", "0"),
        ("CLPROF_SAMPLE", "0.5"),
        ("CLPROF_SAMPLE", "-8"),
        ("CLPROF_SAMPLE", "4294967297"),
    ],
)
def test_bad_value_warns_once_and_the_default_applies(work, variable, value):
    warning, announcement = record(work, **{variable: value}).splitlines()
    assert warning.startswith(f"clprof: warning: {variable}={value} is ignored")
    assert re.fullmatch(f"clprof: recording to {DEFAULT_NAME}", announcement)
    assert counts(work, "timed", "complete") == (3, True)


@pytest.mark.parametrize("io", ["auto", "write"])
def test_either_way_of_writing_keeps_everything(work, io):
    record(work, 50_000, CLPROF_IO=io)
    assert counts(work, "launched", "timed", "complete") == (50_000, 50_000, True)
