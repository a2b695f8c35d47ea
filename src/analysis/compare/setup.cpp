#include "analysis/compare/setup.hpp"

#include <fmt/format.h>

namespace clprof::analysis {
namespace {

using SetupValues = std::set<std::string>;

// A cluster's job has too many hosts to name.
std::string first_few_of(SetupValues words, std::string_view between = ", ") {
  constexpr size_t kMostNamed = 4;
  words.erase("");
  const size_t named = std::min(words.size(), kMostNamed);
  const std::string text = fmt::format(
      "{}", fmt::join(words.begin(), std::next(words.begin(), static_cast<ptrdiff_t>(named)), between));
  return named == words.size() ? text : fmt::format("{} and {} more", text, words.size() - named);
}

std::string in_any_run(std::span<const Setup> side, Aspect aspect) {
  SetupValues values;
  for (const Setup& setup : side) {
    if (const auto found = setup.find(aspect); found != setup.end()) values.insert(found->second);
  }
  return first_few_of(values, " or ");
}

}  // namespace

std::string_view to_string(Aspect aspect) {
  constexpr std::array<std::string_view, 8> kAspects{"device",    "compute units", "driver",   "host",
                                                     "processes", "profiler",      "sampling", "steps"};
  return kAspects[static_cast<size_t>(aspect)];
}

Setup setup_of(const model::Trace& trace, const std::set<const model::Device*>& devices, bool is_sampled) {
  std::map<Aspect, SetupValues> words;
  std::map<std::string, size_t> device_counts;
  for (const model::Device* device : devices) {
    if (!device->name.empty()) ++device_counts[device->name];
    if (device->compute_units != 0)
      words[Aspect::compute_units].insert(std::to_string(device->compute_units));
    words[Aspect::driver].insert(device->driver);
  }
  for (const auto& [name, count] : device_counts)
    words[Aspect::device].insert(count == 1 ? name : fmt::format("{} x {}", count, name));
  size_t processes = 0;
  for (const model::InputReport* report : trace.reports()) {
    if (!trace.filter().keeps(*report->process)) continue;
    ++processes;
    words[Aspect::host].insert(report->process->host);
    words[Aspect::profiler].insert(report->is_imported ? report->format : "clprof");
  }
  Setup setup{{Aspect::processes, std::to_string(processes)}, {Aspect::sampling, is_sampled ? "on" : "off"}};
  for (const auto& [aspect, all] : words) {
    if (std::string text = first_few_of(all); !text.empty()) setup[aspect] = std::move(text);
  }
  return setup;
}

std::vector<Difference> differences_between(std::span<const Setup> before, std::span<const Setup> after) {
  std::set<Aspect> aspects;
  for (const Setup& setup : before) {
    for (const auto& entry : setup) aspects.insert(entry.first);
  }
  std::vector<Difference> found;
  for (const Aspect aspect : aspects) {
    // Another device has other compute units as a matter of course.
    if (aspect == Aspect::compute_units && !found.empty()) continue;
    Difference each{aspect, in_any_run(before, aspect), in_any_run(after, aspect)};
    if (!each.after.empty() && each.before != each.after) found.push_back(std::move(each));
  }
  return found;
}

}  // namespace clprof::analysis
