#include "core/session.hpp"

#include <unistd.h>

#include <system_error>
#include <utility>

#include "core/basics/clock.hpp"
#include "core/basics/per_process.hpp"
#include "core/create_log.hpp"
#include "core/diagnostics.hpp"
#include "core/lifecycle/lifecycle.hpp"
#include "core/lifecycle/on_demand.hpp"
#include "core/options.hpp"
#include "core/process/launcher.hpp"
#include "core/process/process.hpp"
#include "core/thread/own_time.hpp"
#include "core/thread/thread_log.hpp"
#include "core/window.hpp"

namespace clprof::shim {
namespace {

using Intake = log::LogFile::Intake;
using log::Status;
using log::StopReason;

constexpr const char* kNoRoomForName = "(no room for its name)";

CLPROF_PER_PROCESS std::mutex starting;

std::string stop_cause(const log::LogFile& file) {
  switch (file.stop_reason()) {
    case StopReason::size_cap: return "it has reached CLPROF_MAX_SIZE";
    case StopReason::file_size_limit: return "it has reached the file size limit (ulimit -f)";
    case StopReason::nothing_to_overwrite:
      return "its names and live allocations leave nothing to overwrite; raise CLPROF_KEEP";
    case StopReason::out_of_memory: return "memory has run out";
    case StopReason::overwritten: return "something else has shortened, emptied or overwritten it";
    case StopReason::deleted: return "it has been deleted";
    case StopReason::write_error:
      if (file.stop_error() == ETIMEDOUT) return "its disk does not answer";
      [[fallthrough]];
    default: return std::generic_category().message(file.stop_error());
  }
}

}  // namespace

Session* Session::start() {
  ensure_loaded();
  if (is_asleep()) return nullptr;
  const log::QuietScope quiet;
  const OwnTime own_time("clprof: opening the log");
  const std::lock_guard lock(starting);
  if (existing()) return existing();
  Session* session = nullptr;
  guarded([&] {
    start_threads();
    session = new Session();
  });
  if (!session) return nullptr;
  watch_for_exit();
  guarded([&] { window::set_up(*session); });
  instance = session;
  wake_background_thread();
  guarded([] {
    if (window::is_open()) window::tell_backends();
  });
  return session;
}

CLPROF_PER_PROCESS std::atomic<Session*> Session::instance = nullptr;

void Session::forget_after_fork() {
  if (const Session* const inherited = existing(); inherited) inherited->file_->abandon();
}

Session::Session()
    : watches_launches_(options().sync || !options().break_glob.empty()),
      sample_(options().sample),
      records_memory_(options().memory),
      wants_legacy_logs_(!options().legacy.empty()),
      file_(create_log(options(), [this](uint32_t site) { return is_command(site); })),
      definitions_(*file_, log::kDefinitionWriter, process_start_time()) {
  define_process();
  for (const settings::LegacyRequest& request : options().legacy)
    note(log::LegacyRecord{request.api, request.csv, request.path, request.config});
  tick();
}

void Session::define_process() {
  const uint64_t before = now();
  const uint64_t wall = now(CLOCK_REALTIME);
  const uint64_t age = before + (now() - before) / 2 - process_start_time();
  const auto rank = launcher_rank();
  definitions_.record(log::ProcessRecord{.pid = static_cast<uint32_t>(getpid()),
                                         .host = host_name(),
                                         .command = command_line(),
                                         .start_time = process_start_time(),
                                         .start_wall_time = start_wall_time_ = wall - age,
                                         .boot_id = boot_id(),
                                         .run_id = environment(settings::kRunIdVariable),
                                         .rank_plus_one = rank ? rank->number + 1 : 0,
                                         .version = CLPROF_VERSION,
                                         .process_group = static_cast<uint32_t>(getpgrp()),
                                         .folder = starting_folder(),
                                         .world_size = rank ? rank->world_size : 0});
}

uint32_t Session::define(log::DeviceRecord device) {
  const std::lock_guard lock(mutex_);
  device.id = ++devices_;
  definitions_.record(device);
  return device.id;
}

uint32_t Session::define(log::QueueRecord queue) {
  const std::lock_guard lock(mutex_);
  queue.id = ++queues_;
  definitions_.record(queue);
  return queue.id;
}

uint32_t Session::string_id(const char* text) {
  if (!text || is_only_in_log(text)) return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(text));
  const auto [entry, is_new] = strings_.try_emplace(text);
  if (is_new) definitions_.string(entry->second = ++string_count_, text);
  return entry->second;
}

