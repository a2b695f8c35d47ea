// As a library: has other threads hold both of the dynamic loader's locks, one of them from a constructor.
// With -DPLUGIN it is that constructor's library, and with -DPROGRAM a program that launches meanwhile.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

void keep_waiting(void), hold_loader(void), release_loader(void);

#if defined(PLUGIN)

__attribute__((constructor)) static void start(void) { keep_waiting(); }

#elif defined(PROGRAM)

#include <unistd.h>

void start_driver(void), use_device(void);

static void first_launches(void) {
  use_device();  // first
}

static void later_launches(void) {
  use_device();  // later
}

// The argument is how many launches come before the locks are taken.
int main(int count, char** words) {
  start_driver();
  for (int i = atoi(words[count - 1]); i > 0; --i) first_launches(), usleep(1000);
  hold_loader();
  for (int i = 0; i < 100; ++i) later_launches();
  release_loader();
}

#else

static sem_t is_waiting, may_go_on;
static pthread_t opener, lister;

void keep_waiting(void) {
  sem_post(&is_waiting);
  sem_wait(&may_go_on);
}

static void* open_plugin(void* unused) {
  if (!dlopen("./plugin.so", RTLD_NOW)) abort();
  return unused;
}

static int visit_library(struct dl_phdr_info* library, size_t size, void* unused) {
  keep_waiting();
  return 1;
}

static void* list_libraries(void* unused) {
  dl_iterate_phdr(visit_library, NULL);
  return unused;
}

void hold_loader(void) {
  sem_init(&is_waiting, 0, 0);
  sem_init(&may_go_on, 0, 0);
  pthread_create(&opener, NULL, open_plugin, NULL);
  sem_wait(&is_waiting);
  pthread_create(&lister, NULL, list_libraries, NULL);
  sem_wait(&is_waiting);
}

void release_loader(void) {
  sem_post(&may_go_on);
  sem_post(&may_go_on);
  pthread_join(opener, NULL);
  pthread_join(lister, NULL);
}

#endif
