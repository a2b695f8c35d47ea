"""Launches go on while other threads hold the dynamic loader's locks, or load and unload libraries."""

import sys
from collections import Counter
from pathlib import Path

import pytest
from cuda_scenarios import WITH_CUPTI, needs_cuda
from harness import BUILD, FAKES, HOST_CC, SCRIPTS, SHIM
from scenarios import fake
from stack_scenarios import place, python

BUSY_LOADER = SCRIPTS / "busy_loader.c"
# Binding a call at its first use takes the loader's lock, with or without us.
BOUND = {"LD_BIND_NOW": 1}

OPENCL = """
int clGetPlatformIDs(unsigned, void*, unsigned*);
void start_driver(void) { unsigned count; clGetPlatformIDs(0, 0, &count); }
"""
CUDA = """
int cublasCreate_v2(void**), cublasSgemm_v2(void*), cudaDeviceSynchronize(void), cuInit(int);
static void* handle;
void start_driver(void) { cuInit(0); cublasCreate_v2(&handle); }
void use_device(void) { cublasSgemm_v2(handle); cudaDeviceSynchronize(); }
"""
PYTHON_PROGRAM = """\
import ctypes, sys
loader, device = ctypes.CDLL("./libbusy.so"), ctypes.CDLL("./libdevice.so")
hold, release, use_device = loader.hold_loader, loader.release_loader, device.use_device
device.start_driver()
for _ in range(int(sys.argv[1])): use_device()
hold()
for _ in range(100): use_device()
release()
"""
CHURN = """
#include <dlfcn.h>
#include <pthread.h>
void use_device(void);
static _Atomic int is_done;
static void* churn(void* unused) {
  while (!is_done) dlclose(dlopen("./libbusy.so", RTLD_NOW | RTLD_GLOBAL));
  return unused;
}
int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, churn, 0);
  for (int i = 0; i < 2000; ++i) use_device();
  is_done = 1;
  return pthread_join(thread, 0);
}
"""


def build(work, output, *arguments):
    shared = ["-shared", "-fPIC"] * output.endswith(".so")
    work.run(*HOST_CC, "-g", "-pthread", *shared, *arguments, "-Wl,--allow-shlib-undefined", "-o", output)


def opencl(work):
    build(work, "libdevice.so", SCRIPTS / "use_device.c", work.save("start.c", OPENCL), "-lOpenCL")
    return fake(), ""


def cuda(work):
    folders = [BUILD / "pytorch" / "2.11.0" / "lib", FAKES / "cuda"]
    if not (blas := folders[0] / "libcublas.so.13").exists():
        pytest.skip("the stand-in for cuBLAS comes with PyTorch; see docs/testing.md")
    libraries = [blas, folders[1] / "libcudart.so.13", folders[1] / "libcuda.so.1"]
    build(work, "libdevice.so", work.save("device.c", CUDA), *libraries)
    return WITH_CUPTI | {"LD_LIBRARY_PATH": ":".join(map(str, folders))}, "cublasSgemm"


each_api = pytest.mark.parametrize("api", [opencl, pytest.param(cuda, marks=needs_cuda)])
each_mode = pytest.mark.parametrize("stacks", ["auto", "full"])
# After enough of them, libunwind has taken over from libgcc.
each_start = pytest.mark.parametrize("launches_before", [0, 200])


def record_while_held(work, stacks, env, *command):
    build(work, "libbusy.so", BUSY_LOADER)
    build(work, "plugin.so", "-DPLUGIN", BUSY_LOADER, "./libbusy.so")
    build(work, "program", "-DPROGRAM", BUSY_LOADER, "./libbusy.so", "./libdevice.so")
    work.record(*command, env=env | BOUND | {"CLPROF_STACKS": stacks})
    rows = work.rows()
    assert {row["status"] for row in rows} == {"ok"}
    return rows


def calls_below(work, function):
    folded = work.clprof("convert", *work.logs(), "--to", "folded", "-o", "-").stdout
    return [line for line in folded.splitlines() if function in line]


@each_api
@each_mode
@each_start
def test_native_stacks(work, api, stacks, launches_before):
    env, operator = api(work)
    rows = record_while_held(work, stacks, env, "./program", launches_before)
    assert Counter(row["operator"] for row in rows) == {operator: launches_before + 100}
    assert len(calls_below(work, "later_launches")) == 1


@each_api
@each_mode
@each_start
def test_python_stacks(work, api, stacks, launches_before):
    env, operator = api(work)
    script = work.save("program.py", PYTHON_PROGRAM)
    rows = record_while_held(work, stacks, env, sys.executable, script, launches_before)
    assert Counter(row["operator"] for row in rows) == {operator: launches_before + 100}
    assert len(calls_below(work, "program.py:7")) == 1


def test_a_libgcc_that_lists_the_libraries_to_unwind(work):
    """conda's is built for an old glibc, which has no other way."""
    libgcc = Path(python("3.11")).parents[1] / "lib" / "libgcc_s.so.1"
    if "dl_iterate_phdr" not in work.run("nm", "--dynamic", "--undefined-only", libgcc, status=None).stdout:
        pytest.skip(f"{libgcc} is not of that kind")
    env, _ = opencl(work)
    assert (
        len(record_while_held(work, "full", env | {"LD_PRELOAD": f"{SHIM}:{libgcc}"}, "./program", 0)) == 100
    )
    assert len(calls_below(work, "later_launches")) == 1


@pytest.mark.parametrize("sandbox", [[], ["./sandbox", "kill", 310]], ids=["", "with no process_vm_readv"])
def test_libraries_come_and_go_on_another_thread(work, sandbox):
    build(work, "sandbox", SCRIPTS / "sandbox.c")
    env, _ = opencl(work)
    build(work, "libbusy.so", BUSY_LOADER)
    build(work, "churn", work.save("churn.c", CHURN), "./libdevice.so")
    work.record(*sandbox, "./churn", env=env)
    launch = place(SCRIPTS / "use_device.c", "clFinish(queue)) abort();")
    assert Counter(row["source"] for row in work.rows()) == {launch: 2000}


def test_a_library_with_only_the_old_kind_of_hash_table_has_its_functions_named(work):
    opencl(work)
    source = "void use_device(void); void CLBlastSaxpy(void) { use_device(); }"
    build(work, "libclblast.so", work.save("blas.c", source), "./libdevice.so", "-Wl,--hash-style=sysv")
    main = "void CLBlastSaxpy(void); int main(void) { CLBlastSaxpy(); }"
    build(work, "program", work.save("main.c", main), "./libclblast.so")
    work.record("./program", env=fake())
    assert [row["operator"] for row in work.rows()] == ["CLBlastSaxpy"]
