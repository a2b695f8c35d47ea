#include "analysis/completeness.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>
#include <numeric>
#include <set>

#include "analysis/ranks.hpp"
#include "support/units.hpp"

namespace clprof::analysis {

using model::Status;

namespace {

// Those that end a process. glibc names them only from 2.32.
const char* name_of_signal(int signal) {
  constexpr std::pair<int, const char*> kNames[] = {
      {SIGHUP, "HUP"},   {SIGINT, "INT"},   {SIGQUIT, "QUIT"}, {SIGILL, "ILL"},   {SIGTRAP, "TRAP"},
      {SIGABRT, "ABRT"}, {SIGBUS, "BUS"},   {SIGFPE, "FPE"},   {SIGKILL, "KILL"}, {SIGUSR1, "USR1"},
      {SIGSEGV, "SEGV"}, {SIGUSR2, "USR2"}, {SIGPIPE, "PIPE"}, {SIGALRM, "ALRM"}, {SIGTERM, "TERM"},
      {SIGXCPU, "XCPU"}, {SIGXFSZ, "XFSZ"}, {SIGSYS, "SYS"}};
  for (const auto& [number, name] : kNames) {
    if (number == signal) return name;
  }
  return nullptr;
}

std::string signal_in_words(int signal) {
  const char* const name = name_of_signal(signal);
  return name ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

std::string lack_of_end(const model::InputReport& report) {
  std::string text = report.signal == 0 ? "the program is still running, or ended abruptly"
                                        : "the program ended abruptly, by " + signal_in_words(report.signal);
  if (report.may_lack_its_tail) text += "; its last 50 ms may be missing";
  return text;
}

std::string ending_in_words(int signal, int exit_status) {
  return signal != 0        ? "was ended by " + signal_in_words(signal)
         : exit_status != 0 ? fmt::format("exited with status {}", exit_status)
                            : "";
}

// A process's own failure says most. When one rank fails, the launcher ends the others, so an exit status
// comes before a signal.
std::string failure_among(std::vector<const model::InputReport*> reports) {
  const size_t processes = reports.size();
  // A program that succeeds may well have ended its workers.
  const bool has_success = std::ranges::any_of(
      reports, [](const auto* each) { return each->exit_status == 0 && each->failure_of_run == 0; });
  const auto failed_run = std::ranges::find_if(reports, &model::InputReport::failure_of_run);
  const int status_of_run = failed_run != reports.end() ? (*failed_run)->failure_of_run : 0;
  std::erase_if(reports, [&](const auto* each) {
    return failure_of(*each).empty() || (each->signal == SIGTERM && has_success && !each->process->rank);
  });
  if (reports.empty()) {
    if (status_of_run == 0) return "";
    return "the command that ran it " + (WIFSIGNALED(status_of_run)
                                             ? ending_in_words(WTERMSIG(status_of_run), 0)
                                             : ending_in_words(0, WEXITSTATUS(status_of_run)));
  }
  const model::InputReport& first = **std::ranges::min_element(
      reports, {}, [](const auto* each) { return std::pair(each->signal == SIGTERM, each->process->end); });
  const model::Process& process = *first.process;
  return fmt::format("{} {}{}",
                     processes == 1 ? "the program"
                     : process.rank ? fmt::format("rank {}", *process.rank)
                                    : fmt::format("process {}", process.pid),
                     failure_of(first),
                     reports.size() > 1 ? fmt::format(", and {} more failed", reports.size() - 1) : "");
}

std::string failed_build_in_words(const model::HostCall& build) {
  const std::string source = build.site->source_line();
  return fmt::format("{} failed{}, with {}", *build.site->call, source.empty() ? "" : " at " + source,
                     build_error_name(build));
}

}  // namespace

std::string failure_of(const model::InputReport& report) {
  return ending_in_words(report.signal, report.exit_status.value_or(0));
}

std::string build_error_name(const model::HostCall& build) {
  // OpenCL's errors are negative, and CUDA's are positive.
  constexpr std::pair<int32_t, const char*> kNames[] = {
      {-3, "CL_COMPILER_NOT_AVAILABLE"},    {-11, "CL_BUILD_PROGRAM_FAILURE"},
      {-15, "CL_COMPILE_PROGRAM_FAILURE"},  {-17, "CL_LINK_PROGRAM_FAILURE"},
      {-42, "CL_INVALID_BINARY"},           {-43, "CL_INVALID_BUILD_OPTIONS"},
      {-66, "CL_INVALID_COMPILER_OPTIONS"}, {-67, "CL_INVALID_LINKER_OPTIONS"},
      {200, "CUDA_ERROR_INVALID_IMAGE"},    {209, "CUDA_ERROR_NO_BINARY_FOR_GPU"},
      {218, "CUDA_ERROR_INVALID_PTX"},      {222, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION"}};
  for (const auto& [number, name] : kNames) {
    if (number == build.error) return name;
  }
  return fmt::format("error {}", build.error);
}

std::vector<std::string> lacks_of(const model::Trace& trace) {
  std::vector<std::pair<std::string_view, std::vector<const model::InputReport*>>> inputs_by_lack;
  std::map<std::string_view, size_t> processes_in_file;
  for (const model::InputReport* report : trace.reports()) {
    ++processes_in_file[report->path];
    if (!trace.filter().keeps(*report->process)) continue;
    for (const std::string& lack : report->lacks) {
      auto known = std::ranges::find(inputs_by_lack, lack, [](const auto& each) { return each.first; });
      if (known == inputs_by_lack.end()) known = inputs_by_lack.insert(known, {lack, {}});
      known->second.push_back(report);
    }
  }
  std::vector<std::string> sentences;
  for (const auto& [lack, inputs] : inputs_by_lack) {
    const model::InputReport& first = *inputs.front();
    std::set<std::string_view> files;
    for (const model::InputReport* input : inputs) files.insert(input->path);
    const bool is_of_one_process = inputs.size() == 1 && processes_in_file[first.path] > 1;
    sentences.push_back(fmt::format(
        "{}{} {} {}.", is_of_one_process ? fmt::format("Process {} in ", first.process->pid) : "",
        model::file_name(first.path),
        files.size() == 1 ? "lacks" : fmt::format("and {} lack", counted(files.size() - 1, "more file")),
        lack));
  }
  return sentences;
}

Completeness::Completeness(const model::Trace& trace)
    : problems_(trace.unreadable()), is_filtered_(!trace.filter().keeps_all()) {
  inputs_ = flawed_ = problems_.size();
  std::set<std::string> known_gaps;
  std::vector<const model::InputReport*> with_end;
  for (const model::InputReport* report : trace.reports()) {
    if (report->process && !trace.filter().keeps(*report->process)) continue;
    ++inputs_;
    dropped_ += report->dropped;
    flawed_ += !report->gaps.empty();
    // What came after the time that was asked for takes nothing from it.
    const bool reaches_end = trace.filter().until > report->process->end,
               lacks_end = reaches_end && !report->ended;
    if (reaches_end) with_end.push_back(report);
    unended_ += lacks_end;
    // The processes of one file share its gaps.
    for (const std::string& gap : report->gaps) {
      if (const auto [text, is_new] = known_gaps.insert(report->path + ": " + gap); is_new)
        problems_.push_back(*text);
    }
    if (lacks_end) problems_.push_back(report->path + ": " + lack_of_end(*report));
  }
  failure_ = failure_among(std::move(with_end));
  const MissingRanks missing = missing_ranks(trace);
  missing_ranks_ = missing.count();
  if (missing_ranks_ != 0) problems_.push_back(missing.describe());

  for (const std::string& path : trace.duplicates())
    notices_.push_back(path + ": skipped, as this log was given already");
  notices_.insert(notices_.end(), problems_.begin(), problems_.end());
  if (const auto limit = alignment_limit(trace)) notices_.push_back(*limit);
  if (const auto shared = shared_ranks(trace)) notices_.push_back(*shared);
  if (trace.filter().until == model::kNoTime && !trace.model().processes.empty()) {
    const model::Time longest =
        std::ranges::max_element(trace.model().processes, {}, &model::Process::awaited_user)->awaited_user;
    if (longest != 0)
      notices_.push_back(format_duration(static_cast<double>(longest)) +
                         " in which the notebook waited for its user is left out");
  }
  note_detail(trace);
  std::set<std::string_view> said;
  for (const model::InputReport* report : trace.reports()) {
    for (const std::string& each : report->notices) {
      if (said.insert(each).second) notices_.push_back(each);
    }
  }
}

void Completeness::note_detail(const model::Trace& trace) {
  bool has_all_totals = true;
  model::Time earliest = model::kNoTime;
  for (const model::Process& process : trace.model().processes) {
    if (!trace.filter().keeps(process) || process.detail_from <= trace.filter().from) continue;
    detail_from_ = std::max(detail_from_, process.detail_from);
    earliest = std::min(earliest, process.detail_from);
    has_all_totals &= trace.filter().keeps_totals_of(process);
  }
  if (detail_from_ == 0) return;
  const std::string first = format_duration(static_cast<double>(earliest)),
                    last = format_duration(static_cast<double>(detail_from_));
  notices_.push_back(
      fmt::format("the detail covers the run from {} on{}; what came before was overwritten, and {}", first,
                  first != last ? fmt::format(", and in some logs only from {}", last) : "",
                  has_all_totals ? "is only in the totals of summary and in memory's peak"
                                 : "its totals cannot be cut to --from and --until, so they are left out"));
}

void Completeness::overwritten(const model::Overwritten& totals) {
  for (size_t status = 0; status < counts_.size(); ++status) {
    counts_[status] += totals.commands[status];
    overwritten_ += totals.commands[status];
  }
  if (totals.site->queue && totals.site->queue->is_coarse) coarse_ += totals.count(Status::ok);
  sampled_out_ += totals.left_out();
  (totals.site->kind == model::Kind::build ? build_failures_ : rejected_) += totals.refused;
}

Notices Completeness::notices() const {
  Notices all = notices_;
  // An abrupt end is among the problems already.
  if (!failure_.empty() && unended_ == 0) all.push_back(failure_);
  if (!failed_builds_.empty()) {
    all.push_back(failed_build_in_words(failed_builds_.front()) +
                  (build_failures_ > 1 ? ", and so did " + counted(build_failures_ - 1, "more build") : ""));
  }
  if (launched() == 0 && is_filtered_) all.emplace_back("no command matches the filters");
  return all;
}

Notices Completeness::notices_with_verdict() const {
  Notices all = notices();
  if (!is_complete()) all.push_back(verdict());
  return all;
}

void Completeness::command(const model::Command& command) {
  ++counts_[static_cast<size_t>(command.status)];
  coarse_ += command.status == Status::ok && command.queue().is_coarse;
  sampled_out_ += lost_the_draw(command);
  if (command.status == Status::unfinished && in_flight_.size() < kMaxListed) in_flight_.push_back(command);
  if (command.status == Status::failed && failures_.size() < kMaxListed) failures_.push_back(command);
}

void Completeness::host_call(const model::HostCall& call) {
  rejected_ += call.error != 0 && log::is_command(call.site->kind);
  if (call.error != 0 && call.site->kind == model::Kind::build && ++build_failures_ <= kMaxListed)
    failed_builds_.push_back(call);
  if (call.end == model::kNoTime && !model::is_annotation(call.site->kind) && open_calls_.size() < kMaxListed)
    open_calls_.push_back(call);
}

uint64_t Completeness::launched() const {
  return std::accumulate(counts_.begin(), counts_.end(), uint64_t{0});
}

bool Completeness::is_complete() const {
  return problems_.empty() && dropped_ == 0 && count(Status::unfinished) == 0 && count(Status::invalid) == 0;
}

std::string Completeness::verdict() const {
  std::vector<std::string> parts;
  const uint64_t timed = count(Status::ok);
  if (launched() == 0) {
    parts.emplace_back("no commands");
  } else if (timed == launched()) {
    parts.push_back(fmt::format("{}{} timed", timed == 1 ? "" : "all ", counted(timed, "command")));
  } else {
    parts.push_back(fmt::format("{} of {} timed", format_count(timed), counted(launched(), "command")));
  }
  const auto mention = [&](uint64_t number, std::string_view what) {
    if (number != 0) parts.push_back(fmt::format("{} {}", format_count(number), what));
  };
  mention(coarse_, "only coarsely");
  mention(count(Status::unfinished), "unfinished");
  mention(count(Status::failed), "failed");
  mention(count(Status::invalid), "with invalid times");
  mention(count(Status::untimed) - sampled_out_, "untimed");
  mention(sampled_out_, "left out by sampling");
  mention(overwritten_, "kept only as totals");
  mention(dropped_, "dropped");
  mention(rejected_, "refused by the driver");
  if (build_failures_ != 0) parts.push_back(counted(build_failures_, "build") + " failed");
  const auto mention_inputs = [&](size_t number, std::string_view what) {
    if (number == 0) return;
    parts.push_back(inputs_ == 1 ? fmt::format("the log {}", what)
                                 : fmt::format("{} of {} logs {}", number, inputs_, what));
  };
  mention_inputs(flawed_, flawed_ == 1 ? "has gaps" : "have gaps");
  mention_inputs(unended_, unended_ == 1 ? "has no end" : "have no end");
  if (missing_ranks_ != 0) parts.push_back(counted(missing_ranks_, "rank") + " missing");
  return fmt::format("{}: {}{}.", is_complete() ? "Complete" : "Incomplete", fmt::join(parts, ", "),
                     failure_.empty() ? "" : (is_complete() ? ", but " : "; ") + failure_);
}

}  // namespace clprof::analysis
