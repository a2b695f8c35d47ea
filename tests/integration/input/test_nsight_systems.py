"""Nsight Systems' SQLite export as an input."""

import pytest
from made_up_traces import NSIGHT, thread_id, write_database


@pytest.fixture
def export(work):
    return write_database(work.folder / "report.sqlite", NSIGHT)


def test_each_process_has_its_own_commands_and_devices(work, export):
    columns = "pid rank device kind name start_ns duration_ns call range operator graph".split()
    assert ["|".join(row[each] for each in columns) for row in work.rows(export)] == [
        "40|0|First (0)|kernel|k()|250|500|cudaLaunchKernel|solve|aten::mm|",
        "40|0|First (0)|kernel|k()|800|100|cudaLaunchKernel|solve > layer||",
        "41|1|Second (1)|copy_h2d|copy host to device|1100|700|cudaMemcpy|||",
        "41|1|Second (1)|other|graph 5|2200|800|cudaGraphLaunch|||5",
        "41|1|Second (1)|migrate|migrate device to host|3100|100||||",
    ]
    info = work.info(export)
    assert info["complete"] and len(info["logs"]) == 2


def test_waits_of_the_host_and_of_streams(work, export):
    host = work.json("summary", export)["host"]
    assert (host["waiting_ns"], host["communicating_ns"]) == (900, 700)
    found = work.json("explain", export)
    assert [part["ns"] for part in found["devices"][0]["parts"] if part["cause"] == "dependency"] == [50]
    assert any("--cuda-graph-trace=node" in limit for limit in found["limits"])


def test_work_of_another_api_makes_it_incomplete(work):
    name = write_database(
        work.folder / "a",
        NSIGHT + "CREATE TABLE VULKAN_WORKLOAD(start); INSERT INTO VULKAN_WORKLOAD VALUES (1);",
    )
    result = work.clprof("summary", name)
    assert result.stderr.count("Vulkan work is not read") == 1 and "Incomplete" in result.stdout


FIRST = thread_id(40, 40)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ("ALTER TABLE KIND_MEMCPY RENAME COLUMN start TO began;", "MEMCPY has no column start"),
        ("CREATE TABLE NEW_WORK(end, streamId); INSERT INTO NEW_WORK VALUES (1, 7);", "NEW_WORK is not read"),
        ("CREATE VIEW KIND_MEMSET AS SELECT 1;", "MEMSET is a view"),
        (
            """CREATE TABLE META_DATA_EXPORT(name, value);
            INSERT INTO META_DATA_EXPORT VALUES ('EXPORT_SCHEMA_VERSION', '4.0.1');""",
            "its schema is of version 4",
        ),
        ("DROP TABLE KIND_KERNEL;", "no record of 2 kernels that it launched"),
        ("DELETE FROM KIND_KERNEL WHERE correlationId = 1;", "no record of 1 kernel that it launched"),
    ],
    ids=["column", "table", "view", "schema", "no kernels", "one kernel"],
)
def test_what_is_not_understood_is_named(work, change, problem):
    found = work.info(write_database(work.folder / "a", NSIGHT + change))
    assert not found["complete"] and [problem in each for each in found["problems"]] == [True]


def test_a_gap_of_one_process_is_named_whichever_that_is(work):
    launch = f"INSERT INTO KIND_RUNTIME VALUES (3500, 3600, {thread_id(41, 41)}, 3, 0);"
    (problem,) = work.info(write_database(work.folder / "a", NSIGHT + launch))["problems"]
    assert "no record of 1 kernel" in problem


def test_a_launch_that_failed_has_no_kernel_to_miss(work):
    failed = """DELETE FROM KIND_KERNEL WHERE correlationId = 1;
        ALTER TABLE KIND_RUNTIME ADD COLUMN returnValue;
        UPDATE KIND_RUNTIME SET returnValue = 9 WHERE start = 1100;"""
    assert work.info(write_database(work.folder / "a", NSIGHT + failed))["complete"]


def test_long_values_that_nothing_uses_do_no_harm(work, export):
    long = "hex(zeroblob(1000000))"
    unused = f"""INSERT INTO StringIds VALUES (99, {long});
        ALTER TABLE NVTX_EVENTS ADD COLUMN jsonText; UPDATE NVTX_EVENTS SET jsonText = {long};
        INSERT INTO NVTX_EVENTS(eventType, text, globalTid) VALUES (33, {long}, {FIRST});
        CREATE TABLE TARGET_INFO_SYSTEM_ENV(name, value);
        INSERT INTO TARGET_INFO_SYSTEM_ENV VALUES ('Environment', {long});"""
    name = write_database(work.folder / "long.sqlite", NSIGHT + unused)
    assert work.rows(name) == work.rows(export) and work.info(name)["complete"]


def test_a_view_is_not_run_and_the_file_is_not_written(work):
    endless = """CREATE VIEW KIND_MEMSET AS
        WITH RECURSIVE n(start) AS (SELECT 1 UNION ALL SELECT start + 1 FROM n) SELECT * FROM n;"""
    name = write_database(work.folder / "a", NSIGHT + endless)
    before = (work.folder / name).read_bytes()
    assert work.info(name)["launched"] == 5
    assert [path.read_bytes() for path in work.folder.iterdir()] == [before]


def test_a_report_names_the_command_that_exports_it(work):
    name = work.save("report", b"NVIDIA Tegra Profiler Report 2025@3@1@90v0.\n\x0b\0\0")
    assert "nsys export --type sqlite" in work.clprof("summary", name, status=1).stderr


def test_memory_events(work):
    first = thread_id(40)
    events = f"""
    CREATE TABLE CUDA_GPU_MEMORY_USAGE_EVENTS(
        start, globalPid, deviceId, address, bytes, memKind, memoryOperationType);
    INSERT INTO CUDA_GPU_MEMORY_USAGE_EVENTS VALUES
        (1500, {first}, 0, 4096, 300, 2, 1), (1100, {first}, 0, 4096, 300, 2, 0),
        (1200, {first}, 0, 8192, 50, 4, 0), (1300, {first}, 0, 512, 7, 1, 0),
        (1600, {first}, 0, 4096, 200, 2, 0);
    """
    (device,) = work.json("memory", write_database(work.folder / "m.sqlite", NSIGHT + events))["devices"]
    assert device["name"].endswith("First (0)") and (device["peak_bytes"], device["host_peak_bytes"]) == (
        350,
        7,
    )
    assert [value for _, value in device["curve"]] == [300, 350, 50, 250, 0]
