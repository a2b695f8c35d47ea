"""The cases for lines, operators, ranges and debugging."""

import shutil

from bundle import BUNDLE, LIBRARIES, Command, Skipped, Workspace, program, require, require_equal
from cases import case, matching, torch_case


@case("pytorch")
def resnet18_has_operators(work: Workspace) -> None:
    work.record(torch_case("resnet18"))
    kernels = matching(work.rows(), "kernel")
    require_equal("statuses", {row["status"] for row in kernels}, {"ok"})
    total = sum(int(row["duration_ns"]) for row in kernels)
    share = sum(int(row["duration_ns"]) for row in kernels if row["operator"]) / total
    unnamed = sorted({row["name"][:60] for row in kernels if not row["operator"]})
    require(share >= 0.99, f"only {share:.1%} of kernel time has an operator; none has: {unnamed}")
    outermost = {row["operator"].split(" > ")[0] for row in kernels}
    wanted = {"aten::conv2d", "aten::linear", "ConvolutionBackward0", "AddmmBackward0"}
    require_equal("missing operators", wanted - outermost, set())
    forward = [row for row in kernels if row["operator"].startswith("aten::conv2d")]
    require_equal("ranges of conv2d", {row["range"] for row in forward}, {"forward"})
    require(all("torch_cases.py:" in row["source"] for row in forward), "a convolution lacks its line")


@case("pytorch")
def replay_has_its_captures_line(work: Workspace) -> None:
    line = int(work.record(torch_case("graph")).figures["captured_line"])
    replayed = [row for row in matching(work.rows(), "sin_kernel") if row["graph"]]
    require_equal("replayed kernels", len(replayed), 300)
    found = {(row["source"].split("/")[-1], row["operator"]) for row in replayed}
    require_equal("line and operator", found, {(f"torch_cases.py:{line}", "aten::sin_")})


@case("cuda")
def sync_blames_the_faulting_kernel(work: Workspace) -> None:
    line = int(work.record(program("runtime", "fault"), CLPROF_SYNC="1").figures["faulty_line"])
    failures = [(each["name"], each["source"].split("/")[-1]) for each in work.info()["failures"]]
    require_equal("failures", failures, [("faulty", f"runtime.cu:{line}")])


@case("cuda")
def break_with_no_debugger(work: Workspace) -> None:
    output = work.record(program("runtime", "known"), CLPROF_BREAK="shap*")
    for words in ("launch 1 of shap*: shaped, global 16 x 12 x 8, group 8 x 4 x 2", "Native stack"):
        require(words in output.stderr, f"'{words}' is not in: {output.stderr}")
    require_equal("complete", work.info()["complete"], True)


def require_stop_inside(work: Workspace, breakpoint: str, kernel: str, command: Command) -> None:
    if not shutil.which("cuda-gdb"):
        raise Skipped("cuda-gdb is not on the PATH")
    steps = ["--ex", "frame", "--ex", "print blockDim", "--ex", "kill"]
    output = work.run(
        [BUNDLE / "bin" / "clprof", "debug", "--break", breakpoint, "--batch", *steps, "--", *command],
        **LIBRARIES,
    )
    frames = [line for line in output.stdout.splitlines() if line.startswith("#0")]
    require(any(kernel in frame for frame in frames), f"it did not stop in {kernel}: {output}")
    # Only device code has blockDim.
    require("$1 = {x = " in output.stdout, f"it did not stop on the device: {output}")


@case("others", needs_hardware=True)
def debug_stops_in_a_named_kernel(work: Workspace) -> None:
    require_stop_inside(work, "shaped", "shaped", program("runtime", "known"))


@case("others", needs_hardware=True)
def debug_stops_in_the_third_match(work: Workspace) -> None:
    require_stop_inside(work, "sp*:3", "spin", program("runtime", "known"))
