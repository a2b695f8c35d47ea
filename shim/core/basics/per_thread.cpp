#include "core/basics/per_thread.hpp"

#include <pthread.h>

#include <mutex>
#include <optional>
#include <utility>

#include "core/basics/per_process.hpp"

namespace clprof::shim {
namespace {

CLPROF_PER_PROCESS std::mutex numbering_types;
constinit size_t types_numbered = 0;
constinit std::optional<pthread_key_t> objects_key;

}  // namespace

ThreadObjects::Object& ThreadObjects::place_for(std::atomic<size_t>& index) {
  const auto destroy_all = [](void*) {
    for (size_t at = 0; mine && at < mine->objects_.size(); ++at) {
      if (const Object object = mine->objects_[at]; object.address) object.destroy(object.address);
    }
    delete std::exchange(mine, nullptr);
  };

  const std::lock_guard lock(numbering_types);
  if (index == 0) index = ++types_numbered;
  if (pthread_key_t key; !objects_key && pthread_key_create(&key, destroy_all) == 0) objects_key = key;
  if (!mine) {
    mine = new ThreadObjects();
    if (objects_key) pthread_setspecific(*objects_key, mine);
  }
  return mine->objects_[index];
}

}  // namespace clprof::shim
