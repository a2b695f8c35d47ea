// Prints a row of shim/stacks/python_layout.hpp from an interpreter's own headers, and then the constants.
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>

#define AT(type, member) printf("%zu ", offsetof(type, member))

#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

int main(void) {
  printf("%d ", PY_MINOR_VERSION);
#if PY_MINOR_VERSION < 11
  AT(PyThreadState, frame), printf("-1 ");
  AT(PyFrameObject, f_back), AT(PyFrameObject, f_code), AT(PyFrameObject, f_lasti), printf("0 ");
#elif PY_MINOR_VERSION < 13
  AT(PyThreadState, cframe), AT(_PyCFrame, current_frame);
  AT(_PyInterpreterFrame, previous), AT(_PyInterpreterFrame, f_code);
  AT(_PyInterpreterFrame, prev_instr), AT(_PyInterpreterFrame, owner);
#else
  AT(PyThreadState, current_frame), printf("-1 ");
  AT(_PyInterpreterFrame, previous), AT(_PyInterpreterFrame, f_executable);
  AT(_PyInterpreterFrame, instr_ptr), AT(_PyInterpreterFrame, owner);
#endif
  AT(PyCodeObject, co_filename), AT(PyCodeObject, co_name), AT(PyCodeObject, co_firstlineno);
#if PY_MINOR_VERSION < 11
  printf("0 0 ");
#else
  AT(PyCodeObject, co_code_adaptive), AT(PyCodeObject, _co_firsttraceable);
#endif
  printf("%zu %zu\n", sizeof(PyASCIIObject), sizeof(PyCompactUnicodeObject));
  AT(PyObject, ob_type), AT(PyTypeObject, tp_dealloc), AT(PyASCIIObject, length), AT(PyASCIIObject, state);
  return 0;
}
