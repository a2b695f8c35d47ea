// The rule on waits and blocking copies that let the queue run empty.
#include <unordered_set>

#include "analysis/advice/rule.hpp"

namespace clprof::analysis::rules {
namespace {

using Group = Evidence::Group;
using model::Kind;

// The program itself asks for a tensor's value, and not in order to branch on it.
bool is_item(const model::Site& site) {
  return site.operators && site.operators->starts_with("aten::item") && !hidden_wait(site);
}

// The waits that a program may be able to do without.
class Waits {
 public:
  explicit Waits(const Evidence& run) : places_(run.places) {
    for (uint32_t number = 1; number < run.labels.size(); ++number) take(run.labels[number]);
  }

  // If the host works at length on what it has read, it needs that wait; but what follows a single
  // number is the next step. A library may make both kinds of wait below one line, so this goes by the whole
  // stack.
  bool can_drop(const model::Site& site) {
    const auto found = sites_.find(&site);
    if (found == sites_.end()) return false;
    const Line& line = lines_[places_.unskipped(site)];
    const bool reads = site.kind == Kind::sync ? line.reads || found->second.follows_read : is_read(site);
    const bool is_needed = reads && !is_item(site) && found->second.long_stretches > found->second.waits / 2;
    return line.waits >= kFewestInLoop && !is_needed;
  }
  // A few values, which can be kept on the device.
  bool is_small_read(const model::Site& site) const {
    return site.kind == Kind::copy_d2h && !large_.contains(&site);
  }

 private:
  struct Line {
    bool reads = false;
    uint64_t waits = 0;
  };
  struct Counts {
    uint64_t waits = 0;
    uint64_t long_stretches = 0;  // of host code after them
    bool follows_read = false;
  };

  static bool is_read(const model::Site& site) {
    return site.kind == Kind::copy_d2h || site.kind == Kind::map;
  }

  void take(const Label& label) {
    if (label.role == Role::host && label.site && label.site->kind == Kind::sync && label.after &&
        is_read(*label.after))
      sites_[label.site].follows_read = true;
    if (label.role == Role::work && is_read(*label.site)) {
      lines_[places_.unskipped(*label.site)].reads = true;
      if (label.is_long()) large_.insert(label.site);
    } else if (label.role == Role::call && label.site->waits_for_device()) {
      lines_[places_.unskipped(*label.site)].waits += label.count;
      sites_[label.site].waits += label.count;
    } else if (label.role == Role::host && label.is_long() && label.after &&
               label.after->waits_for_device()) {
      sites_[label.after].long_stretches += label.count;
    }
  }

