"""COMPUTE_PROFILE logs and nvprof's files as inputs."""

import pytest
from made_up_traces import write_database
from nvprof import NVPROF as REAL_NVPROF
from nvprof import needs_nvprof

HEADER = """# {0}_PROFILE_LOG_VERSION 2.0
# {0}_DEVICE 1 Old Card
# {0}_CONTEXT 1
# TIMESTAMPFACTOR fffff60000000000
"""
CSV = HEADER.format("CUDA") + (
    "gpustarttimestamp,method,gputime,cputime,gridsizeX,gridsizeY,threadblocksizeX,threadblocksizeY,"
    "threadblocksizeZ,regperthread,occupancy,streamid,memtransfersize\n"
    "14a0000000000abc,memcpyHtoD,1.250,9.000,,,,,,,,7,4096\n"
    "14a000000000babc,_Z3addPf,1200.064,5.000,8,2,32,4,1,12,0.500,7\n"
    "14a00000001fffff,memset128,0.900,3.000,1,1,64,1,1,4,0.250,8\n"
)
PAIRS = HEADER.format("OPENCL") + (
    "method,gputime,cputime,ndrangesizeX,ndrangesizeY,workgroupsizeX,workgroupsizeY,workgroupsizeZ,occupancy\n"
    "method=[ memcpyDtoHasync ] gputime=[ 2.500 ] cputime=[ 8.000 ] \n"
    "method=[ blur ] gputime=[ 40.125 ] cputime=[ 6.000 ] ndrangesize=[ 8, 2 ] "
    "workgroupsize=[ 32, 4, 1 ] occupancy=[ 1.000 ] \n"
)
COLUMNS = "kind name start_ns duration_ns bytes api device queue global_x grid_y block_y registers".split()
CSV_ROWS = [
    "copy_h2d|copy host to device|0|1250|4096|cuda|Old Card (1)|7||||",
    "kernel|add(float*)|45056|1200064||cuda|Old Card (1)|7|256|2|4|12",
    "fill|fill memory|2094403|900||cuda|Old Card (1)|8|64|1|1|4",
]
PAIRS_ROWS = [
    "copy_d2h|copy device to host|0|2500||opencl|Old Card (1)|||||",
    "kernel|blur|2500|40125||opencl|Old Card (1)||256|2|4|",
]


def read(work, *inputs):
    return ["|".join(row[name] for name in COLUMNS) for row in work.rows(*inputs)]


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


AS_PEOPLE_SAVE_IT = {
    "as written": lambda text: text,
    "crlf and bom": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank lines and spaces": each_line(lambda line: f"\n  {line.replace(',', ' , ')} "),
    "warnings above": lambda text: (
        "starting\nNV_Warning: Ignoring the invalid profiler config option: x\n" + text
    ),
    "upper-case names": lambda text: text.replace("gputime", "GPUTime").replace("method", "METHOD"),
    "padded by a spreadsheet": each_line(lambda line: line + ",,,"),
    "quoted": each_line(
        lambda line: ",".join(f'"{cell}"' for cell in line.split(",")) if "=[" not in line else f'"{line}"'
    ),
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "no last newline": str.rstrip,
}


@pytest.mark.parametrize("form", AS_PEOPLE_SAVE_IT)
@pytest.mark.parametrize(("text", "rows"), [(CSV, CSV_ROWS), (PAIRS, PAIRS_ROWS)], ids=["csv", "pairs"])
def test_legacy_log(work, text, rows, form):
    assert read(work, work.save("old.log", AS_PEOPLE_SAVE_IT[form](text))) == rows


def test_a_log_with_no_timestamps_says_so(work):
    assert "laid end to end" in work.clprof("summary", work.save("old.log", PAIRS)).stderr
    assert work.clprof("summary", work.save("old.log", CSV)).stderr == ""


def test_a_log_with_no_timestamps_gets_no_conclusion_that_needs_them(work):
    rows = "method=[ memcpyHtoD ] gputime=[ 900.0 ] memtransfersize=[ 999999 ]\n"
    rows += "method=[ blur ] gputime=[ 1000.0 ]\n"
    name = work.save("old.log", HEADER.format("CUDA") + rows * 50)
    found = work.json("explain", name)
    assert (found["devices"], found["steps"]["found"]) == ([], False)
    assert [each["rule"] for each in found["advice"]] == ["hot_kernel"]
    assert "95.0 ms in all" in found["headline"] and any("timestamps" in each for each in found["limits"])
    assert "no forecast" in found["limits"][0] and found["advice"][0]["forecast_ns"] is None
    assert work.json("summary", name)["devices"][0]["wall_ns"] is None
    assert "busy 95.0 ms, of a wall time that is not known" in work.clprof("summary", name).stdout
    assert work.json("diff", name, name)["wall"] is None
    assert "no timestamps" in work.clprof("diff", name, name, "--by", "cause", status=1).stderr


