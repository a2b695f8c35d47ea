#pragma once

#include "input/derived_names.hpp"
#include "input/imported/texts.hpp"

namespace clprof::input {

struct WordsHash {
  size_t operator()(const auto& words) const {
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(words.data()), sizeof words});
  }
};

// Puts one imported process into the model. Each queue, frame and site is made once, however often it is
// asked for.
class Assembly {
 public:
  static constexpr size_t kMostSites = 1 << 20, kMostFrames = 1 << 21;

  struct Setting {
    Api api;
    const std::map<uint32_t, Device>& devices;
    Time first;  // on the file's clock
    Time last;
  };

  Assembly(Model& model, Process& process, const Texts& texts, const std::string& path,
           const Setting& setting, Events& events)
      : model_(model),
        process_(process),
        texts_(texts),
        path_(path),
        setting_(setting),
        events_(events),
        names_(model, path) {}

  Model& model() { return model_; }
  Process& process() { return process_; }
  DerivedNames& names() { return names_; }
  const std::vector<const Device*>& devices() const { return used_devices_; }
  size_t queue_count() const { return queues_.size(); }

  // From the start of the process.
  Time on_axis(Time time) const {
    return std::min(std::clamp(time, setting_.first, setting_.last) - setting_.first, kLongestRun);
  }
  const std::string* text(Text text);
  const Device& device(uint32_t number);
  const Queue& queue(const Work& work);
  const Frame* frame(Frame wanted);
  // Sets its process, its API and what follows from its stack. With no symbol, it is named after its kind.
  const Site& site(Site wanted);
  const HostStack& host_stack(const Frame* innermost);
  void emit(const auto& event) { events_.add(event); }

  // Call once, at the end. It says which frames are the user's.
  void find_lines();

 private:
  template <size_t kWords, class Value>
  using Table = std::unordered_map<std::array<uint64_t, kWords>, Value, WordsHash>;

  Model& model_;
  Process& process_;
  const Texts& texts_;
  const std::string& path_;
  Setting setting_;
  Events& events_;
  DerivedNames names_;
  std::vector<const std::string*> in_model_;
  std::vector<const Device*> used_devices_;
  std::vector<Site*> all_sites_;
  Table<3, const Queue*> queues_;
  Table<6, const Frame*> frames_;
  Table<9, const Site*> sites_;
  std::unordered_map<const Frame*, HostStack*> host_stacks_;
};

}  // namespace clprof::input
