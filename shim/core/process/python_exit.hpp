// In some releases of CPython, a daemon thread that runs after the interpreter has ended uses freed memory.
// Alone, the process is mostly gone before that. Our wait at exit would give the thread its turn.
#pragma once

namespace clprof::shim {

// Takes the loader's lock.
void protect_python_at_exit();

}  // namespace clprof::shim
