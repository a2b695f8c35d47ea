#include "launch/native_names.hpp"

#include "input/clprof/stacks.hpp"
#include "log/read/appendix.hpp"
#include "symbols/source_text.hpp"

namespace clprof::launch {
namespace {

struct NativeFrames {
  model::Process process;
  std::map<uint32_t, symbols::Binary> binaries;
  std::map<uint32_t, std::set<uint64_t>> addresses;
};

NativeFrames native_frames_of(log::LogReader& reader) {
  NativeFrames found;
  reader.read_definitions([&](const log::Entry& entry) {
    if (const auto process = entry.as<log::ProcessRecord>())
      found.process = {.local_log = symbols::ran_here(*process) ? reader.path() : "",
                       .start_wall_time = process->start_wall_time};
    if (const auto module = entry.as<log::ModuleRecord>())
      found.binaries[module->id] = input::binary_of(*module);
    if (const auto frame = entry.as<log::FrameRecord>(); frame && frame->module != 0)
      found.addresses[frame->module].insert(frame->address);
  });
  return found;
}

}  // namespace

void keep_native_names(const std::string& path, bool with_text) {
  constexpr size_t kLongestText = 200;
  log::LogReader reader(path);
  const bool is_gone = reader.status(log::Status::ended) != 0 || reader.status(log::Status::signal) != 0;
  if (!is_gone || reader.status(log::Status::stop_reason) != 0) return;
  NativeFrames found = native_frames_of(reader);
  if (found.addresses.empty() || reader.damage().any()) return;

  std::optional<log::Appendix> appendix;
  for (const auto& [module, addresses] : found.addresses) {
    const symbols::Symbols symbols(found.binaries[module]);
    const auto has_line = [&](uint64_t address) {
      return std::ranges::any_of(symbols.at(address), &symbols::Symbols::Place::line);
    };
    if (std::ranges::none_of(addresses, has_line)) continue;
    if (!appendix) appendix.emplace(reader);
    for (const uint64_t address : addresses) {
      for (const auto& [function, file, line, first_line] : symbols.at(address)) {
        model::Frame frame{
            .function = &function, .file = &file, .binary = &found.binaries[module].path, .line = line};
        const auto blocks = symbols::blocks_around(frame, found.process);
        const auto text_of = [&](uint32_t number) {
          frame.line = number;
          return with_text ? symbols::source_text(frame, found.process).substr(0, kLongestText) : "";
        };
        // The function's own block shows that the source was read, even if it has no other.
        std::vector<log::Block> known{{first_line, log::Block::Kind::function}};
        std::string headers;
        for (const log::Block& block : blocks.value_or(std::vector<log::Block>())) {
          known.push_back(block);
          if (block.kind == log::Block::Kind::loop) (headers += text_of(block.line)) += '\n';
        }
        appendix->add(log::NamedAddressRecord{module, address, function, file, line, first_line,
                                              text_of(line), blocks ? encoded(known) : "", headers});
      }
    }
  }
  if (appendix) appendix->finish();
}

}  // namespace clprof::launch
