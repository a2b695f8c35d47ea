#include "torch/shapes.hpp"

#include <span>
#include <unordered_set>

#include "core/basics/per_process.hpp"
#include "core/diagnostics.hpp"
#include "core/thread/frame.hpp"
#include "core/thread/site.hpp"
#include "log/vocabulary/torch_operators.hpp"
#include "torch/library.hpp"

namespace clprof::shim::torch {
namespace {

using Sizes = std::span<const int64_t>;
using Values = std::span<const Value>;

using log::kMostOfList;

// Among the sizes, which are never negative.
constexpr int64_t kOpen = -1, kClose = -2, kMore = -3;

CLPROF_PER_PROCESS Lazy<Guarded<std::unordered_set<std::string_view>>> texts;

Values inputs_of(const Call& call) {
  return {field_of<const Value*>(&call, kCallInputs), field_of<size_t>(&call, kCallInputs + sizeof(void*))};
}

Values items_of(const Value& list) {
  if (list.tag != library().layout.list_tag) return {};
  return {field_of<const Value*>(list.object, kListItems),
          field_of<const Value*>(list.object, kListItems + sizeof(void*))};
}

// Read directly: asking the tensor could throw, or call Python.
Sizes sizes_of(const Value& tensor) {
  constexpr size_t kMostInline = 5, kMostDimensions = 64;
  if (tensor.tag != kTensorTag) return {};
  const auto* const words = reinterpret_cast<const int64_t*>(static_cast<const char*>(tensor.object) +
                                                             library().layout.tensor_sizes);
  const auto rank = static_cast<size_t>(words[0]);
  if (rank > kMostDimensions) return {};
  return {rank <= kMostInline ? words + 1 : field_of<const int64_t*>(words, sizeof rank), rank};
}

class CallInputs final : public log::OperatorInputs {
 public:
  explicit CallInputs(const Call& call) : values_(inputs_of(call)) {}

  size_t count() const override { return values_.size(); }
  Sizes sizes(size_t input) const override { return sizes_of(values_[input]); }
  int64_t integer(size_t input, size_t item) const override {
    const Value& value = at(input, item);
    return value.tag == kIntegerTag ? value.integer : -1;
  }
  bool is_true(size_t input, size_t item) const override { return at(input, item).boolean; }

 private:
  const Value& at(size_t input, size_t item) const {
    const Values items = items_of(values_[input]);
    return items.empty() ? values_[input] : items[std::min(item, items.size() - 1)];
  }

  Values values_;
};

const char* bounded_intern(const std::string& text) {
  auto& [mutex, all] = texts.get();
  const std::lock_guard lock(mutex);
  if (const auto known = all.find(text); known != all.end()) return known->data();
  if (all.size() == log::kMostShapes) {
    say(LogLevel::warn, "over 65,536 different shapes are in use; later ones are not told apart");
    all.emplace();
  }
  return all.size() > log::kMostShapes ? log::kTooManyShapes : all.emplace(intern(text)).first->data();
}

}  // namespace

void Shapes::read(const Call& call) {
  words_.clear();
  size_t through_last_tensor = 0;
  const auto add_tensor = [&](const Value& tensor) {
    words_.push_back(kOpen);
    for (const int64_t size : sizes_of(tensor)) words_.push_back(std::max<int64_t>(size, 0));
    words_.push_back(kClose);
  };
  for (const Value& input : inputs_of(call)) {
    const Values items = items_of(input);
    if (items.empty() || items[0].tag != kTensorTag) {
      add_tensor(input);
      if (!sizes_of(input).empty() || (input.tag == kTensorTag && through_last_tensor == 0))
        through_last_tensor = words_.size();
      continue;
    }
    words_.push_back(kOpen);
    for (const Value& item : items.first(std::min(items.size(), kMostOfList))) add_tensor(item);
    if (items.size() > kMostOfList)
      words_.insert(words_.end(), {static_cast<int64_t>(items.size() - kMostOfList), kMore});
    words_.push_back(kClose);
    through_last_tensor = words_.size();
  }
  words_.resize(through_last_tensor);
}

uint64_t Shapes::digest(uint64_t seed) const {
  for (const int64_t word : words_) seed = mix(seed, word);
  return seed;
}

const char* Shapes::text() const {
  if (words_.empty()) return nullptr;
  std::string text = "[";
  for (const int64_t word : words_) {
    if (word >= kOpen && !text.ends_with('[')) text += ", ";
    text += word == kOpen ? "[" : word == kClose ? "]" : word == kMore ? " more" : std::to_string(word);
  }
  return bounded_intern(text + "]");
}

uint64_t flops_of(const Call& call, std::string_view name) { return log::flops_of(name, CallInputs(call)); }

}  // namespace clprof::shim::torch