  Places& places_;
  std::map<const Place*, Line> lines_;
  std::unordered_map<const model::Site*, Counts> sites_;
  std::unordered_set<const model::Site*> large_;
};

bool is_in_loop(const model::Frame& frame, const model::Process& process) {
  const model::SourceFile::Line* const line = process.line_of(frame);
  return line && std::ranges::count(line->blocks, log::Block::Kind::loop, &log::Block::kind) != 0;
}

// A function that is called once may still wait in a loop of its own.
bool is_called_often(const model::Site& site) {
  bool is_outside = false, has_loop = false;
  for (const model::Frame* frame = site.stack; frame; frame = frame->caller) {
    is_outside |= frame == site.unskipped_frame;
    if (!is_in_loop(*frame, *site.process)) continue;
    if (!is_outside) return false;
    has_loop = true;
  }
  return has_loop;
}

std::string change_of(const Sum& waits, bool is_copy) {
  const std::string on_copies = fmt::format(
      "Keep the values on the device and copy them once after the loop, or every so many passes. Or copy "
      "without blocking ({}), and wait for its event a pass later.",
      waits.in_python("is_blocking=False", "CL_FALSE"));
  const std::string on_cuda = fmt::format(
      "Wait once after the loop, or every so many passes.{}",
      waits.in_python(
          " In PyTorch, .item(), .cpu(), printing a tensor and .to(device) without non_blocking=True all "
          "wait.",
          is_copy ? " Or copy asynchronously into pinned memory, and wait for an event a pass later." : ""));
  return waits.by_api(
      {.opencl = is_copy ? std::string_view(on_copies)
                         : "Wait once after the loop: an in-order queue keeps the order by itself.",
       .cuda = on_cuda});
}

Advice in_words(const Sum& waits, bool drops_copies) {
  const bool is_copy = waits.site().kind != Kind::sync;
  const char* const what = is_copy ? "blocking copy" : "wait";
  const std::string times = waits.count_on_path == 1 ? "once" : format_count(waits.count_on_path) + " times";
  Advice advice{
      .rule = "sync_in_loop",
      .place = waits.place,
      .title = fmt::format("A {} in a loop drains the device{}", what, waits.at()),
      .evidence = fmt::format("{}{} let the queue run empty {}. The device then idled until the host had "
                              "woken and launched again.",
                              waits.name(), waits.has_other_places ? " and other waits" : "", times),
      .change = change_of(waits, is_copy),
      .premise = drops_copies ? "The forecast takes out the small copies, and all waits but the last."
                              : "The forecast takes out all waits but the last."};
  if (is_item(waits.site())) {
    advice.title = ".item() in a loop drains the device" + waits.at();
    advice.change =
        "Keep the value on the device, as in total += loss.detach(), and read it once every so many steps.";
  } else if (const std::optional<HiddenWait> hidden = hidden_wait(waits.site())) {
    advice.title = fmt::format("A {} inside {} drains the device{}", what, hidden->library, waits.at());
    advice.evidence =
        fmt::format("The line does not wait itself, but {} does, with {}. That let the queue run empty {}.",
                    hidden->waiting, waits.name(), times);
    advice.change =
        is_called_often(waits.site())
            ? fmt::format("Call {} less often, with more work each time, or do that work without it.",
                          hidden->entry)
            : fmt::format("Look for a setting that makes {} report or check its results less often.",
                          hidden->entry);
  }
  return advice;
}

}  // namespace

void sync_in_loop(const Evidence& run, Proposals& out) {
  Waits known(run);
  const Group all =
      run.group([&](const Label& label) { return label.role == Role::wake && known.can_drop(*label.site); });
  std::vector<Group> groups =
      run.split(all, [&](const Label& label) { return run.places.unskipped(*label.site); });
  // With two waits in a pass, dropping either may gain nothing.
  const bool has_several = groups.size() > 1;
  groups.resize(std::min(groups.size(), kMostOfARule - 1));
  if (has_several) groups.push_back(all);

  for (const Group& group : groups) {
    const Sum waits = run.sum(group);
    if (waits.count_on_path < kFewestInLoop) continue;
    std::unordered_set<const model::Site*> dropped, removed;
    for (const uint32_t number : group) {
      const model::Site* const site = run.labels[number].site;
      dropped.insert(site);
      if (site->kind == Kind::sync || known.is_small_read(*site)) removed.insert(site);
    }
    // CUDA's frameworks wait for a read with a call of its own.
    for (const uint32_t number : run.group([&](const Label& label) {
           return label.role == Role::host && dropped.contains(label.site) && label.after &&
                  known.is_small_read(*label.after) && label.after->statement() == label.site->statement() &&
                  label.site->kind == Kind::sync;
         }))
      removed.insert(run.labels[number].after);
    const bool drops_copies =
        std::ranges::any_of(removed, [](const auto* site) { return site->kind != Kind::sync; });
    Edit edit = Edit::of(run.labels, [&](const Label& label) {
      return label.role == Role::wake && dropped.contains(label.site)
                 ? Edit::kCut
                 : scale_without_calls(label,
                                       [&](const model::Site& site) { return removed.contains(&site); });
    });
    edit.keeps_last_waits = true;
    out.push_back({in_words(waits, drops_copies), std::move(edit), [](const Label& label) {
                     return !label.is_long() && (label.is_lag() || label.role == Role::host);
                   }});
  }
}

}  // namespace clprof::analysis::rules
