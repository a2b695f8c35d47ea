// Folded stacks, for flame graphs: "outer;inner;kernel nanoseconds".
#include <fmt/core.h>

#include "export/stacks/stack_totals.hpp"
#include "support/text.hpp"

namespace clprof::exports {
namespace {

// The format has no escape for its separator.
std::string as_frame(std::string_view text) {
  std::string frame = printable(text);
  std::ranges::replace(frame, ';', ',');
  return frame;
}

class FoldedExporter final : public StackTotals {
 public:
  FoldedExporter(const model::Model& model, OutputFile& out, const Options& options)
      : StackTotals(model, options.shows_host), out_(out) {}

  std::vector<std::string> finish() override {
    std::map<std::string, uint64_t> lines;
    each_path([&](const Total& total, const auto& frames) {
      std::string line;
      for (const model::Frame* frame : frames) {
        line += as_frame(frame->line == 0 ? *frame->function
                                          : fmt::format("{} ({})", *frame->function, frame->source())) +
                ";";
      }
      if (!total.site && !frames.empty()) line.pop_back();
      lines[line + as_frame(total.leaf())] += total.nanoseconds;
    });
    for (const auto& [line, nanoseconds] : lines) out_.write(fmt::format("{} {}\n", line, nanoseconds));
    return notices();
  }

 private:
  OutputFile& out_;
};

}  // namespace

std::unique_ptr<Exporter> create_folded(const model::Model& model, OutputFile& out, const Options& options) {
  return std::make_unique<FoldedExporter>(model, out, options);
}

}  // namespace clprof::exports
