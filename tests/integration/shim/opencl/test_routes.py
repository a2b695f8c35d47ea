"""However a program reaches OpenCL, each of its commands is recorded exactly once."""

import re
import shutil

import pytest
from harness import FAKES, PROGRAMS, SHIM
from outputs import columns, shown
from scenarios import EXTENSIONS, LAUNCH, OPENER, POCL, fake, unchanged_output

SYSTEM_LOADER = "libOpenCL.so.1"
PLAIN_LOADER = FAKES / "libplain_loader.so"
PLUGIN = PROGRAMS / "libplugin.so"
PLAIN_PLUGIN = FAKES / "libplugin_on_plain_loader.so"
INTERPOSER = PROGRAMS / "libinterposer.so"
ASAN_HOST = PROGRAMS / "launch_asan"


def assert_launches(work, count):
    assert len(work.logs()) == 1
    assert columns(work.rows(), "name", "status") == [("first", "ok")] * count


@pytest.mark.parametrize(
    "command",
    [
        pytest.param([LAUNCH, "plain", 5], id="linked"),
        pytest.param([OPENER, "loaders", SYSTEM_LOADER], id="dlsym"),
        pytest.param([OPENER, "global_loader", SYSTEM_LOADER], id="dlsym in the global scope"),
        pytest.param([OPENER, "plugins", PLUGIN], id="private loader"),
        pytest.param([OPENER, "plugin_look_up", PLUGIN], id="dlsym in a private scope"),
        pytest.param([OPENER, "deep_plugin", PLUGIN], id="RTLD_DEEPBIND"),
    ],
)
def test_system_loader(work, command):
    work.record(*command, env=POCL)
    assert_launches(work, 5)


@pytest.mark.parametrize(
    ("scenario", "library"),
    [
        ("loaders", PLAIN_LOADER),
        ("global_loader", PLAIN_LOADER),
        ("plugins", PLAIN_PLUGIN),
        ("plugin_look_up", PLAIN_PLUGIN),
    ],
)
def test_loader_without_layers(work, scenario, library):
    work.record(OPENER, scenario, library, env=fake())
    assert_launches(work, 5)


def test_layer_without_preloading(work):
    work.run(LAUNCH, "plain", 5, env=POCL | {"OPENCL_LAYERS": SHIM})
    assert_launches(work, 5)


def test_layer_named_and_preloaded(work):
    work.record(LAUNCH, "plain", 5, env=POCL | {"OPENCL_LAYERS": SHIM})
    assert_launches(work, 5)


def test_layer_wraps_extension_functions(work):
    work.run(EXTENSIONS, "command_buffer", env=fake() | {"OPENCL_LAYERS": SHIM})
    assert columns(work.rows(), "call", "status") == [("clEnqueueCommandBufferKHR", "ok")] * 2


def test_two_loaders_with_layers(work):
    system = re.search(r"libOpenCL\.so\.1 => (\S+)", work.run("ldd", LAUNCH).stdout)[1]
    renamed = shutil.copy(system, work.folder / "libOpenCL-1234.so")
    work.record(OPENER, "loaders", SYSTEM_LOADER, renamed, env=POCL)
    assert_launches(work, 10)


@pytest.mark.parametrize(
    "arguments",
    [
        ["loaders", SYSTEM_LOADER, PLAIN_LOADER],
        ["plugins", PLUGIN, PLAIN_PLUGIN],
        ["plugins", PLAIN_PLUGIN, PLUGIN],
    ],
)
def test_two_unlike_loaders(work, arguments):
    work.record(OPENER, *arguments, env=fake())
    assert_launches(work, 10)


@pytest.mark.parametrize("loader", [SYSTEM_LOADER, PLAIN_LOADER])
def test_loader_closed_with_commands_pending(work, loader):
    work.record(OPENER, "closed_loader", loader, env=fake())
    assert_launches(work, 5)


def test_call_with_no_loader_is_an_error(work):
    result = work.record(OPENER, "no_loader", SHIM)
    assert (result.stdout, result.stderr, work.logs()) == ("finish: -59\n", "", [])


@pytest.mark.skipif(not ASAN_HOST.exists(), reason="the compiler has no AddressSanitizer")
@pytest.mark.parametrize("route", ["LD_PRELOAD", "OPENCL_LAYERS"])
def test_host_with_address_sanitizer(work, route):
    options = {"ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0", route: SHIM}
    work.run(ASAN_HOST, "plain", 500, env=fake() | options)
    assert_launches(work, 500)


def test_other_look_ups_are_unchanged(work):
    found, absent = "1 0 0", "0 1 0"  # the symbol, an error that names it, an error left over
    assert shown(unchanged_output(work, OPENER, "look_ups", PLUGIN)) == {
        "default": found,
        "next": found,
        "absent": absent,
        "default with no loader": absent,
        "next with no loader": absent,
        "program with no loader": absent,
        "libc": absent,
        "plugin finds itself": "1",
        "plugin finds its loader": "1",
        "plugin stays private": absent,
        "loader stays private": absent,
        "through the plugin": found,
        "parent": "1",
    }


@pytest.mark.parametrize(
    "preloads", [f"{SHIM} {INTERPOSER}", f"{INTERPOSER} {SHIM}"], ids=["after", "before"]
)
def test_another_preloaded_library_keeps_its_place(work, preloads):
    env = POCL | {"LD_PRELOAD": preloads}
    assert work.run(OPENER, "look_ups", PLUGIN, env=env).stdout.count("interposed getppid") == 1
    assert work.run(LAUNCH, "plain", 5, env=env).stdout.count("interposed clFinish") == 1
    assert_launches(work, 5)
