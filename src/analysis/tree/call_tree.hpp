// Time or memory from the top down, as the program's author would divide it.
#pragma once

#include <array>

#include "analysis/loops/loop_meter.hpp"
#include "symbols/owners.hpp"

namespace clprof::analysis {

// The device's time, the host's, and the part of that in which the device idled; or bytes and allocations.
using Amounts = std::array<int64_t, 3>;

struct TreeRow {
  // The user's own code has a row for each line, and other code one for each function.
  enum class Kind : uint8_t { run, line, loop, function, command, state, folded };

  Kind kind = Kind::run;
  std::string name;                  // a line's text, if that is known
  const Context* context = nullptr;  // null for what is no code
  uint64_t passes = 0;               // of a loop that shows here
  bool is_step = false;
  bool is_layers = false;
  Amounts amounts{};  // with all the rows inside it
  size_t parent = 0;
  uint32_t depth = 0;

  // "file:line", or empty.
  std::string source() const { return context ? context->place().source() : ""; }
};
std::string_view to_string(TreeRow::Kind kind);

class CallTree {
 public:
  // `loops` point into `contexts`, which must outlast the rows.
  CallTree(ContextTree& contexts, std::span<const LoopRow> loops, bool has_text = true);

  // `leaf` is a command or a state below the stack; it may be empty.
  void add(const model::Frame* innermost, const model::Process& process, const Amounts& amounts,
           TreeRow::Kind leaf_kind = TreeRow::Kind::state, const std::string& leaf = "");

  // Each after its parent; the first is the whole run. A branch is thin if none of its amounts is
  // `least_share` of that in `wholes`. That share is raised until there are at most `most` rows.
  std::vector<TreeRow> rows(const Amounts& wholes, double least_share, size_t most) const;
  const Amounts& total() const { return nodes_.front().row.amounts; }

 private:
  struct Node {
    TreeRow row;
    bool has_text = false;
    size_t identity = 0;  // the same for nodes that differ only in their callers
    std::vector<size_t> children;
  };
  enum class Role : uint8_t { own, library, framework, hidden };
  class Folder;

  std::vector<Role> roles_of(std::span<const Context* const> functions, const model::Frame* innermost,
                             const model::Process& process);
  std::vector<size_t> nodes_on_way_to(const Context& end, const model::Frame* innermost,
                                      const model::Process& process);
  size_t enter(size_t parent, const Context& context, Role role, const Context* module);
  size_t child(size_t parent, TreeRow row, bool has_text = false);

  ContextTree& contexts_;
  std::set<std::pair<const std::string*, uint32_t>> loop_lines_;
  bool has_text_;
  std::deque<Node> nodes_{Node{{.name = "(all)"}}};
  std::map<std::tuple<TreeRow::Kind, std::string, const void*, uint32_t>, size_t> identities_;
  std::map<std::pair<size_t, size_t>, size_t> children_;  // by parent and identity
  std::map<std::pair<size_t, const Context*>, size_t> entered_;
  std::map<const model::Process*, symbols::Owners> owners_;
  model::PerIndex<Role> python_roles_;
};

}  // namespace clprof::analysis
