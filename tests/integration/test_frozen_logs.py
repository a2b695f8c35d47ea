"""Logs that released versions wrote. Never regenerate these: add a sample for each new format version."""

import pytest
from harness import ROOT, table

SAMPLES = sorted((ROOT / "tests" / "data").glob("v*.clprof"))


def test_there_are_samples():
    assert {"v1.0-opencl", "v1.0-cuda"} <= {sample.stem for sample in SAMPLES}


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.stem)
def test_a_frozen_log_opens_whole(work, sample):
    expected = table(sample.with_suffix(".csv").read_text())
    assert [{name: row[name] for name in expected[0]} for row in work.rows(sample)] == expected
    assert work.info(sample)["complete"] is True
