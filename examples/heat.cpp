// Implicit heat equation: each time step runs Jacobi iterations on the device until they converge.
//
//     g++ -O2 -g examples/heat.cpp -o heat -lOpenCL
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

namespace {

constexpr size_t kSide = 256, kCells = kSide * kSide, kBytes = kCells * sizeof(float);
constexpr const char* kSource = R"(
kernel void relax(global const float* start, global const float* guess, global float* next) {
  size_t x = get_global_id(0), y = get_global_id(1), n = get_global_size(0);
  float around = guess[y * n + (x + 1) % n] + guess[y * n + (x + n - 1) % n] +
                 guess[(y + 1) % n * n + x] + guess[(y + n - 1) % n * n + x];
  next[y * n + x] = (start[y * n + x] + around) / 5;
})";

void check(cl_int error) {
  if (error == CL_SUCCESS) return;
  std::fprintf(stderr, "OpenCL error %d\n", error);
  std::exit(1);
}

class Solver {
 public:
  Solver() {
    cl_platform_id platform = nullptr;
    cl_device_id device = nullptr;
    check(clGetPlatformIDs(1, &platform, nullptr));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
    cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    queue_ = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
    const char* source = kSource;
    cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
    check(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr));
    relax_ = clCreateKernel(program, "relax", nullptr);
    for (cl_mem* buffer : {&start_, &guess_, &next_})
      *buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, kBytes, nullptr, nullptr);
  }

  void solve(std::vector<float>& heat) {
    for (cl_mem buffer : {start_, guess_})
      check(clEnqueueWriteBuffer(queue_, buffer, CL_TRUE, 0, kBytes, heat.data(), 0, nullptr, nullptr));
    for (float change = 1; change > 1e-3F;) {
      iterate();
      change = read_back(heat);
    }
  }

 private:
  void iterate() {
    const size_t size[] = {kSide, kSide};
    check(clSetKernelArg(relax_, 0, sizeof(cl_mem), &start_));
    check(clSetKernelArg(relax_, 1, sizeof(cl_mem), &guess_));
    check(clSetKernelArg(relax_, 2, sizeof(cl_mem), &next_));
    check(clEnqueueNDRangeKernel(queue_, relax_, 2, nullptr, size, nullptr, 0, nullptr, nullptr));
    std::swap(guess_, next_);
  }

  // Returns the largest change.
  float read_back(std::vector<float>& heat) {
    check(clEnqueueReadBuffer(queue_, guess_, CL_TRUE, 0, kBytes, latest_.data(), 0, nullptr, nullptr));
    float change = 0;
    for (size_t i = 0; i < kCells; ++i) change = std::max(change, std::abs(latest_[i] - heat[i]));
    heat.swap(latest_);
    return change;
  }

  cl_command_queue queue_ = nullptr;
  cl_kernel relax_ = nullptr;
  cl_mem start_ = nullptr, guess_ = nullptr, next_ = nullptr;
  std::vector<float> latest_ = std::vector<float>(kCells);
};

// Eight burners go round in a circle.
void add_burners(std::vector<float>& heat, int step) {
  for (int burner = 0; burner < 8; ++burner) {
    const double angle = 0.05 * step + burner * M_PI / 4;
    const double x = 128 + 80 * std::cos(angle), y = 128 + 80 * std::sin(angle);
    for (size_t row = 0; row < kSide; ++row) {
      for (size_t column = 0; column < kSide; ++column) {
        const double distance = std::hypot(static_cast<double>(column) - x, static_cast<double>(row) - y);
        heat[row * kSide + column] += static_cast<float>(std::exp(-distance / 4));
      }
    }
  }
}

}  // namespace

int main() {
  Solver solver;
  std::vector<float> heat(kCells);
  for (int step = 0; step < 200; ++step) {
    add_burners(heat, step);
    solver.solve(heat);
  }
  std::printf("the hottest cell is at %.2f\n", *std::max_element(heat.begin(), heat.end()));
}
