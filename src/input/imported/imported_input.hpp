#pragma once

#include <map>

#include "input/imported/stream_order.hpp"
#include "input/imported/texts.hpp"
#include "model/input.hpp"

namespace clprof::input {

class Assembly;
class CallJoin;
class InferredGroups;
class OpenCollectives;
struct Joined;

// One process in another profiler's file, or in several. Its reader adds what it finds. The survey puts that
// together, and each reading replays the result, so the file is parsed only once.
class ImportedInput final : public Input {
 public:
  ImportedInput(std::shared_ptr<Texts> texts, std::string path) : texts_(std::move(texts)) {
    report_.path = std::move(path);
  }

  // False, and nothing is added, if its times cannot be right.
  bool add(const Span& span);
  void add(Work work);
  void add(const EventUse& use) { records_.add(use); }
  void add(const MemoryEvent& event);
  void add(const CollectiveCall& call);
  // The process was being recorded then. All that is added counts, but for Python's functions.
  void cover(Time start, Time end);
  bool uses_a_device() const { return calls_ != 0 || !used_devices_.empty(); }
  // Call once, when all is added. `file` is what holds for all of its processes.
  void finish(const InputReport& file, uint64_t file_identity);

  // These are for setting it beside other files, between `finish` and `survey`.
  bool has_wall_clock() const { return process.start_wall_time != 0; }
  // Since the Unix epoch, if it has that clock.
  Time begins() const { return first_ + clock_start; }
  Time ends() const { return last_ + clock_start; }
  // Of its first record, which a copy that is cut short has too.
  uint64_t first_digest() const { return first_digest_; }
  bool precedes(const ImportedInput& later) const;
  // Whether another file, of a process with the same ids, is a later window of the same recording.
  bool is_continued_by(const ImportedInput& later) const;
  // Takes over all that it holds.
  void append(ImportedInput& later);
  // Whether this file holds the captures of graphs that its process replays in a later one, and no more of
  // the run: a server makes those as it starts.
  bool has_captures_for(const ImportedInput& later) const;
  // Copies what tells of those captures.
  void take_captures(const ImportedInput& earlier);
  // The inputs of one run share this. Set it before the survey.
  void infer_groups_with(std::shared_ptr<InferredGroups> groups) { groups_ = std::move(groups); }
  void notice(std::string text) { report_.notices.push_back(std::move(text)); }

  uint64_t identity() const override { return identity_; }
  uint64_t work() const override { return work_; }
  void survey(Model& model, Progress& progress) override;
  Epoch epoch() const override;
  void begin_at(Time start) override;
  void read(Visitor& visitor, Progress& progress) override;
  const InputReport& report() const override { return report_; }

  // The reader fills these in.
  Process process;
  Api api = Api::cuda;
  std::map<uint32_t, Device> devices;  // by the number that its work has
  Time clock_start = 0;                // since the Unix epoch, if the file's times do not count from that
  uint64_t graph_captures = 0;         // these two count calls, in the files that can have a capture's stacks
  uint64_t graph_launches = 0;
  bool has_one_group = false;    // the job made no process group but the default one
  bool is_rank_guessed = false;  // from the number of its device
  bool is_cut_short = false;     // so the device's last work may be missing

 private:
  struct Window {
    Time first = 0;
    Time last = 0;
    Time known_until = kNoTime;  // if its file is cut short
  };

  void note_record(uint64_t digest);
  void note_impossible();
  // Hands over each record once, with impossible times taken out.
  void drain_records(auto&& visit);
  void walk_threads(Assembly& assembly, CallJoin& join, OpenCollectives& collectives, Progress& progress);
  void walk_captures(Model& model, CallJoin& join, OpenCollectives& collectives);
  void state_replays(const Joined& joined, bool has_captures);
  void state_gaps(const Joined& joined);
  void state_lacks(const Joined& joined, const Assembly& assembly);
  void state_inferred_groups();

  std::shared_ptr<Texts> texts_;
  InputReport report_;
  uint64_t identity_ = 0;
  uint64_t first_digest_ = 0;
  uint64_t work_ = 0;
  uint64_t calls_ = 0;
  std::set<uint32_t> used_devices_;
  Time first_ = kLatestTime;
  Time last_ = -kLatestTime;
  std::vector<Window> windows_;                         // one for each file
  std::optional<std::pair<uint64_t, uint64_t>> steps_;  // the lowest number and the highest
  uint64_t last_correlation_ = 0;
  StreamOrder stream_order_;
  std::vector<StreamOrder::Entry> impossible_;
  Records records_;
  Spool<Span, CollectiveCall> captured_;  // of earlier files
  std::pair<Time, Time> captured_in_{kLatestTime, -kLatestTime};
  std::vector<std::string> capture_files_;
  Events events_;
  std::shared_ptr<InferredGroups> groups_;
  std::set<uint64_t> series_;  // that it has left to `groups_`
  Process* in_model_ = nullptr;
};

}  // namespace clprof::input
