// Prints a log's calls, and its raw records of what was waited for, as one JSON object a line.
#include <fmt/core.h>

#include <map>

#include "log/mpi_records.hpp"
#include "log/read/log_reader.hpp"

namespace {

using namespace clprof::log;

std::map<uint32_t, std::string> call_of_each_site(LogReader& reader) {
  std::map<uint32_t, std::string> strings, calls;
  reader.read_definitions([&](const Entry& entry) {
    if (const auto string = entry.as<StringRecord>()) strings[string->id] += string->text;
    if (const auto site = entry.as<SiteRecord>()) calls[site->id] = strings[site->call];
  });
  return calls;
}

std::string described(const CollectiveRecord& collective) {
  return fmt::format(R"("call": {}, "communicator": {}, "number": {}, "ranks": {})", collective.call,
                     collective.communicator, collective.number, collective.ranks);
}

std::string described(const MessageRecord& message) {
  constexpr std::array kKinds{"send",  "synchronous send", "buffered send", "receive",
                              "probe", "probed receive",   "collective"};
  return fmt::format(
      R"("call": {}, "request": {}, "kind": "{}", "communicator": {}, "rank": {}, "peer": {}, )"
      R"("tag": {}, "number": {}, "is_persistent": {})",
      message.call, message.request, kKinds.at(static_cast<size_t>(message.kind)), message.communicator,
      message.rank, message.peer, message.tag, message.number, message.is_persistent);
}

std::string described(const RequestRecord& request) {
  constexpr std::array kChanges{"completed", "started", "cancelled", "freed"};
  return fmt::format(R"("call": {}, "request": {}, "change": "{}", "source": {}, "tag": {})", request.call,
                     request.request, kChanges.at(static_cast<size_t>(request.change)), request.source,
                     request.tag);
}

void print(const Entry& entry, std::string_view record, const std::string& fields) {
  fmt::print("{{\"record\": \"{}\", \"thread\": {}, {}}}\n", record, entry.thread, fields);
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 2) return 2;
  LogReader reader(arguments[1]);
  auto calls = call_of_each_site(reader);
  reader.read_events([&](const Entry& entry) {
    if (entry.type == Entry::Type::call || entry.type == Entry::Type::call_entered)
      print(entry, "call", fmt::format(R"("id": {}, "name": "{}")", entry.id, calls[entry.site]));
    if (const auto wait = entry.as<WaitRecord>())
      print(entry, "wait",
            fmt::format(R"("call": {}, "event": {}, "queue": {})", wait->call, wait->event, wait->queue));
    if (const auto event = entry.as<EventRecord>())
      print(entry, "event", fmt::format(R"("event": {}, "queue": {})", event->event, event->queue));
    if (const auto collective = entry.as<CollectiveRecord>())
      print(entry, "collective", described(*collective));
    if (const auto message = entry.as<MessageRecord>()) print(entry, "message", described(*message));
    if (const auto request = entry.as<RequestRecord>()) print(entry, "request", described(*request));
    if (const auto awaited = entry.as<AwaitedRecord>()) {
      constexpr std::array kHow{"blocked", "polled", "flushed"};
      print(entry, kHow.at(static_cast<size_t>(awaited->how)),
            fmt::format(R"("call": {}, "event": {}, "queue": {})", awaited->call, awaited->event,
                        awaited->queue));
    }
  });
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
