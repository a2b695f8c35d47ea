"""What `clprof.load` gives is what the tool gives."""

import json
import pickle
import sys
from collections import Counter

import pandas as pd
import pyarrow.parquet as pq
import pytest
from harness import DATA, SCRIPTS, SYSTEM_PYTHON, WITH_PACKAGE, Workspace, table
from pytorch_scenarios import RELEASES, pytorch

TABLES = ["commands", "calls", "ranges", "allocations"]


def evaluated(work, expression, python=sys.executable, **options):
    script = f"import clprof, pickle; pickle.dump({expression}, open('result.pickle', 'wb'))"
    result = work.run(python, "-c", script, env=WITH_PACKAGE, **options)
    return result.stderr if result.returncode else pickle.loads((work.folder / "result.pickle").read_bytes())


@pytest.fixture(scope="module", params=["OpenCL", "Torch"])
def log(request, tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("blocks"))
    python = sys.executable if request.param == "OpenCL" else pytorch(RELEASES[0])
    work.record(python, SCRIPTS / "package_scenarios.py", "blocks", request.param, env=WITH_PACKAGE)
    return str(*work.logs())


def as_text(rows):
    return [{name: "" if pd.isna(value) else str(value) for name, value in row.items()} for row in rows]


def csv_of(work, log, name, *flags):
    return table(work.clprof("convert", log, "--table", name, "-o", "-", *flags).stdout)


def test_each_table_is_the_same_in_pandas_csv_and_parquet(work, log):
    frames = evaluated(work, f"[getattr(clprof.load({log!r}), name)() for name in {TABLES}]")
    for name, frame in zip(TABLES, frames, strict=True):
        assert len(frame) > 0 and {str(kind) for kind in frame.dtypes} == {"Int64", "string"}
        assert as_text(frame.to_dict("records")) == csv_of(work, log, name)
        work.clprof("convert", log, "--table", name, "-o", "table.parquet")
        stored = pq.read_table(work.folder / "table.parquet").to_pandas(types_mapper=pd.ArrowDtype)
        instants = [each for each in frame if each.endswith("_ns") and each != "duration_ns"]
        stored[instants] -= stored[instants[0]][0] - frame[instants[0]][0]
        assert as_text(stored.to_dict("records")) == csv_of(work, log, name)


def test_the_tables_add_up_to_the_tools_totals(work, log):
    by_call = {row["name"]: row["calls"] for row in work.json("summary", log, "--by", "call")["rows"]}
    assert Counter(row["call"] for row in csv_of(work, log, "calls")).items() >= by_call.items()
    assert Counter(row["name"] for row in csv_of(work, log, "ranges")) == {"around": 1, "decorated": 1}
    rows = pd.DataFrame(csv_of(work, log, "allocations"))
    (device,) = work.json("memory", log)["devices"]
    assert rows[rows.level == device["level"]].bytes.astype(int).cumsum().max() == device["peak_bytes"]
    in_ns = csv_of(work, log, "calls")[0]["start_ns"]
    assert csv_of(work, log, "calls", "--time-unit", "us")[0]["start_us"] == f"{in_ns[:-3]}.{in_ns[-3:]}"


def test_the_answers_are_the_tools(work, log):
    script = "[run.summary(by='line', kind=['kernel']), dict(run.explain()), dict(run.memory()),"
    script += " str(run.explain())]"
    summary, explanation, memory, text = evaluated(work, f"(lambda run: {script})(clprof.load({log!r}))")
    expected = work.json("summary", log, "--by", "line", "--kind", "kernel")
    assert summary[["name", "calls", "total_ns"]].values.tolist() == [
        [row["name"], row["calls"], row["total_ns"]] for row in expected["rows"]
    ]
    assert summary.attrs["timed"] == expected["timed"] and summary.total_ns.dtype == "Int64"
    assert (explanation, memory) == (work.json("explain", log), work.json("memory", log))
    assert text == work.clprof("explain", log).stdout.rstrip()


def test_names_stay_text_and_large_times_stay_exact(work):
    names = ["NA", "1e5", "=1+1", "'=x", 'a,"b"\n', "007"]
    events = [
        {
            "ph": "X",
            "cat": "kernel",
            "name": name,
            "pid": 0,
            "tid": 7,
            "ts": 2 * 10**13 * index + index + 1,
            "dur": 1,
        }
        | {"args": {"device": 0, "stream": 7, "correlation": index + 1}}
        for index, name in enumerate(names)
    ]
    work.save("-trace.json", json.dumps({"schemaVersion": 1, "traceEvents": events}))
    frame = evaluated(work, "clprof.load('-trace.json').commands()")
    assert frame.name.tolist() == names
    assert frame.start_ns.tolist() == [(2 * 10**16 + 1000) * index for index in range(len(names))]


def test_with_no_input_it_is_the_newest_run(work):
    work.record(sys.executable, SCRIPTS / "launch.py", 3)
    assert evaluated(work, "len(clprof.load().commands())") == 3


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("clprof.load('none.clprof')", "none.clprof: cannot open"),
        (f"clprof.load('{DATA}/v1.4-opencl.clprof').commands(kind='none')", "--kind: 'none' is not one of"),
        ("clprof.range(print)", "a range needs a name"),
    ],
)
def test_mistakes_raise_with_the_cause(work, expression, message):
    assert message in evaluated(work, expression, status=1).splitlines()[-1]


def test_it_needs_only_the_standard_library_until_a_table_is_wanted(work, sample):
    script = (
        f"import clprof; run = clprof.load('{sample.log}'); print(run.info()['launched']); run.commands()"
    )
    result = work.run(SYSTEM_PYTHON, "-S", "-c", script, env=WITH_PACKAGE, status=1)
    assert result.stdout == f"{len(sample.rows)}\n"
    assert result.stderr.endswith("pip install 'clprof[pandas]'\n")


def test_the_module_is_the_tool(work):
    work.run(
        sys.executable,
        "-m",
        "clprof",
        "run",
        "--",
        sys.executable,
        SCRIPTS / "launch.py",
        3,
        env=WITH_PACKAGE,
    )
    assert len(work.kernels()) == 3
    work.run(sys.executable, "-m", "clprof", "no-such-command", env=WITH_PACKAGE, status=2)
