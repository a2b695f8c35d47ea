#include "analysis/memory/words.hpp"

#include <fmt/format.h>

#include <span>

#include "support/text.hpp"
#include "support/units.hpp"
#include "symbols/owners.hpp"

namespace clprof::analysis {
namespace {

std::string as_list(std::vector<std::string> parts) {
  const std::string last = parts.back();
  parts.pop_back();
  return parts.empty() ? last : fmt::format("{} and {}", fmt::join(parts, ", "), last);
}

// "a.py:3 (2.00 GB), a.py:9 (1.00 GB) and 4 more"
std::string largest_holders(const MemoryPool& pool, const std::string& by) {
  constexpr size_t kMostNamed = 3;
  std::vector<std::string> parts;
  for (const MemoryRow& row : std::span(pool.rows).first(std::min(pool.rows.size(), kMostNamed)))
    parts.push_back(fmt::format("{} ({})", label_of(row, by), format_bytes(row.held.bytes)));
  if (pool.rows.size() > kMostNamed) parts.push_back(format_count(pool.rows.size() - kMostNamed) + " more");
  return as_list(std::move(parts));
}

// "2.00 GB of activations, 1.00 GB of parameters and 3.00 MB of other memory"
std::string roles_in_words(const MemoryPool& pool) {
  std::vector<std::string> parts;
  for (const MemoryRow& row : pool.rows) {
    const char* const noun = row.name == "optimizer" ? " state" : row.name == "other" ? " memory" : "";
    if (row.held.bytes > 0)
      parts.push_back(fmt::format("{} of {}{}", format_bytes(row.held.bytes), row.name, noun));
  }
  return as_list(std::move(parts));
}

std::string failure_in_words(const MemoryUse& use, const MemoryChange& failure) {
  const model::Site& site = *failure.site;
  const std::string line = site.source_line();
  const std::string who = printable(!line.empty()        ? model::file_name(line)
                                    : site.operators     ? *site.operators
                                    : site.call->empty() ? "the program"
                                                         : *site.call);
  const std::string what =
      site.kind != model::Kind::allocation ? "launched a command whose buffers did not fit"
      : failure.bytes == 0                 ? "asked for memory and was refused"
                           : fmt::format("asked for {}{} and was refused", format_bytes(failure.bytes),
                                         failure.level == MemoryLevel::host ? " of the host's memory" : "");
  return fmt::format(
      "At {}, {}{} {} ({}){}.", format_duration(failure.time), who,
      failure.process->rank ? fmt::format(" in rank {}", *failure.process->rank) : "", what,
      model::memory_error_name(site.api, failure.error),
      use.failures > 1 ? fmt::format(", the last of {} failures", format_count(use.failures)) : "");
}

}  // namespace

std::string label_of(const MemoryRow& row, const std::string& by) {
  constexpr size_t kLongest = 60;
  if (!row.site) return "unrecorded code";
  const model::Frame* const frame = symbols::frame_in_tables(*row.site);
  if (frame && by == "line" && frame->line != 0)
    return printable(symbols::short_source(*frame, *row.site->process));
  return ellipsized(printable(frame && by == "function" ? *frame->function : row.name), kLongest);
}

std::string headline_of(const MemoryUse& use) {
  if (use.devices.empty()) return "No allocation was recorded.";
  const bool is_at_failure = use.moment == Moment::failure && use.failure;
  const DeviceUseOfMemory& device =
      *std::ranges::max_element(use.devices, {}, [&](const DeviceUseOfMemory& each) {
        return std::pair(is_at_failure && each.totals.device == use.failure->device, each.own.held);
      });
  const std::string size = device.totals.describe(&DeviceMemory::Amount::now);
  const std::string subject =
      use.devices.size() > 1 ? printable(use.model->title_of(*device.totals.device)) : "the device";
  const std::string doubt = use.moment == Moment::peak ? device.totals.doubt_of_peak() : "";
  std::string text = is_at_failure ? failure_in_words(use, *use.failure) + " At that moment"
                     : use.moment == Moment::peak
                         ? fmt::format("At its {}, at {},", doubt.empty() ? "peak" : "highest known point",
                                       format_duration(device.own.time))
                     : use.moment == Moment::end ? "At the end"
                                                 : fmt::format("At {}", format_duration(device.own.time));
  text += fmt::format(" {} held {}.", subject, size);
  if (!device.own.rows.empty() && device.own.rows.front().held.bytes > 0) {
    text += use.by == kByRole ? fmt::format(" That was {}.", roles_in_words(device.own))
                              : fmt::format(" It was allocated by {}.", largest_holders(device.own, use.by));
  }
  if (!doubt.empty()) text += " " + doubt;
  return use.failure && !is_at_failure ? text + " " + failure_in_words(use, *use.failure) : text;
}

std::vector<std::string> limits_of(const MemoryUse& use, const model::Trace& trace) {
  const bool is_imported = std::ranges::any_of(trace.reports(), &model::InputReport::is_imported);
  std::vector<std::string> all = lacks_of(trace);
  if (use.devices.empty()) {
    const bool is_of_ascend =
        std::ranges::count(trace.model().devices, log::Api::ascendcl, &model::Device::api) != 0;
    all.emplace_back(
        is_of_ascend ? "torch_npu writes memory to files of its own, which clprof does not read."
        : is_imported
            ? "For memory, torch.profiler needs profile_memory=True, and Nsight Systems "
              "--cuda-memory-usage=true."
            : "Memory is not in a log that was recorded with CLPROF_MEMORY=0, or in a format before 1.4.");
    return all;
  }
  const auto any_device = [&](auto&& is_so) { return std::ranges::any_of(use.devices, is_so); };
  all.emplace_back("The driver's own memory, and that of other processes, cannot be seen.");
  if (any_device([](const DeviceUseOfMemory& each) { return each.totals.device->api == model::Api::opencl; }))
    all.emplace_back(
        "A buffer counts from when it is asked for, on the first device of its context, though the driver "
        "may place it later.");
  if (any_device([](const DeviceUseOfMemory& each) { return each.own.level == MemoryLevel::tensors; }))
    all.emplace_back("Tensors lie inside what PyTorch has reserved, so the two are not to be added.");
  if (std::ranges::any_of(trace.model().processes, &model::Process::is_windowed))
    all.emplace_back(
        "Recording was off for a part of the run. What the driver allocated or freed then may be missed.");
  return all;
}

}  // namespace clprof::analysis
