"""Runs clprof on PoCL, for the benchmarks that check what it concludes."""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from contenders import POCL, Variables, environment


def parser_for(description: str | None, full: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("build", nargs="?", type=Path, default=Path("build"), help="Meson's build folder")
    parser.add_argument("--full", action="store_true", help=full)
    return parser


@dataclass(frozen=True)
class Tool:
    build: Path
    folder: str

    def known_work(self, shape: str, launches: int, rounds: int) -> list[str]:
        return [str(self.build.resolve() / "tests/bench/known_work"), shape, str(launches), str(rounds)]

    def output(self, *arguments: str, variables: Variables | None = None) -> str:
        """A gate that fails is an answer, and not an error."""
        result = subprocess.run(
            [self.build.resolve() / "tools/clprof/clprof", *arguments],
            env=environment(POCL | (variables or {})),
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        if result.returncode != 0 and not ("--fail-over" in arguments and result.stdout):
            sys.exit(f"clprof {' '.join(arguments)} failed:\n{result.stderr}")
        return result.stdout

    def json(self, *arguments: str, variables: Variables | None = None) -> Any:
        return json.loads(self.output(*arguments, "--format", "json", variables=variables))
