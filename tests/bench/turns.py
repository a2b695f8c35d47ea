"""Compares hosts that stay running and take turns, so that a change in the machine's load meets all alike."""

import contextlib
import statistics
import subprocess

from contenders import Variables, environment


def one_round(process: subprocess.Popen[str], size: int) -> float:
    assert process.stdin and process.stdout
    print(size, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def take_turns(
    hosts: dict[str, tuple[list[str], Variables]], folder: str, rounds: int, size: int
) -> dict[str, list[float]]:
    """Each host is a command and its variables. It reads the size of a round, and answers with its time."""
    with contextlib.ExitStack() as running:
        processes = {
            name: running.enter_context(
                subprocess.Popen(
                    command,
                    env=environment(variables),
                    cwd=folder,
                    text=True,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                )
            )
            for name, (command, variables) in hosts.items()
        }
        names = list(processes)
        times: dict[str, list[float]] = {name: [] for name in names}
        for turn in range(rounds + 1):
            for name in names[turn % len(names) :] + names[: turn % len(names)]:
                times[name].append(one_round(processes[name], size))
        for process in processes.values():
            process.communicate()
    return {name: each[1:] for name, each in times.items()}  # some were still starting in the first round


def ratio_text(times: list[float], base: list[float]) -> str:
    """The median, and its quartiles."""
    low, middle, high = statistics.quantiles([a / b for a, b in zip(times, base, strict=True)])
    return f"{middle:.2f}x ({low:.2f} to {high:.2f})"
