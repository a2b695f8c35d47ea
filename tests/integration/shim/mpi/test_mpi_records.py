"""What the logs of a real job say of its collectives, messages and requests."""

import json
from collections import Counter, defaultdict

import pytest
from harness import PROGRAMS, SCRIPTS
from mpi_scenarios import NO_DEVICE_SEARCH, mpich, open_mpi, standard_abi
from outputs import complaints
from scenarios import fake

pytestmark = pytest.mark.parametrize("mpi", [open_mpi, mpich, standard_abi])

SOURCES = [SCRIPTS / "mpi_traffic.c", SCRIPTS / "use_device.c"]
ANY, NO_RANK = -1, -2
OPENER = """
#include <dlfcn.h>
int MPI_Init(int*, char***);
int main(void) {
  START;
  ((void (*)(const char*))dlsym(dlopen("./plugin.so", FLAGS), "run"))("late_start");
}
"""


def record(work, launcher, *command):
    """Returns the output, and each rank's records."""
    env = fake() | NO_DEVICE_SEARCH | {"CLPROF_OUTPUT": "rank%r.clprof"}
    result = work.run(*launcher, *command, env=env)
    assert not complaints(result)
    dumps = [work.run(PROGRAMS / "dump_waits", f"rank{rank}.clprof").stdout for rank in range(3)]
    return result.stdout, [list(map(json.loads, dump.splitlines())) for dump in dumps]


def run_scenario(work, mpi, scenario):
    flags, launcher = mpi(work, "gcc")
    work.run("gcc", "-g", "-pthread", *SOURCES, *flags, "-lOpenCL", "-o", "job")
    return record(work, launcher, "./job", scenario)


def of_kind(records, record, **fields):
    return [each for each in records if each["record"] == record and fields.items() <= each.items()]


def names_of_calls(records):
    return {call["id"]: call["name"] for call in of_kind(records, "call") if call["name"].startswith("MPI_")}


def collectives(records):
    names = names_of_calls(records)
    return [
        (names[each["call"]], each["communicator"], each["number"], each["ranks"])
        for each in of_kind(records, "collective")
    ]


def test_every_kind_of_collective_is_timed_and_has_one_number_in_all_of_its_ranks(work, mpi):
    _, ranks = run_scenario(work, mpi, "collectives")
    expected = """
        Init_thread Comm_dup Comm_split Barrier Intercomm_create Barrier Intercomm_merge Bcast Cart_create
        Neighbor_allgather Wait Scan File_open File_set_view File_write_at_all File_close Win_allocate
        Win_fence Win_free Allreduce Comm_free Finalize
    """
    for records in ranks:
        assert list(names_of_calls(records).values()) == [f"MPI_{name}" for name in expected.split()]
    members = Counter(each for records in ranks for each in collectives(records))
    assert all(count == size for (_, _, _, size), count in members.items())
    assert len({(communicator, number) for _, communicator, number, _ in members}) == len(members) == 19
    assert [name for name, _, _, size in members if size == 2] == ["MPI_Barrier", "MPI_Intercomm_create"]
    assert (work.folder / "values").read_bytes() == b"\0\0\0\0\1\0\0\0\3\0\0\0"


def test_a_wait_before_the_first_gpu_call_is_not_the_ranks_own_time(work, mpi):
    run_scenario(work, mpi, "slow_input")
    rows = work.json("summary", ".", "--host", "--by", "call", "--rank", 1)["rows"]
    (broadcast,) = (row for row in rows if row["name"] == "MPI_Bcast")
    ranks = {row["name"]: row for row in work.json("summary", ".", "--by", "rank")["rows"]}
    assert broadcast["calls"] == 1 and ranks["rank 1"]["waiting_ns"] > broadcast["total_ns"] > 0
    assert ranks["rank 0"]["host_ns"] > 1e9


def test_threads_on_two_communicators_of_the_same_ranks_are_numbered_apart(work, mpi):
    _, ranks = run_scenario(work, mpi, "threads")
    barriers = [
        sorted(each for each in collectives(records) if each[0] == "MPI_Barrier") for records in ranks
    ]
    assert barriers[0] == barriers[1] == barriers[2]
    assert [number for _, _, number, _ in barriers[0]] == [1, 2, 3] * 2


@pytest.mark.parametrize("binding", ["RTLD_NOW", "RTLD_LAZY"])
@pytest.mark.parametrize("start", ["MPI_Init(0, 0)", ""], ids=["after MPI_Init", "with MPI"])
def test_a_library_that_is_opened_later_is_followed_before_it_runs(work, mpi, start, binding):
    flags, launcher = mpi(work, "gcc")
    work.run("gcc", "-shared", "-fPIC", *SOURCES, *flags, "-lOpenCL", "-o", "plugin.so")
    defines = [f"-DSTART={start}", f"-DFLAGS={binding}"]
    work.run("gcc", *defines, work.save("opener.c", OPENER), *(flags if start else []), "-o", "opener")
    _, ranks = record(work, launcher, "./opener")
    numbers = [[number for _, _, number, _ in collectives(records)] for records in ranks]
    assert numbers == [list(range(first, 21)) for first in (1, 6, 1)]


def test_messages_and_requests_can_be_matched(work, mpi):
    output, ranks = run_scenario(work, mpi, "messages")
    assert output == "2 1 2 2 5\n"

    ends = defaultdict(Counter)
    for rank, records in enumerate(ranks):
        for each in of_kind(records, "message", tag=1) + of_kind(records, "message", tag=2):
            assert (each["rank"], each["communicator"]) == (rank, 0)
            way = (rank, each["peer"]) if each["kind"] == "send" else (each["peer"], rank)
            ends[each["tag"]][(*way, each["number"])] += 1
    ring = [(0, 1), (1, 2), (2, 0)]
    assert ends[1] == {(*way, 2): 2 for way in ring} | {(0, 1, 1): 1, (1, 2, 1): 2, (2, 0, 1): 1}
    assert ends[2] == {(*way, number): 2 for way in ring for number in range(1, 10_001)}

    for records in ranks:
        completed = defaultdict(list)
        for each in of_kind(records, "request", change="completed"):
            completed[each["call"]].append(each["request"])
        calls = {name: call for call, name in names_of_calls(records).items()}
        posted = [each["request"] for each in of_kind(records, "message", kind="receive", tag=2)]
        assert completed[calls["MPI_Waitall"]] == posted
        (reduction,) = of_kind(records, "message", kind="collective")
        assert (reduction["number"], completed[0]) == (1, [reduction["request"]])
        (persistent,) = of_kind(records, "message", is_persistent=True)
        assert (persistent["peer"], persistent["tag"]) == (NO_RANK, 6)
        last = [(each["change"], each["request"]) for each in of_kind(records, "request")[-3:]]
        assert last == [(change, persistent["request"]) for change in ("started", "completed", "freed")]

    names, wildcards = names_of_calls(ranks[0]), of_kind(ranks[0], "message", kind="receive")[-3:]
    assert [(each["peer"], each["tag"]) for each in wildcards] == [(ANY, 3), (ANY, 4), (2, ANY)]
    found = [
        (names[each["call"]], each["request"], each["source"], each["tag"])
        for each in of_kind(ranks[0], "request")[-6:-3]
    ]
    assert found == [
        ("MPI_Recv", 0, 2, 3),
        ("MPI_Waitany", wildcards[1]["request"], 1, 4),
        ("MPI_Waitsome", wildcards[2]["request"], 2, 5),
    ]
    assert [each["tag"] for each in of_kind(ranks[2], "message", kind="synchronous send")] == [3]
