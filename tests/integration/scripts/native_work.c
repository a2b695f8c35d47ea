// Host work in known places, for the sampler. It is built as a program and as a library.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <alloca.h>
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static volatile long sink;

static double used_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

APART void spin(long passes) {
  for (long i = 0; i < passes; ++i) sink += i;  // spins
}

// By the thread's own clock, so that it gets its samples on a busy machine too.
#define SPIN_FOR(seconds) \
  for (const double end = used_seconds() + (seconds); used_seconds() < end;) spin(1000000)

APART void aligned(size_t size) {
  _Alignas(64) volatile char block[64];
  volatile char* const more = alloca(size);
  SPIN_FOR(0.3);
  block[0] = more[0] = 0;
}

APART void roomy(void) {
  volatile char block[40000];
  SPIN_FOR(0.3);
  aligned(100);
  block[0] = 0;
}

APART void compute(void) {
  SPIN_FOR(0.3);
  roomy();
  ++sink;
}

APART void doze(void) {
  struct timespec time = {1, 0};
  sink += nanosleep(&time, NULL);
}

APART void rest(void) {
  doze();
  ++sink;
}

APART void reload(void) {
  for (const double end = used_seconds() + 1; used_seconds() < end;) {
    void* const library = dlopen("./work.so", RTLD_NOW);
    ((void (*)(long))dlsym(library, "spin"))(20000);
    dlclose(library);
  }
}

static int may_use_perf(void) {
  struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE, .size = sizeof event, .exclude_kernel = 1};
  return prctl(PR_GET_SECCOMP) == 0 && syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) >= 0;
}

static void use_the_device(void) {
  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  clFinish(clCreateCommandQueue(clCreateContext(NULL, 1, &device, NULL, NULL, NULL), device, 0, NULL));
}

// Each argument is one thing to do.
int main(int count, char** words) {
  if (strcmp(words[1], "perf") == 0) return may_use_perf() ? 0 : 77;
  if (strcmp(words[1], "first") != 0) use_the_device();
  for (int i = 1; i < count; ++i) {
    if (strcmp(words[i], "compute") == 0) compute();
    if (strcmp(words[i], "rest") == 0) rest();
    if (strcmp(words[i], "reload") == 0) reload();
    if (strcmp(words[i], "device") == 0) use_the_device();
    // Only a process of one thread may ask for this.
    if (strcmp(words[i], "unshare") == 0) printf("%d\n", unshare(CLONE_VM));
    if (strcmp(words[i], "leave") == 0) puts("left"), pthread_exit(NULL);
  }
  return 0;
}
