/* Start, stop and ranges for C and C++. There is nothing to link, and without clprof these do nothing. */
#ifndef CLPROF_H
#define CLPROF_H

#include <errno.h>
#include <unistd.h>

enum { CLPROF_ASK_START = 0x636c7001, CLPROF_ASK_STOP, CLPROF_ASK_PUSH, CLPROF_ASK_POP };

/* The preloaded library answers these requests. The C library knows none of them, and only sets errno. */
static __inline__ void clprof_ask(int request, const char* text) {
  const int before = errno;
  (void)pathconf(text, request);
  errno = before;
}

/* With CLPROF_START=api, recording is on only between these two. */
static __inline__ void clprof_start(void) { clprof_ask(CLPROF_ASK_START, ""); }
static __inline__ void clprof_stop(void) { clprof_ask(CLPROF_ASK_STOP, ""); }

/* A range of the calling thread. Ranges nest, and the name is copied. */
static __inline__ void clprof_range_push(const char* name) { clprof_ask(CLPROF_ASK_PUSH, name ? name : ""); }
static __inline__ void clprof_range_pop(void) { clprof_ask(CLPROF_ASK_POP, ""); }

#endif
