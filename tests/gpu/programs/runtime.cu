// Launches, copies and endings, through a statically linked CUDA runtime.
#include <cuda_profiler_api.h>
#include <unistd.h>

#include <chrono>
#include <thread>
#include <vector>

#include "scenario.hpp"

__device__ unsigned long long device_time() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

extern "C" {
__global__ void tick() {}
__global__ void other() {}
__global__ void cooperative() {}
__global__ void extended() {}
__global__ void spin(unsigned long long nanoseconds) {
  for (const unsigned long long start = device_time(); device_time() - start < nanoseconds;) {
  }
}
__global__ void shaped(int* out) {
  __shared__ volatile int fixed[64];
  fixed[threadIdx.x] = threadIdx.y;
  __syncthreads();
  *out = fixed[(threadIdx.x + *out) % 8];
}
__global__ void faulty(int* nowhere) { *nowhere = 1; }
}

namespace {

constexpr unsigned long long kMillisecond = 1'000'000;

void launch(void (*kernel)(), long times, cudaStream_t stream = nullptr) {
  for (long i = 0; i < times; ++i) kernel<<<1, 1, 0, stream>>>();
  CHECK(cudaGetLastError());
}

void launch_and_wait(void (*kernel)(), long times) {
  launch(kernel, times);
  CHECK(cudaDeviceSynchronize());
}

void known() {
  constexpr size_t kBytes = 1 << 20;
  int *first, *second, *pinned;
  std::vector<char> pageable(kBytes);
  CHECK(cudaMalloc(&first, kBytes));
  CHECK(cudaMalloc(&second, kBytes));
  CHECK(cudaMallocHost(&pinned, kBytes));
  CHECK(cudaMemcpy(first, pageable.data(), kBytes, cudaMemcpyHostToDevice));
  CHECK(cudaMemcpyAsync(first, pinned, kBytes, cudaMemcpyHostToDevice));
  CHECK(cudaMemset(first, 0, kBytes));
  CHECK(cudaMemcpy(second, first, kBytes, cudaMemcpyDeviceToDevice));
  CHECK(cudaMemcpy(pinned, second, kBytes, cudaMemcpyDeviceToHost));
  count("copy_h2d", 2), count("fill", 1), count("copy_d2d", 1), count("copy_d2h", 1);

  launch(tick, 1000);
  for (int i = 0; i < 11; ++i) spin<<<1, 1>>>(2 * kMillisecond);
  shaped<<<dim3(2, 3, 4), dim3(8, 4, 2), 512>>>(first);
  CHECK(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(cooperative), 1, 1, nullptr, 0, nullptr));
  cudaLaunchConfig_t config{};
  config.gridDim = config.blockDim = dim3(1);
  CHECK(cudaLaunchKernelExC(&config, reinterpret_cast<void*>(extended), nullptr));
  CHECK(cudaDeviceSynchronize());
  count("tick", 1000), count("spin", 11), count("shaped", 1), count("cooperative", 1), count("extended", 1);
  count("kernel", 1014);

  cudaFuncAttributes attributes{};
  CHECK(cudaFuncGetAttributes(&attributes, shaped));
  figure("registers", attributes.numRegs);
  figure("static_shared_bytes", attributes.sharedSizeBytes);
  figure("spin_ns", 2 * kMillisecond);
  figure("bytes", kBytes);
}

void threads() {
  std::vector<std::thread> all;
  for (int i = 0; i < 16; ++i) {
    all.emplace_back([] {
      launch(tick, 500, cudaStreamPerThread);
      CHECK(cudaStreamSynchronize(cudaStreamPerThread));
    });
  }
  for (std::thread& thread : all) thread.join();
  count("tick", 16 * 500);
}

void exit_with_work_queued() {
  for (int i = 0; i < 100; ++i) spin<<<1, 1>>>(kMillisecond);
  CHECK(cudaGetLastError());
  count("spin", 100);
}

void reset_with_work_queued() {
  exit_with_work_queued();
  CHECK(cudaDeviceReset());
  launch_and_wait(tick, 10);
  count("tick", 10);
}

void pageable_downloads() {
  int *on_device, value;
  CHECK(cudaMalloc(&on_device, sizeof value));
  for (int i = 0; i < 20; ++i) {
    spin<<<1, 1>>>(5 * kMillisecond);
    CHECK(cudaMemcpyAsync(&value, on_device, sizeof value, cudaMemcpyDeviceToHost));
  }
  count("spin", 20), count("copy_d2h", 20);
}

// For CLPROF_START=api.
void rounds() {
  for (int round = 0; round < 20; ++round) {
    launch_and_wait(other, 5);
    CHECK(cudaProfilerStart());
    launch_and_wait(tick, 50);
    CHECK(cudaProfilerStop());
    usleep(150'000);
  }
  count("tick", 20 * 50), count("other", 0);
}

void early_and_late() {
  launch_and_wait(tick, 10);
  sleep(6);
  launch_and_wait(other, 10);
  count("tick", 10), count("other", 10);
}

// The pause lets the times be collected, which a fault or a kill would cost.
void settled_work() {
  launch_and_wait(tick, 1000);
  sleep(1);
  count("tick", 1000);
}

void fault() {
  settled_work();
  figure("faulty_line", __LINE__ + 1);
  faulty<<<1, 1>>>(nullptr);
  CHECK(cudaDeviceSynchronize() != cudaErrorIllegalAddress);
}

void wait_to_be_killed() {
  settled_work();
  spin<<<1, 1>>>(20'000 * kMillisecond);
  // Some file systems get the log only every 50 ms.
  usleep(300'000);
  std::puts("ready");
  CHECK(cudaDeviceSynchronize());
}

constexpr long kBatch = 2000, kBatches = 50;

double nanoseconds_per_launch() {
  launch_and_wait(tick, kBatch);
  const auto start = std::chrono::steady_clock::now();
  for (long i = 0; i < kBatches; ++i) launch_and_wait(tick, kBatch);
  const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
  return taken.count() / (kBatch * kBatches);
}

void rate() {
  figure("ns", nanoseconds_per_launch());
  count("tick", kBatch * (kBatches + 1));
}

// For CLPROF_START=api.
void phases() {
  figure("before", nanoseconds_per_launch());
  CHECK(cudaProfilerStart());
  figure("during", nanoseconds_per_launch());
  CHECK(cudaProfilerStop());
  figure("after", nanoseconds_per_launch());
  count("tick", kBatch * (kBatches + 1));
}

}  // namespace

int main(int, char** argv) {
  return run_scenario(argv, {SCENARIO(known), SCENARIO(threads), SCENARIO(exit_with_work_queued),
                             SCENARIO(reset_with_work_queued), SCENARIO(pageable_downloads), SCENARIO(rounds),
                             SCENARIO(early_and_late), SCENARIO(fault), SCENARIO(wait_to_be_killed),
                             SCENARIO(rate), SCENARIO(phases)});
}