// False, with one report, once a log that keeps the latest has no room for more definitions.
bool Session::may_define() {
  if (file_->has_room_for_names()) return true;
  if (!std::exchange(lacks_names_, true)) {
    constexpr const char* kLoss =
        "names and stacks have filled their share of the log, so new ones are left out; raise CLPROF_KEEP";
    say(LogLevel::warn, kLoss);
    definitions_.record(log::LossRecord{kLoss});
  }
  return false;
}

uint32_t Session::defined_once(std::string_view bytes, auto&& define) {
  constexpr size_t kMostKnown = 1 << 16;
  const uint64_t digest = std::hash<std::string_view>()(bytes);
  if (const uint32_t* const known = defined_.find(digest)) return *known;
  const uint32_t id = define();
  if (defined_.size() == kMostKnown && id != 0) defined_ = {};
  return id != 0 ? defined_.set(digest, id) : 0;
}

const char* Session::name_only_in_log(std::string_view text) {
  const std::lock_guard lock(mutex_);
  const uint32_t id = defined_once(text, [&] {
    return may_define() && definitions_.string(string_count_ + 1, text) ? ++string_count_ : 0;
  });
  return id != 0 ? reinterpret_cast<const char*>(kOnlyInLog | id) : kNoRoomForName;
}

uint32_t Session::define(const Site& site) {
  const std::lock_guard lock(mutex_);
  const auto bytes_of = [](const Site& each) {
    return std::string_view(reinterpret_cast<const char*>(&each), sizeof each);
  };
  if (const uint32_t id = defined_once(bytes_of(site), [&] { return may_define() ? write(site) : 0; });
      id != 0 || !lacks_names_)
    return id;
  Site plain = site;
  plain.stack = plain.graph = plain.static_shared = plain.registers = 0;
  plain.shape = {};
  if (plain.name && !strings_.contains(plain.name)) plain.name = kNoRoomForName;
  return defined_once(bytes_of(plain), [&] { return write(plain); });
}

bool Session::is_command(uint32_t site) {
  const std::lock_guard lock(mutex_);
  return site < command_sites_.size() && command_sites_[site];
}

uint32_t Session::write(const Site& site) {
  command_sites_.push_back(log::is_command(site.kind));
  const bool written = definitions_.record(log::SiteRecord{.id = ++sites_,
                                                           .api = site.api,
                                                           .kind = site.kind,
                                                           .call = string_id(site.call),
                                                           .name = string_id(site.name),
                                                           .queue = site.queue,
                                                           .flags = static_cast<uint8_t>(site.flags),
                                                           .static_shared = site.static_shared,
                                                           .registers = site.registers,
                                                           .from_memory = site.from_memory,
                                                           .to_memory = site.to_memory,
                                                           .graph = site.graph,
                                                           .call_number = site.call_number,
                                                           .stack = site.stack,
                                                           .shape = site.shape,
                                                           .device = site.device,
                                                           .context = site.context});
  return written ? sites_ : 0;
}

uint32_t Session::define(log::ModuleRecord module) {
  const std::lock_guard lock(mutex_);
  module.id = ++modules_;
  definitions_.record(module);
  return module.id;
}

