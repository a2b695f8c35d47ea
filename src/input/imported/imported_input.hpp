#pragma once

#include <map>

#include "input/derived_names.hpp"
#include "model/input.hpp"

namespace clprof::input {

// What other profilers' files have in common: one process, and commands that describe themselves.
class ImportedInput : public Input {
 public:
  uint64_t identity() const override { return identity_; }
  uint64_t work() const override { return report_.file_size; }
  void survey(Model& model, Progress& progress) override;
  Epoch epoch() const override { return {.host_time = origin_, .wall_time = process_->start_wall_time}; }
  void begin_at(Time start) override;
  void read(Visitor& visitor, Progress& progress) override;
  const InputReport& report() const override { return report_; }

 protected:
  explicit ImportedInput(const std::string& path);

  // Reads the whole file, through the functions below. It is called for each pass, and must do the same each
  // time.
  virtual void parse() = 0;
  // For the constructor of a subclass: a first pass, so that a bad file is refused when it is opened.
  void check();

  const Queue& queue(Device device, uint32_t context, uint32_t stream);
  // Sets its process, and its names from the text given.
  const Site& site(Site wanted, const std::string& symbol, const std::string& call);
  // `start` and `end` are on the file's own clock, as are the command's call times.
  void emit(Command command, uint64_t start, uint64_t end);
  void emit(HostCall call, uint64_t start, uint64_t end);
  void note(std::vector<std::string>& list, const std::string& text);

  const std::string& path() const { return report_.path; }
  Process& process() { return *process_; }

  InputReport report_;

 private:
  void use_model(Model& model);
  Time on_axis(uint64_t time);

  uint64_t identity_ = 0;
  Model* model_ = nullptr;
  std::optional<DerivedNames> names_;
  Process* process_ = nullptr;
  Visitor* visitor_ = nullptr;
  std::map<std::array<size_t, 3>, const Queue*> queues_;
  std::map<std::tuple<const std::string*, const std::string*, const Queue*, std::array<uint32_t, 8>>,
           const Site*>
      sites_;
  uint64_t origin_ = UINT64_MAX;
  uint64_t latest_ = 0;
  uint64_t commands_ = 0;
};

// CUPTI's numbers, which nvprof's files use.
Kind copy_kind_from_cupti(int64_t kind);

}  // namespace clprof::input
