"""Usage: tidy.py BUILD CACHE FILE... Runs clang-tidy on C++ sources, but not on text that has passed before.

The build joins each target's sources into one unit. If all of a unit's sources are asked for, it is checked
whole, which is several times quicker. Otherwise each is checked alone, with its unit's flags.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CONFIG = ROOT / ".clang-tidy"
TIDY = ["clang-tidy", "--quiet", f"--config-file={CONFIG}"]
# The flags are g++'s. These are about its output, or unknown to Clang.
DROPPED = re.compile(r" (-MD|-c \S+|-MQ \S+|-MF \S+|-o \S+|-fno-gnu-unique|-fdiagnostics-color=\w+)(?= |$)")
LENIENCE = ["-Wno-unknown-warning-option", "-Wno-error"]


@dataclass(frozen=True)
class Job:
    file: Path
    compiler: tuple[str, ...]  # with its flags


def sources_of(file: Path) -> set[Path]:
    if "-unity" not in file.name:
        return {file}
    included = (Path(path) for path in re.findall(r'#include\s*["<](.+)[">]', file.read_text()))
    return {(file.parent / path).resolve() for path in included}


def plan(build: Path, wanted: set[Path]) -> list[Job]:
    """The largest first, so that the cores finish together."""
    jobs = []
    left = set(wanted)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = (build / entry["file"]).resolve()
        if not file.exists():  # generated, and not built yet
            continue
        words = shlex.split(DROPPED.sub("", entry["command"]))
        compiler = tuple(words[1:] if Path(words[0]).name == "ccache" else words)
        all_sources = sources_of(file)
        sources = {path for path in all_sources if not path.is_relative_to(build)}
        if sources and sources <= left and all(path.exists() for path in all_sources):
            jobs.append((sum(path.stat().st_size for path in sources), Job(file, compiler)))
        else:
            jobs += [(path.stat().st_size, Job(path, compiler)) for path in sources & left]
        left -= sources
    if left:
        sys.exit("no target of this build compiles " + ", ".join(map(str, sorted(left))))
    return [job for _, job in sorted(jobs, key=lambda each: -each[0])]


def check(job: Job, build: Path, cache: Path, version: bytes) -> str:
    """Returns the findings."""
    text = subprocess.run([*job.compiler, "-E", "-C", "-dD", job.file], cwd=build, capture_output=True)
    everything = version + CONFIG.read_bytes() + " ".join(job.compiler).encode() + text.stdout
    passed = cache / hashlib.sha256(everything.replace(bytes(ROOT), b"")).hexdigest()
    if text.returncode == 0 and passed.exists():
        return ""
    command = [*TIDY, str(job.file), "--", *job.compiler[1:], *LENIENCE]
    result = subprocess.run(command, cwd=build, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        return result.stdout or f"{job.file}: clang-tidy ended with status {result.returncode}\n"
    passed.touch()
    return ""


def main() -> int:
    build, cache, *files = (Path(word).resolve() for word in sys.argv[1:])
    cache.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([TIDY[0], "--version"])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        findings = "".join(pool.map(lambda job: check(job, build, cache, version), plan(build, set(files))))
    print(findings, end="")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
