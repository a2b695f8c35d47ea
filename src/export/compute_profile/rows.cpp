#include "export/compute_profile/rows.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "settings/legacy_names.hpp"
#include "support/text.hpp"

namespace clprof::exports {
namespace {

using model::Command;
using model::Kind;

std::string microseconds(model::Time time) { return fmt::format("{}.{:03}", time / 1000, time % 1000); }

std::string since_epoch(const Command& command, model::Time time) {
  const model::Process& process = *command.site->process;
  return fmt::format("{:x}", std::max<uint64_t>(process.start_wall_time + (time - process.start), 1));
}

std::string if_known(uint64_t value) { return value != 0 ? std::to_string(value) : ""; }
std::string if_kernel(const Command& command, uint64_t value) {
  return command.site->kind == Kind::kernel ? std::to_string(value) : "";
}
std::string unknown(const Command&, size_t) { return {}; }

// The format has no quoting, so what would end a field or start a formula is changed.
std::string as_field(const std::string& text) {
  std::string field = printable(text);
  std::ranges::replace_if(
      field, [](char letter) { return std::string_view(",;\"[]").find(letter) != std::string::npos; }, '_');
  const size_t first = field.find_first_not_of(' ');
  return first == std::string::npos || std::string_view("=+-@#").find(field[first]) != std::string::npos
             ? "'" + field
             : field;
}

std::string method(const Command& command, size_t) {
  const model::Site& site = *command.site;
  if (site.kind == Kind::kernel) return as_field(*site.symbol);
  if (site.kind == Kind::fill) return "memset";
  const char* const direction = site.kind == Kind::copy_h2d   ? "HtoD"
                                : site.kind == Kind::copy_d2h ? "DtoH"
                                : site.kind == Kind::copy_h2h ? "HtoH"
                                                              : "DtoD";
  return fmt::format("memcpy{}{}", direction,
                     model::traits(site.api).legacy_copies_were_all_async || !site.blocking ? "async" : "");
}

std::string host_memory(const Command& command, size_t) {
  const model::Memory memory =
      command.site->kind == Kind::copy_h2d ? command.site->from_memory : command.site->to_memory;
  return memory == model::Memory::pageable ? "0" : memory == model::Memory::pinned ? "1" : "";
}

struct Option {
  const char* option;  // null for a column that is always there
  LegacyRows::Field field;
};

// In the order of the columns, which does not follow the config's.
std::vector<Option> all_options() {
  const auto grid = [](const Command& c, size_t axis) { return if_known(c.grid(axis)); };
  return {
      {"timestamp", {"timestamp", "", [](const Command& c, size_t) { return microseconds(c.start); }}},
      {"gpustarttimestamp",
       {"gpustarttimestamp", "", [](const Command& c, size_t) { return since_epoch(c, c.start); }}},
      {"gpuendtimestamp",
       {"gpuendtimestamp", "", [](const Command& c, size_t) { return since_epoch(c, c.end()); }}},
      {nullptr, {"method", "", method}},
      {nullptr, {"gputime", "", [](const Command& c, size_t) { return microseconds(c.duration); }}},
      {nullptr,
       {"cputime", "",
        [](const Command& c, size_t) {
          return c.call_end != model::kNoTime ? microseconds(c.call_end - c.call_start) : "";
        }}},
      {"gridsize", {"gridsize", "XY", grid}},
      {"gridsize3d", {"gridsize", "XYZ", grid}},
      {"threadblocksize",
       {"threadblocksize", "XYZ",
        [](const Command& c, size_t axis) { return if_known(c.shape.block[axis]); }}},
      {"dynsmemperblock",
       {"dynsmemperblock", "",
        [](const Command& c, size_t) { return if_kernel(c, c.shape.dynamic_shared); }}},
      {"stasmemperblock",
       {"stasmemperblock", "", [](const Command& c, size_t) { return if_kernel(c, c.site->static_shared); }}},
      {"regperthread",
       {"regperthread", "", [](const Command& c, size_t) { return if_known(c.site->registers); }}},
      {nullptr, {"occupancy", "", unknown}},
      {"streamid",
       {"streamid", "", [](const Command& c, size_t) { return std::to_string(c.queue().number); }}},
      {"cacheconfigexecuted", {"cacheconfigexecuted", "", unknown}},
      {"cacheconfigrequested", {"cacheconfigrequested", "", unknown}},
      {"memtransfersize",
       {"memtransfersize", "", [](const Command& c, size_t) { return if_known(c.shape.bytes); }}},
      {"memtransferdir",
       {"memtransferdir", "",
        [](const Command& c, size_t) {
          return if_known(c.site->kind == Kind::copy_h2d ? 1 : c.site->kind == Kind::copy_d2h ? 2 : 0);
        }}},
      {"memtransferhostmemtype", {"memtransferhostmemtype", "", host_memory}},
  };
}

}  // namespace

LegacyRows::LegacyRows(const settings::LegacyConfig& config, bool csv, model::Api names)
    : ignored_(config.ignored), csv_(csv), names_(names) {
  for (auto& [option, field] : all_options()) {
    if (option && (!config.has(option) || (field.axes == "XY" && config.has("gridsize3d")))) continue;
    for (const auto& [cuda, opencl] : settings::kLegacyNames) {
      if (model::traits(names).had_own_legacy_names && field.name == cuda) field.name = opencl;
    }
    fields_.push_back(field);
  }
}

bool LegacyRows::has_method(Kind kind) {
  return kind == Kind::kernel || kind == Kind::fill || model::is_copy(kind);
}

std::string LegacyRows::header(const model::Device& device, size_t context) const {
  std::string text;
  for (const std::string& option : ignored_) {
    text += fmt::format("NV_Warning: Ignoring the invalid profiler config option: {}\n", as_field(option));
  }
  const std::string_view api = model::traits(names_).legacy_prefix;
  text += fmt::format("# {0}_PROFILE_LOG_VERSION 2.0\n# {0}_DEVICE {1} {2}\n# {0}_CONTEXT {3}\n", api,
                      device.ordinal, as_field(device.name), context);
  if (csv_) text += fmt::format("# {}_PROFILE_CSV 1\n", api);
  std::vector<std::string> columns;
  for (const Field& field : fields_) {
    if (field.axes.empty()) columns.push_back(field.name);
    for (const char axis : field.axes) columns.push_back(field.name + axis);
  }
  return text + fmt::format("# TIMESTAMPFACTOR {:016}\n{}\n", 0, fmt::join(columns, ","));
}

std::string LegacyRows::row(const Command& command) const {
  std::string text;
  for (const Field& field : fields_) {
    const std::string first = field.value(command, 0);
    std::string values = first;
    for (size_t axis = 1; axis < field.axes.size(); ++axis)
      values.append(csv_ ? "," : ", ") += field.value(command, axis);
    if (csv_) {
      text.append(values) += ',';
    } else if (!first.empty()) {
      text += fmt::format("{}=[ {} ] ", field.name, values);
    }
  }
  if (csv_) text.erase(text.find_last_not_of(',') + 1);
  return text + '\n';
}

}  // namespace clprof::exports
