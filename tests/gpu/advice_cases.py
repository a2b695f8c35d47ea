"""The rules of advice that only a GPU can hold to their word. tests/bench/advice.py has the others."""

import json
import shlex
import statistics

from bundle import Workspace, require, script
from cases import case


def require_gain(work: Workspace, rule: str, module: str = "torch") -> None:
    """These forecasts assume how fast the hardware is, so the gain need only be within a factor of two."""
    commands = [
        shlex.join(map(str, script(module, "advice_faults_on_gpu.py", rule, state)))
        for state in ("faulty", "mended")
    ]
    wall = json.loads(work.clprof("compare", *commands, "--runs", "4", "--logs", "logs", "--format", "json"))[
        "wall"
    ]
    claims = []
    for log in (work.folder / "logs/old").rglob("*.clprof"):
        advice = json.loads(work.clprof("explain", log, "--format", "json"))["advice"]
        claims.append(sum(each["saves_ns"] for each in advice if each["rule"] == rule))
    claim, gain, noise = statistics.mean(claims), -wall["change_ns"], wall["noise_ns"]
    require(claim > 0, "the rule did not speak")
    require(
        claim / 2 - noise <= gain <= 2 * claim + noise,
        f"it claimed {claim:.0f} ns, and gained {gain} +- {noise}",
    )


@case("advice", needs_hardware=True)
def pinning_gains_its_claim(work: Workspace) -> None:
    require_gain(work, "pageable_copies")


@case("advice", needs_hardware=True)
def overlap_gains_its_claim(work: Workspace) -> None:
    require_gain(work, "no_overlap")


@case("advice", needs_hardware=True)
def tensor_cores_gain_their_claim(work: Workspace) -> None:
    require_gain(work, "no_tensor_cores")


@case("advice", needs_hardware=True)
def fused_attention_gains_its_claim(work: Workspace) -> None:
    require_gain(work, "unfused_attention")


@case("advice", needs_hardware=True)
def padding_gains_its_claim(work: Workspace) -> None:
    require_gain(work, "unaligned_product")


@case("advice", needs_hardware=True)
def wider_blocks_gain_their_claim(work: Workspace) -> None:
    require_gain(work, "small_work_groups", "cupy")
