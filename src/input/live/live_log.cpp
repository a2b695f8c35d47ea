#include "input/live/live_log.hpp"

#include <bit>

namespace clprof::input {

void LiveLog::OnePass::command(Command& command, const log::DeviceTimes& times,
                               LogDefinitions::QueueState& queue) {
  const Time lifetime = process_.end - process_.start;
  if (command.status == Status::ok) {
    queue.clock->observe(command, times, lifetime);
    // A fit costs far more than a command, so a round has one for each sixteenfold of its commands.
    constexpr uint64_t kLongestUnfitted = 1 << 16;
    const uint64_t count = ++queue.clock->in_round;
    if (count % kLongestUnfitted == 0 || (std::has_single_bit(count) && std::countr_zero(count) % 4 == 0)) {
      queue.clock->refit(definitions_.epoch());
      // A command that is placed too late pushes back those after it, however well they are placed.
      queue.clock->fit = queue.clock->fit.earliest();
    }
  }
  place(command, times, queue, lifetime);
  visitor_->command(command);
}

void LiveLog::OnePass::end_round() {
  for (DeviceClock& clock : definitions_.clocks()) clock.in_round = 0;
  memory_.end_round();
}

LiveLog::LiveLog(Model& model, const std::string& path)
    : reader_(path, log::LogReader::Extent::growing), definitions_(model, path) {
  joiner_.expect_late_calls();
  take_definitions();
}

void LiveLog::refresh() {
  reader_.refresh();
  take_definitions();
}

void LiveLog::take_definitions() {
  reader_.read_definitions([this](const log::Entry& entry) { definitions_.add(entry); });
  definitions_.attribute();
  begin_at(process().start);
}

void LiveLog::begin_at(Time start) {
  Process& process = definitions_.process();
  process.start = start;
  process.end =
      start + std::max(static_cast<Time>(reader_.status(log::Status::alive_ns)), joiner_.latest_time());
}

void LiveLog::read(Visitor& visitor) {
  resolver_.show_to(visitor);
  reader_.read_events([this](const log::Entry& entry) { joiner_.add(entry); });
  joiner_.end_round(reader_.status(log::Status::ended) != 0);
  resolver_.end_round();
  begin_at(process().start);
}

uint64_t LiveLog::dropped() const {
  uint64_t count = reader_.status(log::Status::dropped);
  for (const auto& [reason, lost] : definitions_.losses()) count += lost;
  return count;
}

void LiveLog::visit_open(Visitor& visitor) {
  resolver_.show_to(visitor);
  joiner_.report_open();
  if (reader_.status(log::Status::stop_reason) == 0)
    joiner_.report_open_samples(process().end - process().start);
}

}  // namespace clprof::input