@pytest.mark.parametrize(
    ("last", "is_total"),
    [
        ("Summe,7.750", True),
        ("Summe,7.751", False),
        ("Total,7.8", True),
        (",7.75", True),
        ("total,3", False),
        ("first,7.75", False),
    ],
)
def test_a_spreadsheets_row_of_totals_is_no_kernel(work, last, is_total):
    name = work.save(
        "old.log", f"# CUDA_PROFILE_LOG_VERSION 2.0\nmethod,gputime\nfirst,1.5\nsecond,6.25\n{last}\n"
    )
    assert len(work.rows(name)) == (2 if is_total else 3)
    assert ("taken as a total" in work.clprof("summary", name).stderr) == is_total


def test_version_1_4_and_an_idle_context(work):
    old = "# CUDA_PROFILE_LOG_VERSION 1.4\n# CUDA_DEVICE 0 Card\nmethod,gputime,cputime,gld_coherent\n"
    assert work.info(work.save("old.log", old))["launched"] == 0
    (row,) = work.rows(
        work.save("old.log", old + "method=[ memcopy ] gputime=[ 4.000 ] cputime=[ 14.000 ] \n")
    )
    assert (row["kind"], row["name"], row["duration_ns"]) == ("other", "memcopy", "4000")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CSV.replace("14a000000000babc", "1.49E+18"), "line 7: gpustarttimestamp is '1.49E+18'"),
        (CSV.replace("1200.064", '"1,200.064"'), "line 7: gputime is '1,200.064'"),
        (CSV.replace(",4096", ",4096,1,2"), "line 6: has 15 fields"),
        (CSV.encode("utf-16"), "UTF-16"),
        (CSV + "x" * (2 << 20), "line 9: longer than 1 MiB"),
        (CSV.replace("occupancy", "x," * 2000), "line 5: has over 1024 columns"),
        (CSV.replace("Old Card", "x" * 2000), "line 2: the device's name is longer"),
        (CSV.replace("method", "what"), "no header row with the columns method and gputime"),
    ],
    ids=[
        "hex as a number",
        "thousands",
        "extra fields",
        "utf-16",
        "long line",
        "columns",
        "device",
        "no method",
    ],
)
def test_a_bad_legacy_log_gets_one_line(work, content, cause):
    (line,) = work.clprof("summary", work.save("old.log", content), status=1).stderr.splitlines()
    assert "old.log" in line and cause in line


@pytest.mark.parametrize(
    ("text", "rows", "last"),
    [
        (PAIRS, PAIRS_ROWS, "method=[ blur ] gputime=[ 4"),
        (PAIRS, PAIRS_ROWS, "method=[ blur ] gputime=[ 40.125 ] cputime=[ 6.000 ]"),
        (CSV, CSV_ROWS, "14a0000000f0babc,_Z3a"),
        (CSV, CSV_ROWS, "14a0000000f0babc,_Z3addPf,12"),
        (CSV, CSV_ROWS, "14a0000000f0babc,_Z3addPf,1200.064,5.000,8,2,3"),
    ],
)
def test_a_cut_last_line_is_reported_and_the_rest_read(work, text, rows, last):
    name = work.save("old.log", text + last)
    assert read(work, name) == rows
    (problem,) = work.info(name)["problems"]
    assert "is cut short" in problem


@pytest.mark.parametrize(
    ("last", "commands", "said"),
    [("b,2.500", 2, ""), ("b,2.5", 1, "ends inside a number"), ("memcpyHtoD,2", 2, "may be cut short")],
)
def test_a_last_line_with_no_end_is_judged_by_those_above_it(work, last, commands, said):
    name = work.save("old.log", f"timestamp,method,gputime\n1.0,a,1.250\n5.0,{last}")
    notices = work.clprof("summary", name).stderr
    assert len(work.rows(name)) == commands and said in notices and bool(notices) == bool(said)


@pytest.mark.parametrize(
    ("text", "problem"),
    [(HEADER.format("CUDA"), "ends before its header row"), (CSV.replace("2.0", "3.0", 1), "version 3.0")],
)
def test_a_log_that_is_not_all_understood_is_incomplete(work, text, problem):
    assert problem in " ".join(work.info(work.save("old.log", text))["problems"])


@pytest.mark.parametrize("name", ["run.nvvp", "run.log"])
def test_our_own_exports_read_back(work, sample, name):
    def facts(rows):
        shown = [row for row in rows if row["kind"] in ("kernel", "copy_h2d", "copy_d2h", "copy_d2d", "fill")]
        shown = [row for row in shown if row["duration_ns"] not in ("", "0")]
        columns = ("kind", "name", "duration_ns", "bytes", "grid_x", "block_y")
        return [
            (int(row["start_ns"]) - int(shown[0]["start_ns"]), *(row[each] for each in columns))
            for row in shown
        ]

    work.clprof("convert", sample.log, "-o", name)
    assert facts(work.rows(name)) == facts(sample.rows) != []


