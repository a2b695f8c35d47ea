"""Makes nvvp files, and reads them with SQLite and the real nvprof."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from harness import table

NVPROF = os.environ.get("NVPROF") or shutil.which("nvprof")
needs_nvprof = pytest.mark.skipif(not NVPROF, reason="nvprof is not on the PATH, and NVPROF is not set")

NVPROF_NAMES = {
    "copy_h2d": "[CUDA memcpy HtoD]",
    "copy_d2h": "[CUDA memcpy DtoH]",
    "copy_d2d": "[CUDA memcpy DtoD]",
    "fill": "[CUDA memset]",
}


def converted(work, *inputs):
    work.clprof("convert", *inputs, "-o", "run.nvvp")
    return work.folder / "run.nvvp"


def query(file, statement, *values):
    with closing(sqlite3.connect(file)) as database:
        return database.execute(statement, values).fetchall()


def nvprof_report(work, file, *flags):
    """nvprof exits with 0 for a file that it cannot read, so its words are checked."""
    report = work.run(NVPROF, "-i", file, "--csv", "--normalized-time-unit", "ns", *flags).stderr
    assert "Warning" not in report and "Error" not in report, report
    units, *rows = table("\n".join(line for line in report.splitlines() if not line.startswith("==")))
    return units, rows
