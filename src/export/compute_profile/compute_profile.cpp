#include "export/compute_profile/compute_profile.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <map>
#include <set>

#include "export/compute_profile/rows.hpp"
#include "export/not_shown.hpp"
#include "model/per_index.hpp"
#include "support/external_sorter.hpp"

namespace clprof::exports {
namespace {

using model::Command;
using settings::LegacyConfig;
using settings::LegacyRequest;

// A context on one device, which has its own header.
struct Section {
  const model::Queue* queue;
  LegacyRows rows;
  std::string path{};  // empty if all go to one output
  size_t number = 0;
};

const LegacyRequest* request_of(const model::Queue& queue) {
  const auto& requests = queue.process->legacy_requests;
  const auto found = std::ranges::find(requests, queue.device->api, &LegacyRequest::api);
  return found != requests.end() ? &*found : nullptr;
}

// Sorts commands into sections, and writes each in turn.
class LegacyExporter : public Exporter {
 public:
  void command(const Command& command) override {
    const std::optional<size_t>& section = section_of_queue_.get(command.queue());
    if (!section) return;
    const model::Kind kind = command.site->kind;
    if (command.status != model::Status::ok) {
      not_shown_.add(model::to_string(command.status));
    } else if (!LegacyRows::has_method(kind)) {
      not_shown_.add(model::to_string(kind));
    } else if (is_for_nvvp_ && (command.duration == 0 || kind == model::Kind::copy_h2h)) {
      not_shown_.add(command.duration == 0 ? "of zero duration" : "copy_h2h");
    } else {
      sorter_.add({*section, command});
    }
  }

 protected:
  // `describe(queue, number)` gives a new section, or none if its commands are not wanted.
  LegacyExporter(const model::Model& model, bool is_for_nvvp, auto&& describe) : is_for_nvvp_(is_for_nvvp) {
    std::set<std::array<size_t, 3>> found;
    std::map<std::pair<size_t, model::Api>, size_t> counts;
    const auto key = [](const model::Queue& queue) {
      return std::array<size_t, 3>{queue.process->index, queue.context, queue.device->index};
    };
    std::vector<std::pair<Section, std::array<size_t, 3>>> all;
    for (const model::Queue& queue : model.queues) {
      if (!found.insert(key(queue)).second) continue;
      const size_t number = is_for_nvvp ? all.size() : counts[{queue.process->index, queue.device->api}]++;
      if (std::optional<Section> section = describe(queue, number))
        all.emplace_back(std::move(*section), key(queue)).first.number = number;
    }
    std::ranges::stable_sort(all, {}, [](const auto& each) -> const std::string& { return each.first.path; });
    std::map<std::array<size_t, 3>, size_t> places;
    for (auto& [section, its_key] : all) {
      places[its_key] = sections_.size();
      sections_.push_back(std::move(section));
    }
    for (const model::Queue& queue : model.queues) {
      if (const auto place = places.find(key(queue)); place != places.end())
        section_of_queue_.get(queue) = place->second;
    }
  }

  // `output_for(section)` is asked when a section begins, after all before it is written.
  void write(auto&& output_for) {
    OutputFile* out = nullptr;
    std::string text;
    size_t begun = 0;
    const auto flush = [&] {
      if (out) out->write(text);
      text.clear();
    };
    const auto begin_until = [&](size_t end) {
      for (; begun < end; ++begun) {
        flush();
        const Section& section = sections_[begun];
        out = &output_for(section);
        text = section.rows.header(*section.queue->device, section.number + 1);
      }
    };
    sorter_.drain([&](const Item& item) {
      begin_until(item.section + 1);
      text += sections_[item.section].rows.row(item.command);
      if (text.size() > OutputFile::kWriteSize) flush();
    });
    begin_until(sections_.size());
    flush();
  }

  std::vector<std::string> notices() const { return not_shown_.notices("the COMPUTE_PROFILE log"); }

