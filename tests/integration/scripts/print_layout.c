// Prints two rows of shim/python/layout.hpp from an interpreter's own headers, and then the constants.
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>

#define AT(type, member) printf("%zu ", offsetof(type, member))
#define CONSTANT(name, type, member) printf(#name " = %zu\n", offsetof(type, member))

#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <opcode.h>
#ifndef RETURN_CONST
#define RETURN_CONST RETURN_VALUE
#endif

static void print_threads_layout(void) {
  printf("%d ", PY_MINOR_VERSION);
#if PY_MINOR_VERSION < 11
  AT(PyThreadState, thread_id);
#else
  AT(PyThreadState, native_thread_id);
#endif
#if PY_MINOR_VERSION < 12
  AT(_PyRuntimeState, ceval.gil);
#else
  AT(PyInterpreterState, ceval.gil);
#endif
  AT(PyInterpreterState, gc.collecting);
#if PY_MINOR_VERSION == 9
  AT(PyCodeObject, co_lnotab), AT(PyFrameObject, f_executing), printf("1 {0 0 0}\n");
#elif PY_MINOR_VERSION == 10
  AT(PyCodeObject, co_linetable), AT(PyFrameObject, f_state), printf("%d {0 0 0}\n", FRAME_EXECUTING);
#else
  AT(PyCodeObject, co_linetable), printf("0 0 {%d %d %d}\n", RETURN_VALUE, RETURN_CONST, RETURN_GENERATOR);
#endif
}

int main(void) {
  printf("%d ", PY_MINOR_VERSION);
#if PY_MINOR_VERSION < 11
  AT(PyThreadState, frame), printf("-1 ");
  AT(PyFrameObject, f_back), AT(PyFrameObject, f_code), AT(PyFrameObject, f_lasti), printf("0 ");
  AT(PyFrameObject, f_globals), AT(PyFrameObject, f_localsplus);
#elif PY_MINOR_VERSION < 13
  AT(PyThreadState, cframe), AT(_PyCFrame, current_frame);
  AT(_PyInterpreterFrame, previous), AT(_PyInterpreterFrame, f_code);
  AT(_PyInterpreterFrame, prev_instr), AT(_PyInterpreterFrame, owner);
#else
  AT(PyThreadState, current_frame), printf("-1 ");
  AT(_PyInterpreterFrame, previous), AT(_PyInterpreterFrame, f_executable);
  AT(_PyInterpreterFrame, instr_ptr), AT(_PyInterpreterFrame, owner);
#endif
#if PY_MINOR_VERSION >= 11
  AT(_PyInterpreterFrame, f_globals), AT(_PyInterpreterFrame, localsplus);
#endif
  AT(PyCodeObject, co_filename), AT(PyCodeObject, co_name);
#if PY_MINOR_VERSION < 11
  printf("0 "), AT(PyCodeObject, co_firstlineno), AT(PyCodeObject, co_nlocals), printf("0 0 ");
#else
  AT(PyCodeObject, co_qualname), AT(PyCodeObject, co_firstlineno);
  AT(PyCodeObject, co_nlocalsplus), AT(PyCodeObject, co_code_adaptive), AT(PyCodeObject, _co_firsttraceable);
#endif
  printf("%zu %zu\n", sizeof(PyASCIIObject), sizeof(PyCompactUnicodeObject));
  print_threads_layout();
#if PY_MINOR_VERSION < 11
  CONSTANT(kFirstThread, PyInterpreterState, tstate_head);
#endif
#if PY_MINOR_VERSION == 11
  CONSTANT(kOuterCFrame, _PyCFrame, previous);
#endif
  CONSTANT(kNextThread, PyThreadState, next), CONSTANT(kBytesData, PyBytesObject, ob_sval);
  CONSTANT(kGilHolder, struct _gil_runtime_state, last_holder),
      CONSTANT(kGilLocked, struct _gil_runtime_state, locked);
  CONSTANT(kGilSwitches, struct _gil_runtime_state, switch_number);
  printf("kGilFields = %zu\n",
         sizeof(struct _gil_runtime_state) - 2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t)));
  CONSTANT(kObjectType, PyObject, ob_type), CONSTANT(kTupleSize, PyVarObject, ob_size);
  CONSTANT(kStringLength, PyASCIIObject, length), CONSTANT(kStringState, PyASCIIObject, state);
  CONSTANT(kCellValue, PyCellObject, ob_ref);
  CONSTANT(kTypeName, PyTypeObject, tp_name), CONSTANT(kTypeDealloc, PyTypeObject, tp_dealloc);
  CONSTANT(kTypeBases, PyTypeObject, tp_mro);
  return 0;
}
