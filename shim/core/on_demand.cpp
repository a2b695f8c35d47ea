#include "core/on_demand.hpp"

#include "core/process/process.hpp"

namespace clprof::shim {

constinit std::atomic<bool> sleeps = false;

namespace {

constinit std::atomic<bool> on_demand = false;

}  // namespace

bool is_on_demand() { return on_demand; }

void note_how_loaded() {
  sleeps = on_demand = !environment("CLPROF_ON_DEMAND").empty() &&
                       environment("LD_PRELOAD").find("libclprof") == std::string_view::npos;
}

void wake_up() { sleeps = false; }

void sleep_after_fork() { sleeps = is_on_demand(); }

}  // namespace clprof::shim
