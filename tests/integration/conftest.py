import os
from pathlib import Path

import pytest
from harness import Workspace


@pytest.fixture
def work(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture(scope="session", autouse=True)
def kernel_cache():
    """PoCL compiles each kernel once for the whole run, and not into the user's own cache."""
    os.environ.setdefault("POCL_CACHE_DIR", str(Path(Workspace.build) / "pocl-cache"))
