#include "analysis/kernels/counter_join.hpp"

#include <fmt/core.h>

#include "support/units.hpp"
#include "symbols/names.hpp"

namespace clprof::analysis {
namespace {

using input::CountedLaunch;

// The place of the launch's size among the kernel's, which is their number if it has no such size.
size_t rank_of_size(const KernelProfile& kernel, const CountedLaunch& launch) {
  return std::ranges::find_if(kernel.sizes,
                              [&](const LaunchSize& size) {
                                return size.first.site && size.grid() == launch.grid &&
                                       std::ranges::equal(size.first.shape.block, launch.block);
                              }) -
         kernel.sizes.begin();
}

void add_sums(KernelProfile& kernel, const CountedLaunch& launch) {
  for (const auto& [metric, count] : launch.sums) kernel.sums[metric] += count;
}

}  // namespace

// A return type may have template arguments of its own, so this is the last name before the parameters.
std::string_view function_name_of(std::string_view kernel) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)";
  size_t begin = 0, end = 0, depth = 0;
  for (size_t at = 0; at < kernel.size(); ++at) {
    const auto letter = static_cast<unsigned char>(kernel[at]);
    if (depth == 0 && kernel.substr(at).starts_with(kAnonymous)) {
      at += kAnonymous.size() - 1;
    } else if (letter == '<' || letter == '[' || letter == '>' || letter == ']') {
      depth += letter == '<' || letter == '[' ? 1 : depth != 0 ? -1 : 0;
    } else if (depth == 0 && letter == '(') {
      break;
    } else if (depth == 0 && (std::isalnum(letter) || letter == '_')) {
      begin = end == at ? begin : at;
      end = at + 1;
    }
  }
  return kernel.substr(begin, end - begin);
}

// Nsight Compute's demangled names lack namespaces and casts, so those are matched by function and size.
std::vector<std::string> join_counters(std::span<const CountedLaunch> counters,
                                       std::span<KernelProfile> kernels) {
  std::map<std::string_view, std::vector<KernelProfile*>> by_function;
  for (KernelProfile& kernel : kernels) by_function[function_name_of(kernel.name)].push_back(&kernel);
  uint64_t unmatched = 0;
  std::set<std::string> ambiguous;
  for (const CountedLaunch& launch : counters) {
    const std::string name = symbols::demangle(launch.kernel);
    const auto found = by_function.find(function_name_of(name));
    std::vector<KernelProfile*> fitting =
        found != by_function.end() ? found->second : std::vector<KernelProfile*>();
    const bool is_named =
        name != launch.kernel || std::ranges::count(fitting, name, &KernelProfile::name) != 0;
    std::erase_if(fitting, [&](const KernelProfile* each) {
      return is_named ? each->name != name : rank_of_size(*each, launch) == each->sizes.size();
    });
    unmatched += fitting.empty();
    if (fitting.size() > 1) ambiguous.emplace(function_name_of(name));
    if (fitting.size() != 1) continue;
    KernelProfile& kernel = *fitting[0];
    add_sums(kernel, launch);
    if (!kernel.counters || rank_of_size(kernel, launch) < rank_of_size(kernel, *kernel.counters))
      kernel.counters = launch;
  }
  std::vector<std::string> notices;
  if (unmatched != 0)
    notices.push_back(fmt::format("{} of the {} counted launches fit no kernel of the run",
                                  format_count(unmatched), format_count(counters.size())));
  for (const std::string& function : ambiguous) {
    notices.push_back(
        fmt::format("the counters of {} fit several kernels of the run, so they are left out; export "
                    "them with --print-kernel-base mangled",
                    function));
  }
  return notices;
}

std::vector<KernelProfile> kernels_of(std::span<const CountedLaunch> counters) {
  std::map<std::string, KernelProfile> by_name;
  for (const CountedLaunch& launch : counters) {
    const std::string name = symbols::demangle(launch.kernel);
    KernelProfile& kernel = by_name.try_emplace(name, KernelProfile{.name = name}).first->second;
    ++kernel.calls;
    add_sums(kernel, launch);
    kernel.total = saturating_add(kernel.total, static_cast<Time>(std::min<double>(
                                                    launch.duration_ns.value_or(0), model::kLongestRun)));
    if (!kernel.counters || launch.duration_ns > kernel.counters->duration_ns) kernel.counters = launch;
  }
  std::vector<KernelProfile> all;
  all.reserve(by_name.size());
  for (auto& [name, kernel] : by_name) all.push_back(std::move(kernel));
  std::ranges::stable_sort(all, std::greater(),
                           [](const KernelProfile& each) { return std::pair(each.total, each.flops()); });
  return all;
}

}  // namespace clprof::analysis
