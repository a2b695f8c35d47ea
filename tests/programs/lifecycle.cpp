// Ways for a process to split, end, or pull things from under the shim.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string_view>
#include <thread>

#include "program.hpp"

namespace {

void require_clean_end(pid_t child) {
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

// After 1,000 finished kernels, ends as the argument says.
void sudden_end() {
  const Device device;
  device.launch(1000);
  device.finish();
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(SIGSEGV, SIG_DFL);  // PoCL's compiler has put in its own
  const std::string_view how = arguments[0];
  if (how == "abort") std::abort();
  if (how == "segfault") *static_cast<volatile int*>(reinterpret_cast<void*>(8)) = 0;
  if (how == "kill") std::raise(SIGKILL);
  _exit(7);
}

void release_and_exit() {
  const Device device;
  device.launch();
  device.finish();  // PoCL cannot exit while it compiles
  device.launch(10);
  CL(clReleaseKernel(device.first));
  CL(clReleaseProgram(device.program));
  CL(clReleaseCommandQueue(device.queue));
  CL(clReleaseContext(device.context));
}

void return_from_main() { Device().launch(10); }

void exit_from_thread() {
  std::thread([] {
    Device().launch(10);
    std::exit(0);
  }).join();
}

void main_thread_ends_first() {
  static const Device device;
  device.launch(4);
  std::thread([main = pthread_self()] {
    pthread_join(main, nullptr);
    device.launch(6);
    std::puts("worker done");
  }).detach();
  pthread_exit(nullptr);
}

// With no preload, it is the worker that loads the layer.
void main_thread_never_calls() {
  std::thread([] {
    const Device device;
    device.launch(10);
    device.finish();
  }).detach();
  pthread_exit(nullptr);
}

void launch_in_exit_handler() {
  static const Device device;
  std::atexit([] {
    device.launch(6);
    device.finish();
  });
  device.launch(4);
  device.finish();
}

// Not allowed, but common. The signal comes after the argument's microseconds, most often inside a hook.
void exit_from_signal_handler() {
  const Device device;
  device.launch(100);
  std::signal(SIGALRM, [](int) { std::exit(5); });  // NOLINT(bugprone-signal-handler)
  const itimerval timer{.it_value = {.tv_usec = number_argument(0)}};
  setitimer(ITIMER_REAL, &timer, nullptr);
  for (;;) device.launch();
}

// Ten of `first` run, with no wait by the host; `second` never can. Ends when stdin does.
void stuck_kernel() {
  const Device device;
  cl_event last = nullptr;
  device.launch(9);
  Device::launch_on(device.queue, device.first, &last);
  Device::launch_on(device.queue, device.kernel("second"), nullptr, device.user_event());
  CL(clFlush(device.queue));
  while (status_of(last) != CL_COMPLETE) usleep(1000);
  std::puts("ready");
  std::getchar();
}

void stuck_read() {
  const Device device;
  cl_event gate = device.user_event();
  char byte = 0;
  CL(clEnqueueReadBuffer(device.queue, device.buffer(1), CL_TRUE, 0, 1, &byte, 1, &gate, nullptr));
}

// With an argument of 1, each child launches three of `second`.
void fork_while_launching() {
  const Device device;
  cl_kernel second = device.kernel("second");
  std::atomic<bool> done = false;
  std::atomic<long> launched = 0;
  const auto keep_launching = [&](cl_command_queue queue, cl_kernel kernel) {
    do {
      for (int i = 0; i < 10; ++i, ++launched) Device::launch_on(queue, kernel);
      CL(clFinish(queue));
      usleep(200);
    } while (!done);
  };
  std::thread one(keep_launching, device.new_queue(), device.kernel("first"));
  std::thread two(keep_launching, device.new_queue(), device.kernel("first"));
  while (launched < 100) usleep(1000);
  device.launch();
  for (long i = 0; i < number_argument(0); ++i) {
    const pid_t child = fork();
    if (child == 0) {
      for (long n = 0; n < 3 * number_argument(1); ++n) Device::launch_on(device.queue, second);
      std::exit(0);
    }
    require_clean_end(child);
  }
  done = true;
  one.join();
  two.join();
  device.finish();
  show("launched", launched + 1);
}

// A thread launches through the library in the second argument, so that each launch has its stack unwound.
void fork_and_load() {
  const Device device;
  void* const library = Device::made(dlopen(arguments[1], RTLD_NOW));
  const auto step = reinterpret_cast<void (*)(const Device&)>(Device::made(dlsym(library, "library_step")));
  const std::jthread launcher([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) step(device);
  });
  usleep(50'000);
  for (long i = 0; i < number_argument(0); ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(30);
      _exit(dlopen("libanl.so.1", RTLD_NOW) ? 0 : 1);
    }
    require_clean_end(child);
  }
}

void terminated_worker() {
  const Device device;
  device.launch(5);
  device.finish();
  std::signal(SIGTERM, SIG_DFL);
  const pid_t worker = fork();
  if (worker == 0) _exit(pause());
  device.launch(5);
  device.finish();
  kill(worker, SIGTERM);
  int status = 0;
  waitpid(worker, &status, 0);
  show("worker's signal", WTERMSIG(status));
}

// The arguments are the next program.
void exec() {
  const Device device;
  device.launch(5);
  device.finish();
  execv(arguments[0], arguments);
  REQUIRE(false);
}

// Every descriptor that was open, stderr too, becomes the file `data`.
void reuse_descriptors() {
  const Device device;
  device.launch(10);
  device.finish();
  const int data = open("data", O_RDWR | O_CREAT, 0666);
  for (int descriptor = 2; descriptor < 1024; ++descriptor) {
    if (descriptor != data && fcntl(descriptor, F_GETFD) >= 0) dup2(data, descriptor);
  }
  device.launch(20'000);
  device.finish();
}

void close_descriptors_and_move() {
  const Device device;
  device.launch(10);
  device.finish();
  // Directly, since ThreadSanitizer takes a number in another thread's own table for the same descriptor.
  for (int descriptor = 3; descriptor < 1024; ++descriptor) syscall(SYS_close, descriptor);
  REQUIRE(chdir("/") == 0);
  device.launch(20'000);
  device.finish();
}

}  // namespace

int main(int, char** argv) {
  return run_scenario(
      argv, {SCENARIO(sudden_end), SCENARIO(release_and_exit), SCENARIO(return_from_main),
             SCENARIO(exit_from_thread), SCENARIO(main_thread_ends_first), SCENARIO(main_thread_never_calls),
             SCENARIO(launch_in_exit_handler), SCENARIO(exit_from_signal_handler), SCENARIO(stuck_kernel),
             SCENARIO(stuck_read), SCENARIO(fork_while_launching), SCENARIO(fork_and_load),
             SCENARIO(terminated_worker), SCENARIO(exec), SCENARIO(reuse_descriptors),
             SCENARIO(close_descriptors_and_move)});
}
