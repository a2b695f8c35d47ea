// Hands the host a wrapper in place of each extension function that we know.
#include <algorithm>
#include <utility>

#include "core/basics/spare_stack.hpp"
#include "core/linking/libraries.hpp"
#include "core/processor/processor.hpp"
#include "core/session.hpp"
#include "opencl/extensions/extension.hpp"
#include "opencl/routes/routes.hpp"

namespace clprof::shim::opencl {
namespace {

constexpr size_t kMaxParameters = 14;
// Each platform has its own version of a function, and each of those needs a wrapper with its own address.
constexpr size_t kMaxWrapped = 256;

struct Wrapped {
  const Driver* cl;
  const Extension* extension;
  void* function;
};
constinit std::array<std::atomic<const Wrapped*>, kMaxWrapped> wrapped{};

template <size_t>
using WordAt = Word;

template <size_t... kIndex>
Word invoke_with(void* function, [[maybe_unused]] const Word* arguments, std::index_sequence<kIndex...>) {
  return reinterpret_cast<Word (*)(WordAt<kIndex>...)>(function)(arguments[kIndex]...);
}

constexpr auto kInvokers = []<size_t... kCount>(std::index_sequence<kCount...>) {
  return std::array{+[](void* function, const Word* arguments) {
    return invoke_with(function, arguments, std::make_index_sequence<kCount>());
  }...};
}
(std::make_index_sequence<kMaxParameters + 1>());

using processor::kArgumentRegisters;

[[gnu::noinline]] Word dispatch(size_t slot, std::array<Word, kMaxParameters>& arguments,
                                const Word* on_stack) {
  const Wrapped& call = *wrapped[slot];
  const size_t count = call.extension->parameters;
  if (count > kArgumentRegisters)
    std::copy_n(on_stack, count - kArgumentRegisters, arguments.begin() + kArgumentRegisters);
  return with_room([&] {
    return call.extension->handle(
        {*call.cl, call.extension->name, {arguments.data(), count}, kInvokers[count], call.function});
  });
}

// The arguments that find no register lie where the caller's stack pointer was.
template <size_t kSlot, size_t... kIndex>
Word wrapper(WordAt<kIndex>... in_registers) {
  std::array<Word, kMaxParameters> arguments{in_registers...};
  entry_caller = __builtin_return_address(0);
  return dispatch(kSlot, arguments, static_cast<const Word*>(__builtin_dwarf_cfa()));
}

template <size_t kSlot, size_t... kIndex>
constexpr auto wrapper_at(std::index_sequence<kIndex...>) {
  return &wrapper<kSlot, kIndex...>;
}

constexpr auto kWrappers = []<size_t... kSlot>(std::index_sequence<kSlot...>) {
  return std::array{wrapper_at<kSlot>(std::make_index_sequence<kArgumentRegisters>())...};
}
(std::make_index_sequence<kMaxWrapped>());

void* wrapper_for(const Driver& cl, const Extension& extension, void* function) {
  for (size_t slot = 0; slot < kMaxWrapped; ++slot) {
    const Wrapped* taken = wrapped[slot];
    if (!taken) {
      auto fresh = std::make_unique<Wrapped>(Wrapped{&cl, &extension, function});
      if (wrapped[slot].compare_exchange_strong(taken, fresh.get())) taken = fresh.release();
    }
    if (taken->extension == &extension && taken->function == function)
      return reinterpret_cast<void*>(kWrappers[slot]);
  }
  return nullptr;
}

void report_unrecorded(const char* name) {
  static constinit std::array<std::atomic<const char*>, 32> reported{};
  const char* const interned = intern(name);
  for (std::atomic<const char*>& slot : reported) {
    const char* seen = nullptr;
    if (slot.compare_exchange_strong(seen, interned)) break;
    if (seen == interned) return;
  }
  if (Session* const session = Session::get()) {
    session->report_loss(std::string("commands made through the extension function ") + name +
                         " are not recorded");
  }
}

void* wrap(const Driver& cl, const char* name, void* function) {
  if (!name || !function || is_ours(function)) return function;
  if (is_hooked(name)) return hooked_entry(cl.next(), name) ? hooked_entry(cl.wrappers(), name) : function;
  const log::QuietScope quiet;
  void* result = nullptr;
  guarded([&] {
    for (const Extension& extension : known_extensions()) {
      if (std::string_view(name) == extension.name) result = wrapper_for(cl, extension, function);
    }
    if (!result && std::string_view(name).starts_with("clEnqueue")) report_unrecorded(name);
  });
  return result ? result : function;
}

}  // namespace

void* hook::clGetExtensionFunctionAddress(const Driver& cl, const char* name) {
  return wrap(cl, name, cl.clGetExtensionFunctionAddress(name));
}

void* hook::clGetExtensionFunctionAddressForPlatform(const Driver& cl, cl_platform_id platform,
                                                     const char* name) {
  return wrap(cl, name, cl.clGetExtensionFunctionAddressForPlatform(platform, name));
}

}  // namespace clprof::shim::opencl