 private:
  struct Item {
    size_t section;
    Command command;
  };
  struct Key {
    std::pair<size_t, model::Time> operator()(const Item& item) const {
      return {item.section, item.command.start};
    }
  };

  bool is_for_nvvp_;
  std::vector<Section> sections_;
  model::PerIndex<std::optional<size_t>> section_of_queue_;
  ExternalSorter<Item, Key> sorter_;
  NotShown not_shown_;
};

// nvvp takes only the CSV form, with CUDA's names, a start and a stream.
class NvvpLog final : public LegacyExporter {
 public:
  NvvpLog(const model::Model& model, OutputFile& out) : LegacyExporter(model, true, describe), out_(out) {}

  std::vector<std::string> finish() override {
    write([&](const Section&) -> OutputFile& { return out_; });
    return notices();
  }

 private:
  static std::optional<Section> describe(const model::Queue& queue, size_t) {
    const LegacyRequest* const request = request_of(queue);
    LegacyConfig config = settings::parse_legacy_config(
        request && !request->config.empty()
            ? request->config
            : "gpuendtimestamp\ngridsize3d\nthreadblocksize\ndynsmemperblock\nstasmemperblock\n"
              "regperthread\nmemtransfersize");
    config.columns.insert(config.columns.end(), {"gpustarttimestamp", "streamid"});
    config.ignored.clear();
    return Section{&queue, LegacyRows(config, true, model::Api::cuda)};
  }

  OutputFile& out_;
};

std::string expand_path(const std::string& pattern, size_t context, uint32_t pid) {
  std::string path;
  for (size_t at = 0; at < pattern.size(); ++at) {
    const char next = pattern[at] == '%' ? pattern[at + 1] : '\0';
    path += next == 'd'   ? std::to_string(context)
            : next == 'p' ? std::to_string(pid)
                          : std::string(1, pattern[at]);
    at += next == 'd' || next == 'p' || next == '%';
  }
  return path;
}

class DriverLogs final : public LegacyExporter {
 public:
  DriverLogs(const model::Model& model, const DriverLogOptions& options)
      : LegacyExporter(model, false, [&](const model::Queue& queue, size_t number) {
          return describe(options, queue, number);
        }) {}

  std::vector<std::string> finish() override {
    std::optional<OutputFile> out;
    std::vector<std::string> written;
    write([&](const Section& section) -> OutputFile& {
      if (!written.empty() && written.back() == section.path) return *out;
      if (out) out->commit();
      return out.emplace(written.emplace_back(section.path));
    });
    if (out) out->commit();
    return notices();
  }

 private:
  static std::optional<Section> describe(const DriverLogOptions& options, const model::Queue& queue,
                                         size_t number) {
    const model::Api api = queue.device->api;
    const LegacyRequest* const recorded = request_of(queue);
    if (!recorded && !queue.process->legacy_requests.empty()) return std::nullopt;
    const LegacyRequest request = recorded ? *recorded : LegacyRequest{};
    const LegacyConfig config = settings::parse_legacy_config(options.config.value_or(request.config));

    std::string pattern = options.path.empty() ? request.path : options.path;
    if (pattern.empty()) pattern = fmt::format("{}_profile_%d.log", model::to_string(api));
    std::string path = expand_path(pattern, number, queue.process->pid);
    if (std::error_code ignored;
        options.path.empty() && recorded && std::filesystem::is_directory(queue.process->folder, ignored)) {
      path = std::filesystem::path(queue.process->folder) / path;
    }
    options.check_path(path);
    return Section{&queue, LegacyRows(config, config.csv.value_or(request.csv), api), path};
  }
};

}  // namespace

std::unique_ptr<Exporter> create_compute_profile(const model::Model& model, OutputFile& out, const Options&) {
  return std::make_unique<NvvpLog>(model, out);
}

std::unique_ptr<Exporter> create_driver_logs(const model::Model& model, const DriverLogOptions& options) {
  return std::make_unique<DriverLogs>(model, options);
}

}  // namespace clprof::exports