def test_an_old_run_beside_a_new_one(work, sample):
    rows = work.csv("summary", sample.log, work.save("old.log", CSV), "--by", "device")
    assert {row["name"]: row["calls"] for row in rows}["Old Card (1)"] == "3"
    assert len(rows) == 2


def database(work, script):
    return write_database(work.folder / "old?#.nvprof", script)


NVPROF = """
    CREATE TABLE Version(version); INSERT INTO Version VALUES (26);
    CREATE TABLE StringTable(_id_ INTEGER PRIMARY KEY, value);
    INSERT INTO StringTable VALUES (1, 'T'), (2, '_Z1kv');
    CREATE TABLE KIND_DEVICE(id, name); INSERT INTO KIND_DEVICE VALUES (3, 1);
    CREATE TABLE KIND_RUNTIME(cbid, start, "end", processId, threadId, correlationId);
    INSERT INTO KIND_RUNTIME VALUES (31, 1000, 1900, 42, 5, 1), (211, 2000, 2100, 42, 5, 3),
        (165, 2200, 2900, 42, 5, 4);
    CREATE TABLE KIND_MEMCPY(copyKind, bytes, start, "end", deviceId, streamId,
        correlationId, runtimeCorrelationId);
    INSERT INTO KIND_MEMCPY VALUES (1, 64, 1100, 1800, 3, 7, 1, 0);
    CREATE TABLE KIND_CONCURRENT_KERNEL(start, "end", deviceId, streamId, gridX, blockX,
        correlationId, name, graphId);
    INSERT INTO KIND_CONCURRENT_KERNEL VALUES (2300, 2800, 3, 7, 4, 32, 3, 2, 9),
        (0, 0, 3, 7, 1, 1, 99, 77, 0);
"""


def test_nvprof_database(work):
    name = database(work, NVPROF)
    before = (work.folder / name).read_bytes()
    columns = "name start_ns duration_ns status device pid call call_start_ns global_x graph".split()
    assert ["|".join(row[each] for each in columns) for row in work.rows(name)] == [
        "copy host to device|100|700|ok|T (3)|42|cudaMemcpy|0||",
        "k()|1300|500|ok|T (3)|42|cudaLaunchKernel|1000|128|9",
        "unknown kernel|||invalid|T (3)|42|||1|",
    ]
    assert "1.60 us waiting" in work.clprof("summary", name).stdout
    assert [(path.name, path.read_bytes()) for path in work.folder.iterdir()] == [(name, before)]


def test_wall_time_covers_every_call(work):
    name = database(work, NVPROF + "INSERT INTO KIND_RUNTIME VALUES (133, 3000, 901000, 42, 5, 5);")
    assert work.json("summary", name)["devices"][0]["wall_ns"] == 900_000
    assert "still in cudaEventCreate" in str(work.json("explain", name)["devices"])


def test_nvprofs_ranges_and_unified_memory(work):
    more = """
        INSERT INTO StringTable VALUES (3, 'solve'), (4, 'never ends');
        CREATE TABLE KIND_MARKER(flags, timestamp, id, objectId, name);
        INSERT INTO KIND_MARKER VALUES (4, 1950, 1, x'2a0000000500000000000000', 0),
            (2, 1000, 1, x'2a0000000500000000000000', 3), (2, 1990, 2, x'2a0000000500000000000000', 4);
        CREATE TABLE KIND_UNIFIED_MEMORY_COUNTER(counterKind, value, start, "end", srcId, dstId);
        INSERT INTO KIND_UNIFIED_MEMORY_COUNTER
        VALUES (1, 4096, 2400, 2500, 0, 3), (4, 9, 2400, 2600, 0, 3);"""
    rows = [row for row in work.rows(database(work, NVPROF + more)) if row["status"] == "ok"]
    assert [(row["name"], row["bytes"], row["range"], row["device"]) for row in rows] == [
        ("copy host to device", "64", "solve", "T (3)"),
        ("k()", "", "never ends", "T (3)"),
        ("migrate host to device", "4096", "", "T (3)"),
    ]


NVPROF_CSV = """==7== NVPROF is profiling process 7, command: ./app
the program's own output
==7== Profiling result:
"Start","Duration","Grid X","Grid Y","Grid Z","Block X","Block Y","Block Z","Registers Per Thread",\
"Static SMem","Dynamic SMem","Size","Throughput","Device","Context","Stream","Name"
ms,us,,,,,,,,KB,B,MB,GB/s,,,,
500.000001,2.500000,,,,,,,,,,4.000000,2.000000,"Card (1)","1","7","[CUDA memcpy HtoD]"
503.000000,5.000000,64,2,1,128,1,1,20,0.500000,0,,,"Card (1)","1","7","smooth(float*) [110]"
"""


