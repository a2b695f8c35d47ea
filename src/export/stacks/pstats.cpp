// The file of Python's profilers, with device time in place of CPU time: a marshalled dictionary of
// (file, line, function): (primitive calls, calls, own seconds, seconds in all, {caller: (calls, primitive
// calls, own, in all)}).
#include <bit>
#include <set>

#include "export/stacks/stack_totals.hpp"
#include "support/text.hpp"

namespace clprof::exports {
namespace {

using Function = std::tuple<std::string, uint32_t, std::string>;

// As Python's own profilers name a function that has no source.
Function without_source(const std::string& name) { return {"~", 0, valid_utf8(name)}; }

// A function's calls are the commands made below it, or the samples that found it.
struct Cost {
  uint64_t calls = 0;
  uint64_t own = 0;
  uint64_t in_all = 0;
};

struct Entry {
  Cost cost;
  std::map<Function, Cost> callers;
};

class Marshal {
 public:
  void text(const std::string& value) { (put('u'), raw<int32_t>(value.size()), bytes += value); }
  void tuple(int32_t size) { (put('('), raw(size)); }
  void seconds(uint64_t nanoseconds) { (put('g'), raw(static_cast<double>(nanoseconds) / 1e9)); }
  void put(char code) { bytes += code; }

  // In digits of 15 bits.
  void integer(uint64_t value) {
    constexpr unsigned kDigitBits = 15;
    put('l');
    raw<int32_t>((std::bit_width(value) + kDigitBits - 1) / kDigitBits);
    for (; value != 0; value >>= kDigitBits) raw<uint16_t>(value & 0x7fff);
  }

  void function(const Function& key) {
    tuple(3);
    text(std::get<0>(key));
    integer(std::get<1>(key));
    text(std::get<2>(key));
  }

  void cost(const Cost& value) {
    integer(value.calls);
    integer(value.calls);
    seconds(value.own);
    seconds(value.in_all);
  }

  std::string bytes;

 private:
  template <class T>
  void raw(T value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
};

class PstatsExporter final : public StackTotals {
 public:
  PstatsExporter(const model::Model& model, OutputFile& out, const Options& options)
      : StackTotals(model, options.shows_host), out_(out) {}

  std::vector<std::string> finish() override {
    // One root, since viewers draw only the largest; it also keeps a run with no commands loadable.
    const Function root = without_source(shows_host() ? "all threads" : "all commands");
    entries_[root];
    each_path([&](const Total& total, const auto& frames) {
      std::vector<Function> path{root};
      for (const model::Frame* frame : frames) {
        path.push_back(frame->file->empty() ? without_source(*frame->function)
                                            : Function{valid_utf8(*frame->file), frame->first_line,
                                                       valid_utf8(*frame->function)});
      }
      if (total.site || frames.empty())
        path.push_back({total.site ? "device" : "~", 0, valid_utf8(total.leaf())});
      add(path, total);
    });
    write();
    return notices();
  }

 private:
  // A recursive function counts once for each command.
  void add(const std::vector<Function>& path, const Total& total) {
    std::set<const Cost*> counted;
    for (size_t i = 0; i < path.size(); ++i) {
      const auto count = [&](Cost& cost) {
        if (!counted.insert(&cost).second) return;
        cost.calls += total.calls;
        cost.in_all += total.nanoseconds;
        if (i + 1 == path.size()) cost.own += total.nanoseconds;
      };
      Entry& entry = entries_[path[i]];
      count(entry.cost);
      if (i != 0) count(entry.callers[path[i - 1]]);
    }
  }

  void write() {
    constexpr char kDictionary = '{', kDictionaryEnd = '0';
    Marshal out;
    out.put(kDictionary);
    for (const auto& [function, entry] : entries_) {
      out.function(function);
      out.tuple(5);
      out.cost(entry.cost);
      out.put(kDictionary);
      for (const auto& [caller, cost] : entry.callers) {
        out.function(caller);
        out.tuple(4);
        out.cost(cost);
      }
      out.put(kDictionaryEnd);
    }
    out.put(kDictionaryEnd);
    out_.write(out.bytes);
  }

  OutputFile& out_;
  std::map<Function, Entry> entries_;
};

}  // namespace

std::unique_ptr<Exporter> create_pstats(const model::Model& model, OutputFile& out, const Options& options) {
  return std::make_unique<PstatsExporter>(model, out, options);
}

}  // namespace clprof::exports
