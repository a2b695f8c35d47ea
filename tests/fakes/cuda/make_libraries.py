"""Generates the NVIDIA libraries that a PyTorch wheel links to, beside the stand-ins that Meson builds.

A function that libraries.cpp lacks succeeds, and one that computes also launches a kernel named after it. A
function that the stand-in driver, runtime or CUPTI lacks ends the program, with its name.
"""

import argparse
import re
import subprocess
from collections import defaultdict
from pathlib import Path

BUILT = ("libcuda.so.1", "libcudart.so.13", "libcupti.so.13")
LACKING = "libstand_in_lacking.so"
# For a function whose name is all that tells its library.
OWNERS = {
    "cusparseLt": "libcusparseLt",
    "cuFile": "libcufile",
    "nvshmem": "libnvshmem_host",
    "nccl": "libnccl",
}
COMPUTES = re.compile(
    r"cublas\w*([gG]em[mv](Batched|StridedBatched)?(Ex|_v2)?|dot_v2|DotEx)"
    r"|cudnn(Convolution(Forward|Backward\w+)|BatchNormalization\w+)|cusparseSpM[MV]"
)


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def defined_in(*binaries: Path) -> set[str]:
    return set(re.findall(r" T (\w+)", output_of("nm", "--defined-only", *binaries)))


def wanted_by(binaries: list[Path]) -> tuple[dict[str, set[str]], dict[str, str]]:
    """The functions that each library must have, and the version that they must carry."""
    libraries = set(re.findall(r"\[(lib(?:cu|nccl|nv)[^]]*)]", output_of("readelf", "--dynamic", *binaries)))
    functions: dict[str, set[str]] = defaultdict(set, {library: set() for library in libraries})
    versions: dict[str, str] = {}
    imports = output_of("nm", "--dynamic", "--undefined-only", *binaries)
    for name, version in re.findall(r" U ((?:__cuda|cu[a-zA-Z]|nccl|nvrtc|nvshmem)\w+)(?:@(\S+))?", imports):
        stem = next((stem for start, stem in OWNERS.items() if name.startswith(start)), None)
        if stem:
            library = next(each for each in libraries if each.startswith(stem + "."))
        elif version in libraries or re.match("cu[A-Z]", name):
            library = version or "libcuda.so.1"
        else:
            continue
        functions[library].add(name)
        if version:
            versions[library] = version
    return functions, versions


def definition(library: str, name: str) -> str:
    if library == LACKING or name.startswith("nvrtc"):
        return f'int {name}(void) {{ fputs("the stand-in lacks {name}\\n", stderr); _Exit(98); }}'
    if COMPUTES.fullmatch(name):
        return f'int {name}(void* handle) {{ return stand_in_compute(handle, "stand_in_{name}"); }}'
    return f"int {name}(void) {{ return 0; }}"


def link(target: Path, generated: set[str], exported: set[str], version: str, inputs: list[Path]) -> None:
    source = "#include <stdio.h>\n#include <stdlib.h>\nint stand_in_compute(void*, const char*);\n"
    source += "\n".join(definition(target.name, name) for name in sorted(generated))
    script = target.with_suffix(".map")
    names = "".join(f"{name}; " for name in sorted(exported))
    script.write_text(f"{version} {{ {'global: ' if names else ''}{names}local: *; }};")
    options = ["-shared", "-fPIC", f"-Wl,--no-as-needed,-soname,{target.name},--version-script,{script}"]
    command = ["gcc", *options, "-o", str(target), "-x", "c", "-", "-x", "none"]
    command += ["-Wl,--whole-archive", *map(str, inputs), "-Wl,--no-whole-archive", "-lstdc++"]
    subprocess.run(command, input=source, text=True, check=True)
    script.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stand_ins", type=Path, help="the folder of the stand-ins that Meson has built")
    parser.add_argument("torch", type=Path, help="the wheel's folder of libraries")
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)

    functions, versions = wanted_by(sorted(options.torch.glob("*.so")))
    built = [options.stand_ins / name for name in BUILT]
    lacking = set().union(*(functions.pop(name) for name in BUILT)) - defined_in(*built)
    # A symbol with no version satisfies a demand for any.
    link(options.output / LACKING, lacking, lacking, "", [])
    written = options.stand_ins / "libstand_in_libraries.a"
    for library, names in functions.items():
        inputs = [written, options.output / LACKING, *built[:2]]
        link(options.output / library, names - defined_in(written), names, versions.get(library, ""), inputs)


if __name__ == "__main__":
    main()