@pytest.mark.parametrize("form", [form for form in AS_PEOPLE_SAVE_IT if form != "quoted"])
@pytest.mark.parametrize("total", ["", "Total,7.5\n", ",7.5\n"])
def test_nvprofs_csv(work, form, total):
    name = work.save("trace.csv", AS_PEOPLE_SAVE_IT[form](NVPROF_CSV + total))
    assert read(work, name) == [
        "copy_h2d|copy host to device|0|2500|4194304|cuda|Card (1)|7||||",
        "kernel|smooth(float*)|2999999|5000||cuda|Card (1)|7|8192|2|1|20",
    ]
    assert "from the first command to the last" in work.clprof("summary", name).stdout


def test_nvprofs_csv_as_pandas_saves_it_keeps_its_streams(work):
    name = work.save("trace.csv", NVPROF_CSV.replace('"1","7"', "1.0,7.0"))
    assert [row["queue"] for row in work.rows(name)] == ["7", "7"]


def test_nvprofs_csv_without_its_streams_is_incomplete(work):
    name = work.save("trace.csv", NVPROF_CSV.replace('"Stream",', "").replace('"7",', ""))
    assert "no column Stream" in " ".join(work.info(name)["problems"])


def test_nvprofs_csv_is_incomplete_wherever_its_last_row_is_cut(work):
    row = NVPROF_CSV.splitlines()[-1].replace("503", "504")
    for length in range(1, len(row), 3):
        found = work.info(work.save("trace.csv", NVPROF_CSV + row[:length]))
        assert (found["complete"], found["launched"]) == (False, 2), row[:length]


@needs_nvprof
def test_what_the_real_nvprof_prints(work, resnet):
    work.clprof("convert", *resnet.work.logs(), "-o", "run.nvvp")

    def printed(*flags):
        return work.save("out.txt", work.run(REAL_NVPROF, "-i", "run.nvvp", *flags).stderr)

    def facts(name):
        columns = ("kind", "duration_ns", "bytes", "grid_x", "block_y", "registers")
        return [[row[each] for each in columns] for row in work.rows(name)]

    assert facts(printed("--print-gpu-trace", "--csv", "-u", "ns")) == facts(*resnet.work.logs()) != []
    # The export puts commands that overlap on further streams.
    assert {row["queue"] for row in work.rows("out.txt")} >= {"7", "13", "29"}
    for flags in ([], ["--csv"], ["--print-gpu-trace"]):
        assert "--print-gpu-trace --csv" in work.clprof("summary", printed(*flags), status=1).stderr


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ("UPDATE Version SET version = 99;", "its schema is of version 99"),
        ("ALTER TABLE KIND_MEMCPY DROP COLUMN bytes;", "MEMCPY has no column bytes"),
        (
            "CREATE TABLE KIND_MEM_DECOMPRESS(start, end); INSERT INTO KIND_MEM_DECOMPRESS VALUES (1, 2);",
            "MEM_DECOMPRESS is not read",
        ),
    ],
)
def test_a_database_that_is_not_all_understood_is_incomplete(work, change, problem):
    (found,) = work.info(database(work, NVPROF + change))["problems"]
    assert problem in found


def test_a_view_in_place_of_a_table_is_not_run(work):
    endless = """CREATE VIEW KIND_MEMSET AS
        WITH RECURSIVE n(start) AS (SELECT 1 UNION ALL SELECT start + 1 FROM n) SELECT * FROM n;"""
    assert work.info(database(work, NVPROF + endless))["launched"] == 3


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("CREATE TABLE other(x);", "not one of nvprof's"),
        (NVPROF + "INSERT INTO StringTable VALUES (77, zeroblob(2000000));", "1 MiB"),
    ],
    ids=["another program's", "huge value"],
)
def test_a_bad_database_gets_one_line(work, script, cause):
    (line,) = work.clprof("summary", database(work, script), status=1).stderr.splitlines()
    assert "old?#.nvprof" in line and cause in line


def test_a_cut_database_gets_one_line(work):
    path = work.folder / database(work, NVPROF)
    path.write_bytes(path.read_bytes()[:9000])
    (line,) = work.clprof("summary", path, status=1).stderr.splitlines()
    assert "cannot read the database" in line


def test_a_folder_gives_old_files_only_if_it_has_no_logs(work, sample):
    work.save("old.log", CSV)
    work.save("notes.txt", "notes")
    assert read(work, ".") == CSV_ROWS
    work.save("new.clprof", sample.log.read_bytes())
    assert work.rows(".") == sample.rows