uint32_t Session::define(log::FrameRecord frame, const FrameTexts& texts) {
  const std::lock_guard lock(mutex_);
  if (!may_define()) return 0;
  frame.id = ++frames_;
  frame.function = string_id(texts.function);
  frame.file = string_id(texts.file);
  frame.shapes = string_id(texts.shapes);
  frame.model = string_id(texts.model);
  frame.class_name = string_id(texts.class_name);
  definitions_.record(frame);
  return frame.id;
}

void Session::report_loss(const std::string& reason) {
  say(LogLevel::warn, reason);
  note(log::LossRecord{reason});
}

void Session::count_dropped() {
  Session* const session = existing();
  if (session && window::is_open()) session->file_->count_dropped(1);
}

void Session::count_unless_recording() {
  if (const Session* const session = existing();
      session && (session->file_->intake() >= Intake::paused || !ThreadLog::existing()))
    count_dropped();
}

void Session::stop_for_lack_of_memory() { file_->stop(StopReason::out_of_memory); }

void Session::report_state() {
  if (file_->is_created() && !creation_reported_.exchange(true)) {
    const std::string here = starting_folder() + "/";
    say(LogLevel::info, "recording to " + path().substr(path().starts_with(here) ? here.size() : 0));
    say(LogLevel::debug, file_->gains_by_flushing() ? "records are written every 50 ms, and after waits"
                                                    : "records are written every 50 ms");
  }
  // Only once it matters: most logs on a nearly full disk are small.
  if (file_->is_limited_by_disk() && file_->has_overwritten() && !limit_reported_.exchange(true)) {
    say(LogLevel::warn,
        "the disk is nearly full, so " + path() + " stays within " +
            std::to_string((file_->kept_size() >> 20) + 1) +
            " MiB until there is room: it keeps the latest commands, and totals of the others");
  }
  if (is_recording() || stop_reported_.exchange(true)) return;
  if (file_->stop_reason() == StopReason::not_created)
    return say(LogLevel::error, file_->stop_error() == EAGAIN
                                    ? "cannot start a thread, so nothing is recorded; see ulimit -u"
                                    : "cannot create " + path() + ": " + stop_cause(*file_) +
                                          "; nothing is recorded. Set CLPROF_OUTPUT to a writable folder");
  say(LogLevel::warn,
      "recording to " + path() + " has stopped: " + stop_cause(*file_) +
          (file_->stop_reason() < StopReason::overwritten ? ". Later commands are only counted" : ""));
}

// To the tool a pause is like a closed window, so it is not taken for idle time.
void Session::report_pause() {
  const bool is_paused = file_->intake() == Intake::paused;
  if (!is_recording() || is_paused_.exchange(is_paused) == is_paused || !window::is_open()) return;
  note(log::WindowRecord{is_paused ? file_->paused_at() : now(), !is_paused});
  if (is_paused)
    report_loss(std::string("recording was paused while the log's disk was ") +
                (file_->is_disk_full() ? "full" : "too slow") +
                ", and the commands of that time were dropped");
}

void Session::save_before_fault() {
  if (file_->gains_by_flushing()) flush();
}

void Session::flush() {
  const OwnTime own_time("clprof: writing the log");
  file_->raise_status(Status::alive_ns, now() - process_start_time());
  file_->flush();
  guarded([this] { report_state(); });
}

void Session::tick() {
  file_->raise_status(Status::alive_ns, now() - process_start_time());
  report_state();
  report_pause();
}

void Session::finish() {
  window::warn_if_never_opened();
  file_->raise_status(Status::alive_ns, now() - process_start_time());
  file_->finish();
  report_state();
  if (!file_->is_created() && file_->dropped() != 0)
    say(LogLevel::info, std::to_string(file_->dropped()) + " commands were not recorded");
}

void Session::note_end(int exit_status, int crash_signal) {
  if (crash_signal != 0) has_crashed_ = true;
  has_crashed_ ? file_->raise_status(Status::signal, crash_signal)
               : file_->raise_status(Status::ended, log::kExitStatusBase + (exit_status & 0xff));
}

}  // namespace clprof::shim
