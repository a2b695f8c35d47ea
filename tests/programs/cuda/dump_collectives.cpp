// Prints each collective in some logs: its device's ordinal, its number, its replay and its bytes.
#include <fmt/core.h>

#include "input/open.hpp"

namespace {

struct Printer final : clprof::model::Visitor {
  void collective(const clprof::model::Collective& each) override {
    fmt::print("[{}, {}, {}, {}]\n", each.site->queue->device->ordinal, each.number, each.replay, each.bytes);
  }
};

}  // namespace

int main(int count, char** arguments) try {
  Printer printer;
  clprof::input::open_trace({arguments + 1, arguments + count}).read({&printer});
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
