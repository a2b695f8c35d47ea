"""What a user of a published library is told, with no flags."""

import shutil

import pytest
from harness import SCRIPTS
from stack_scenarios import application, place


@pytest.mark.parametrize(
    ("script", "steps", "kernel", "library"),
    [
        ("water_box.py", 200, "computeNonbonded", "/openmm/app/simulation.py:"),
        ("label_cells.py", 20, "gaussian_blur_separable", "/pyclesperanto/"),
    ],
)
def test_lines_steps_and_the_kernel_to_change(work, script, steps, kernel, library):
    # pyclesperanto brings its own loader, which wants a folder.
    (work.folder / "drivers").mkdir()
    shutil.copy("/etc/OpenCL/vendors/pocl.icd", work.folder / "drivers")
    work.record(application("python"), SCRIPTS / script, env={"OCL_ICD_VENDORS": f"{work.folder}/drivers/"})
    line = place(SCRIPTS / script, "# the steps")
    longest = work.json("summary")["rows"][0]
    assert (longest["name"], longest["source"]) == (kernel, line) and library in longest["library_source"]
    result = work.json("explain")
    assert result["steps"]["count"] == steps
    hottest = next(advice for advice in result["advice"] if advice["rule"] == "hot_kernel")
    assert hottest["title"].startswith(f"{kernel} takes ") and hottest["source"] == line
