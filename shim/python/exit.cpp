#include "python/exit.hpp"

#include "core/basics/clock.hpp"
#include "core/basics/keep_errno.hpp"
#include "core/process/process.hpp"
#include "core/session.hpp"

namespace clprof::shim {
namespace {

constinit std::atomic<int (*)()> python_is_initialized = nullptr;

// Only the stable ABI is used, so this works on releases whose frames we cannot read.
template <class Result = void*, class... Args>
Result stable_abi(const char* name, Args... args) {
  return reinterpret_cast<Result (*)(Args...)>(find_in_python(name))(args...);
}

void* at_python_exit(void*, void*) {
  const KeepErrno keep_errno;
  // The driver may be waiting for a callback that needs the GIL.
  void* const thread = stable_abi("PyEval_SaveThread");
  catch_up_before_exit();
  stable_abi<void>("PyEval_RestoreThread", thread);
  // Before 3.12.1, a thread crashes if its first turn comes after the interpreter has been freed, and our
  // last write to the log would give it that turn. While we hold the GIL, no other can be started.
  guarded([] { wait_for_new_threads(now() + 100 * kMillisecond); });
  return stable_abi("Py_BuildValue", "");
}

// Its module locks cannot be taken from the middle of their own code, which keeps that table.
bool is_inside_importlib() {
  void* const globals = stable_abi("PyEval_GetGlobals");
  return globals && stable_abi("PyDict_GetItemString", globals, "_blocking_on");
}

bool has_raised(const char* exception) {
  return stable_abi<int>("PyErr_ExceptionMatches", *static_cast<void**>(find_in_python(exception))) != 0;
}

// On Python's main thread, between two instructions, or else as finalization begins.
int register_exit_handler(void*) {
  const KeepErrno keep_errno;
  if (is_inside_importlib()) {
    stable_abi<int>("Py_AddPendingCall", register_exit_handler, nullptr);
    return 0;
  }
  constexpr int kTakesNoArguments = 4;
  static constinit struct {
    const char* name = "clprof_at_exit";
    void* (*function)(void*, void*) = at_python_exit;
    int flags = kTakesNoArguments;
    const char* documentation = nullptr;
  } method;
  void* const module = stable_abi("PyImport_ImportModule", "atexit");
  void* const name = module ? stable_abi("PyUnicode_FromString", "register") : nullptr;
  void* const handler = name ? stable_abi("PyCFunction_NewEx", &method, nullptr, nullptr) : nullptr;
  void* const result =
      handler ? stable_abi("PyObject_CallMethodObjArgs", module, name, handler, nullptr) : nullptr;
  for (void* const object : {result, handler, name, module}) stable_abi<void>("Py_DecRef", object);
  if (result) return 0;
  // Any other is the program's own, from a signal handler that ran during the import.
  if (!has_raised("PyExc_ImportError") && !has_raised("PyExc_RecursionError")) return -1;
  stable_abi<void>("PyErr_Clear");
  return 0;
}

void watch_python() {
  const auto is_initialized = reinterpret_cast<int (*)()>(find_in_python("Py_IsInitialized"));
  if (!is_initialized || !is_initialized() || python_is_initialized.exchange(is_initialized)) return;
  pin_library(reinterpret_cast<void*>(is_initialized));
  stable_abi<int>("Py_AddPendingCall", register_exit_handler, nullptr);
}

bool has_python_ended() {
  const auto is_initialized = python_is_initialized.load();
  return is_initialized && !is_initialized();
}

}  // namespace

constinit const Backend kPythonExitBackend{.hurries_exit = has_python_ended, .when_recording = watch_python};

}  // namespace clprof::shim
