#include "core/lifecycle/on_demand.hpp"

#include <atomic>

#include "core/basics/per_process.hpp"
#include "core/process/process.hpp"

namespace clprof::shim {
namespace {

constinit std::atomic<bool> on_demand = false;
CLPROF_PER_PROCESS std::atomic<bool> has_woken = false;

}  // namespace

bool is_on_demand() { return on_demand; }
bool is_asleep() { return on_demand && !has_woken; }

void note_how_loaded() {
  on_demand = !environment("CLPROF_ON_DEMAND").empty() &&
              environment("LD_PRELOAD").find("libclprof") == std::string_view::npos;
}

void wake_up() { has_woken = true; }

}  // namespace clprof::shim
