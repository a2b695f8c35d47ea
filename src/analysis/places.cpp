#include "analysis/places.hpp"

#include "support/text.hpp"
#include "symbols/names.hpp"

namespace clprof::analysis {

const Place& Places::find(const model::Site& site) {
  std::string source = site.source_line();
  const std::string key = source.empty() ? "\n" + *site.call + "\n" + *site.name : source;
  const auto [entry, is_new] = all_.try_emplace(key);
  if (is_new) {
    std::string label = source.empty() ? short_name(site) : std::string(model::file_name(source));
    entry->second = {all_.size(), std::move(source), std::move(label), site.users_frame, site.process};
  }
  return entry->second;
}

const Place* Places::of(const model::HostStack& stack) {
  const model::Frame* const frame = stack.users_frame();
  if (!frame || frame->line == 0) return nullptr;
  return &find({.process = stack.process, .users_frame = frame});
}

std::string short_name(const model::Site& site) {
  constexpr size_t kLongest = 60;
  if (site.kind != model::Kind::kernel && !site.call->empty())
    return ellipsized(printable(*site.call), kLongest);
  return ellipsized(printable(symbols::shorten(*site.name, kLongest)), kLongest);
}

}  // namespace clprof::analysis
