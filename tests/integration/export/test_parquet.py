"""Parquet, read back by Arrow, DuckDB and Dask."""

import os
import shutil
import sys
import time
from types import SimpleNamespace

import duckdb
import pyarrow.parquet as pq
import pytest
from harness import BUILD, ROOT, SCRIPTS, TOOL, Workspace, limit_file_size, table
from scenarios import LAUNCH, POCL, fake

PARQUET_TOOL = BUILD / "src" / "python" / "clprof-parquet"
needs_writer = pytest.mark.skipif(not PARQUET_TOOL.exists(), reason="built with -Dparquet=disabled")

TIMES = {"start_ns", "end_ns", "call_start_ns", "call_end_ns", "queued_ns", "submit_ns"}
TEXTS = {"kind", "name", "status", "api", "device", "host", "call", "operator", "range", "source"}
TEXTS |= {"source_memory", "target_memory", "shapes", "module", "library_source"}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Three ranks that ran one after another, and the wall-clock span of each. Only to be read."""
    work, spans = Workspace(tmp_path_factory.mktemp("job")), []
    for rank in range(3):
        env = POCL | {"RANK": rank, "WORLD_SIZE": 3, "CLPROF_OUTPUT": "rank%r.clprof"}
        before = time.time_ns()
        work.record(LAUNCH, "plain", 10 + rank, env=env)
        spans.append(range(before, time.time_ns()))
    return SimpleNamespace(folder=work.folder, logs=work.logs(), spans=spans)


def rows_of(path):
    return pq.read_table(path).to_pylist()


def assert_same_as_csv(rows, csv_rows):
    origin = rows[0]["start_ns"] - int(csv_rows[0]["start_ns"])

    def typed(name, text):
        if text == "":
            return None
        return text if name in TEXTS else int(text) + (origin if name in TIMES else 0)

    assert rows == [{name: typed(name, text) for name, text in row.items()} for row in csv_rows]


def test_a_missing_tool_is_named_with_the_mend(work, sample):
    (work.folder / "bin").mkdir()
    alone = shutil.copy(TOOL, work.folder / "bin")
    result = work.run(alone, "convert", sample.log, "-o", "run.parquet", status=1)
    assert "bin/clprof-parquet: not found" in result.stderr and "-Dparquet" in result.stderr
    assert work.files() == ["bin"]


@needs_writer
def test_it_has_the_columns_and_values_of_the_csv(work, sample):
    assert work.clprof("convert", sample.log, "-o", "run.parquet").stderr == ""
    schema = pq.read_schema(work.folder / "run.parquet")
    assert [(field.name, str(field.type)) for field in schema] == [
        (name, "string" if name in TEXTS else "int64") for name in sample.rows[0]
    ]
    assert_same_as_csv(rows_of(work.folder / "run.parquet"), sample.rows)


@needs_writer
def test_filters_apply(work, sample):
    filters = ["--kind", "kernel", "--kind", "copy", "--from", sample.rows[2]["start_ns"] + "ns"]
    work.clprof("convert", sample.log, *filters, "-o", "run.parquet")
    expected = work.rows(sample.log, *filters)
    assert 0 < len(expected) < len(sample.rows)
    assert_same_as_csv(rows_of(work.folder / "run.parquet"), expected)


@needs_writer
def test_text_has_no_formula_guard(work):
    script = (SCRIPTS / "launch.py").read_text()
    work.record(sys.executable, "-c", f"exec(compile({script!r}, '=1+é', 'exec'))", 1)
    work.clprof("convert", "-o", "run.parquet")
    ((in_csv,), (row,)) = work.rows(), rows_of(work.folder / "run.parquet")
    assert row["source"].startswith("=1+é:")
    assert in_csv["source"] == "'" + row["source"]


@needs_writer
def test_files_converted_apart_share_the_wall_clock(work, job):
    work.clprof("convert", job.folder, "--to", "parquet", "-o", "together/")
    work.clprof("convert", job.folder, "-o", "merged.parquet")
    assert work.files("together") == ["rank0.parquet", "rank1.parquet", "rank2.parquet"]
    all_rows = []
    for rank, log in enumerate(job.logs):
        assert work.clprof("convert", log, "--to", "parquet", "-o", "apart/").stderr == ""
        rows = rows_of(work.folder / "apart" / f"rank{rank}.parquet")
        assert [row["rank"] for row in rows] == [rank] * (10 + rank)
        assert all(row["start_ns"] in job.spans[rank] for row in rows)
        assert rows == rows_of(work.folder / "together" / f"rank{rank}.parquet")
        all_rows += rows
    assert rows_of(work.folder / "merged.parquet") == all_rows


@needs_writer
def test_a_rank_filter_picks_files_and_no_match_leaves_an_empty_table(work, job):
    result = work.clprof("convert", job.folder, "--rank", 1, "--name", "none", "--to", "parquet", "-o", ".")
    assert "no command matches" in result.stderr
    assert work.files() == ["rank1.parquet"]
    assert pq.read_table(work.folder / "rank1.parquet").shape == (0, len(work.rows(job.folder)[0]))


@needs_writer
def test_the_newest_run_is_checked_for_missing_ranks(work, job):
    shutil.copy(job.logs[0], work.folder)
    assert "no readable log for ranks 1-2" in work.clprof("convert", "-o", "run.parquet").stderr


@needs_writer
def test_logs_of_one_name_are_refused_before_any_is_written(work, job):
    shutil.copy(job.logs[1], work.folder / "rank0.clprof")
    result = work.clprof("convert", job.logs[0], "rank0.clprof", "--to", "parquet", "-o", "out/", status=1)
    assert "would both become out/rank0.parquet" in result.stderr
    assert work.files() == ["rank0.clprof"]


@needs_writer
def test_a_write_that_fails_leaves_the_old_file(work, long_sample):
    (work.folder / "run.parquet").write_text("old")
    result = work.clprof(
        "convert", long_sample.log, "-o", "run.parquet", status=1, preexec_fn=limit_file_size(20_000)
    )
    assert result.stderr.startswith("clprof: run.parquet: cannot write")
    assert work.files() == ["run.parquet"]
    assert (work.folder / "run.parquet").read_text() == "old"


@needs_writer
def test_a_long_run_is_written_in_row_groups(work):
    work.record(LAUNCH, "plain", 150_000, env=fake())
    with open(work.folder / "run.parquet", "wb") as out:
        work.clprof("convert", ".", "--to", "parquet", "-o", "-", capture_output=False, stdout=out)
    file = pq.ParquetFile(work.folder / "run.parquet")
    assert file.num_row_groups == 3
    columns = file.read(["id", "name"]).to_pydict()
    assert (len(set(columns["id"])), set(columns["name"])) == (150_000, {"first"})


@needs_writer
def test_the_installed_tool_needs_pyarrow_and_no_build_folder(work, sample):
    work.run("meson", "install", "-C", BUILD, "--no-rebuild", env={"DESTDIR": work.folder / "root"})
    (tool,) = work.folder.rglob("bin/clprof")
    assert tool.with_name("clprof-parquet").resolve().is_relative_to(work.folder)

    def convert(python_folder, status):
        env = {"PATH": f"{python_folder}:{os.defpath}"}
        return work.run(tool, "convert", sample.log, "-o", "run.parquet", env=env, status=status).stderr

    work.run(sys.executable, "-m", "venv", "--without-pip", "bare")
    assert "bare/bin/python3 lacks pyarrow" in convert(work.folder / "bare" / "bin", status=1)
    assert convert(os.path.dirname(sys.executable), status=0) == ""
    assert len(rows_of(work.folder / "run.parquet")) == len(sample.rows)


@needs_writer
@pytest.mark.parametrize("key", ["name", "rank"])
def test_dask_and_duckdb_give_the_totals_of_the_summary(work, job, sample, key):
    inputs = [job.folder, sample.log] if key == "name" else [job.folder]
    work.clprof("convert", *inputs, "--to", "parquet", "-o", "parquet/")
    summary = work.csv("summary", *inputs, "--by", key)
    expected = {
        row["name"].removeprefix("rank "): (int(row["calls"]), int(row["total_ns"])) for row in summary
    }
    assert len(expected) >= 3

    dask = work.run(sys.executable, ROOT / "examples" / "query_parquet.py", "parquet", "--by", key)
    assert "querying on 2 workers: tcp://127.0.0.1:" in dask.stderr
    assert {row[key]: (int(row["calls"]), int(row["total_ns"])) for row in table(dask.stdout)} == expected

    query = f"SELECT {key}, count(*), sum(duration_ns) FROM read_parquet(?) WHERE status = 'ok' GROUP BY 1"
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        rows = database.execute(query, [str(work.folder / "parquet" / "*.parquet")]).fetchall()
    assert {str(name): (calls, total) for name, calls, total in rows} == expected
