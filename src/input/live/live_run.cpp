#include "input/live/live_run.hpp"

#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <utility>

#include "support/error.hpp"
#include "symbols/names.hpp"

namespace clprof::input {
namespace {

using State = LiveRun::State;

// The library marks its log every tenth of a second.
constexpr uint64_t kSilence = 2'000'000'000;

const std::string& own_boot_id() {
  static const std::string boot_id = [] {
    std::string text;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> text;
    return text;
  }();
  return boot_id;
}

// A process in a container has another id here, so only silence makes its absence count.
State state_of(LiveLog& log) {
  if (log.reader().status(log::Status::ended)) return State::ended;
  const Process& process = log.process();
  const auto now = std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  if (process.start_wall_time + (process.end - process.start) + kSilence > static_cast<uint64_t>(now))
    return State::running;
  if (log.epoch().boot_id != own_boot_id()) return State::silent;
  // A killed process lingers until its parent has waited for it.
  std::string status;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", process.pid)), status);
  const bool is_there = status.empty() ? kill(static_cast<pid_t>(process.pid), 0) == 0 || errno == EPERM
                                       : status.find(") Z ") == std::string::npos;
  return is_there ? State::silent : State::gone;
}

}  // namespace

std::string_view LiveRun::to_string(State state) {
  constexpr std::array<std::string_view, 4> kWords{"running", "silent", "gone", "ended"};
  return kWords[static_cast<size_t>(state)];
}

LiveRun::LiveRun(Filter filter, std::vector<std::string> skipped_packages) : filter_(std::move(filter)) {
  model_.skipped_packages = std::move(skipped_packages);
}

void LiveRun::follow(const std::string& path) {
  std::error_code ignored;
  const std::string file = std::filesystem::weakly_canonical(path, ignored);
  if (files_.contains(file)) return;
  members_.push_back(std::make_unique<Member>(model_, path));
  files_.insert(file);
}

bool LiveRun::was_overtaken() const {
  return std::ranges::any_of(members_,
                             [](const auto& member) { return member->log.reader().was_overtaken(); });
}

void LiveRun::begin_again(std::vector<std::string>& problems) {
  std::vector<std::string> paths;
  for (const auto& member : std::exchange(members_, {})) paths.push_back(member->log.reader().path());
  Model empty;
  empty.skipped_packages = model_.skipped_packages;
  model_ = std::move(empty);
  named_sites_ = 0;
  ++beginnings_;
  for (const std::string& path : paths) {
    try {
      members_.push_back(std::make_unique<Member>(model_, path));
    } catch (const Error& error) {
      problems.emplace_back(error.what());
    }
  }
}

std::vector<std::string> LiveRun::refresh() {
  constexpr int kTries = 10;
  std::vector<std::string> problems = refresh_members();
  for (int tries = 0; tries < kTries && was_overtaken(); ++tries) {
    begin_again(problems);
    std::ranges::copy(refresh_members(), std::back_inserter(problems));
  }
  return problems;
}

std::vector<std::string> LiveRun::refresh_members() {
  std::vector<std::string> problems;
  uint64_t earliest = UINT64_MAX;
  for (const auto& member : members_) {
    try {
      if (!member->is_over()) {
        member->log.refresh();
        member->state = state_of(member->log);
        if (member->state == State::gone) {
          member->log.reader().settle();
          member->log.refresh();
        }
      }
    } catch (const Error& error) {
      problems.emplace_back(error.what());
      member->state = State::gone;
    }
    if (const uint64_t start = member->log.process().start_wall_time; start != 0)
      earliest = std::min(earliest, start);
  }
  if (origin_ == 0 && earliest != UINT64_MAX) origin_ = earliest;
  for (const auto& member : members_) {
    const uint64_t start = std::max(member->log.process().start_wall_time, origin_) - origin_;
    member->log.begin_at(static_cast<Time>(std::min<uint64_t>(start, kLongestRun)));
    now_ = std::max(now_, member->log.process().end);
  }
  if (std::exchange(named_sites_, model_.sites.size()) != model_.sites.size()) symbols::name_briefly(model_);
  return problems;
}

void LiveRun::read(Visitor& visitor) {
  FilteringVisitor filtered(filter_, visitor);
  for (const auto& member : members_) {
    member->log.read(filtered);
    now_ = std::max(now_, member->log.process().end);
  }
}

void LiveRun::visit_open(Visitor& visitor) {
  FilteringVisitor filtered(filter_, visitor);
  for (const auto& member : members_) member->log.visit_open(filtered);
}

std::vector<LiveRun::Member*> LiveRun::members() const {
  std::vector<Member*> kept;
  for (const auto& member : members_) {
    if (filter_.keeps(member->log.process())) kept.push_back(member.get());
  }
  return kept;
}

bool LiveRun::is_over() const {
  return has_logs() && !was_overtaken() && std::ranges::all_of(members_, &Member::is_over);
}

}  // namespace clprof::input
