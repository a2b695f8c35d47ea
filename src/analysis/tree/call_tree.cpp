#include "analysis/tree/call_tree.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/units.hpp"
#include "symbols/names.hpp"
#include "symbols/source_text.hpp"

namespace clprof::analysis {
namespace {

constexpr size_t kDeepestRow = 200;

void add_amounts(Amounts& sum, const Amounts& more) {
  for (size_t i = 0; i < sum.size(); ++i) sum[i] = saturating_add(sum[i], more[i]);
}

std::string function_name(const model::Frame& frame, const Context* module) {
  if (frame.kind == model::FrameKind::backward) return "(backward pass)";
  // Before Python 3.11, and in traces, only the module knows the class.
  if (module && *frame.function == "forward") return *module->frame->module->class_name + ".forward";
  return symbols::plain_name(frame);
}

}  // namespace

std::string_view to_string(TreeRow::Kind kind) {
  constexpr std::array<std::string_view, 7> kWords{"run",     "line",  "loop",  "function",
                                                   "command", "state", "folded"};
  return kWords[static_cast<size_t>(kind)];
}

CallTree::CallTree(ContextTree& contexts, std::span<const LoopRow> loops, bool has_text)
    : contexts_(contexts), has_text_(has_text) {
  for (const LoopRow& loop : loops) {
    if (loop.has_header()) loop_lines_.emplace(loop.context->frame->file, loop.context->line);
  }
  for (const LoopRow& loop : loops) {
    // A module has no row, but the function that it runs has.
    const Context* context = loop.context;
    while (context->is_module() && !context->children.empty()) context = context->children.front();
    if (!context->frame) continue;
    const std::vector<size_t> nodes = nodes_on_way_to(*context, context->frame, *context->process);
    if (nodes.empty() || nodes_[nodes.back()].row.passes != 0) continue;
    TreeRow& row = nodes_[nodes.back()].row;
    std::tie(row.passes, row.is_step, row.is_layers) = std::tie(loop.passes, loop.is_step, loop.is_layers);
  }
}

// Of a framework, only the function that the program's last line called is shown. What it does on the way
// back to the program's code is not.
std::vector<CallTree::Role> CallTree::roles_of(std::span<const Context* const> functions,
                                               const model::Frame* innermost, const model::Process& process) {
  symbols::Owners& owners = owners_.try_emplace(&process, process).first->second;
  const std::vector<const model::Frame*> own_native = symbols::own_sampled_frames(innermost);
  std::vector<Role> roles;
  size_t outside = 0;  // past the last that is no framework's
  bool is_in_runtime = false;
  const model::Frame* previous = nullptr;
  for (const Context* function : functions) {
    const model::Frame& frame = *function->frame;
    const model::Frame* const caller = std::exchange(previous, &frame);
    // Samples have no frames for modules, and each has its forward() below it.
    Role role = frame.module ? Role::hidden : Role::library;
    if (frame.kind == model::FrameKind::python) {
      role = python_roles_.get(*function, [&] {
        const symbols::Owner owner = owners.of(frame);
        return symbols::is_pass_through(frame, process) ? Role::hidden
               : owner == symbols::Owner::program       ? Role::own
               : owner == symbols::Owner::library       ? Role::library
                                                        : Role::framework;
      });
    } else if (frame.kind == model::FrameKind::native) {
      const bool is_own = std::ranges::any_of(own_native, [&](const model::Frame* each) {
        return each->line != 0 && each->function == frame.function;
      });
      // What leads to main is the runtime's.
      const bool precedes_own = outside == 0 && !own_native.empty();
      // A driver has libraries of its own, such as its compiler.
      is_in_runtime =
          !is_own && outside != 0 && (symbols::is_runtime(frame) || (is_in_runtime && frame.line == 0));
      const bool repeats =
          caller && frame.line == 0 && symbols::plain_name(*caller) == symbols::plain_name(frame);
      role = is_own                    ? Role::own
             : precedes_own || repeats ? Role::hidden
             : is_in_runtime           ? Role::framework
                                       : Role::library;
    }
    roles.push_back(role);
    if (role <= Role::library && frame.kind != model::FrameKind::backward) outside = roles.size();
  }
  const auto entry = std::find(roles.begin() + static_cast<ptrdiff_t>(outside), roles.end(), Role::framework);
  const bool has_entry = entry != roles.end();
  std::ranges::replace(roles, Role::framework, Role::hidden);
  if (has_entry) *entry = Role::framework;
  return roles;
}

size_t CallTree::child(size_t parent, TreeRow row, bool has_text) {
  // A Python function is known by its place, as calls and samples may name it differently.
  const model::Frame* const frame = row.context ? row.context->frame : nullptr;
  const bool has_place = frame && frame->kind == model::FrameKind::python && row.context->line != 0;
  const size_t identity = identities_
                              .try_emplace({row.kind, has_place ? "" : row.name,
                                            frame ? frame->file : nullptr, frame ? row.context->line : 0},
                                           identities_.size())
                              .first->second;
  const auto [entry, is_new] = children_.try_emplace({parent, identity}, nodes_.size());
  if (is_new) {
    nodes_.push_back({std::move(row), has_text, identity});
    nodes_[parent].children.push_back(entry->second);
  }
  return entry->second;
}

// Returns `parent` for a context that has no row.
size_t CallTree::enter(size_t parent, const Context& context, Role role, const Context* module) {
  const auto [entry, is_new] = entered_.try_emplace({parent, &context}, parent);
  if (!is_new) return entry->second;
  const bool is_own = role == Role::own;
  const bool is_loop =
      context.kind == Context::Kind::loop &&
      ((is_own && context.line != 0) || loop_lines_.contains({context.frame->file, context.line}));
  const bool is_header = context.parent->kind == Context::Kind::loop && context.parent->line == context.line;
  if (is_loop || (is_own && context.kind == Context::Kind::line && !is_header)) {
    const std::string text = has_text_ ? symbols::source_text(context.place(), *context.process) : "";
    // A compiler that splits a function calls the second part from its first line.
    if (context.frame->kind == model::FrameKind::native && context.line == context.frame->first_line &&
        text.ends_with('{'))
      return parent;
    const std::string name = (is_loop ? "a loop in " : "") + function_name(*context.frame, module);
    entry->second = child(
        parent, {is_loop ? TreeRow::Kind::loop : TreeRow::Kind::line, text.empty() ? name : text, &context},
        !text.empty());
  } else if (context.kind == Context::Kind::function && !is_own && role != Role::hidden) {
    entry->second = child(parent, {TreeRow::Kind::function, function_name(*context.frame, module), &context});
  }
  return entry->second;
}

std::vector<size_t> CallTree::nodes_on_way_to(const Context& end, const model::Frame* innermost,
                                              const model::Process& process) {
  std::vector<const Context*> path, functions;
  for (const Context* each = &end; each->parent; each = each->parent) path.push_back(each);
  std::ranges::reverse(path);
  std::ranges::copy_if(path, std::back_inserter(functions),
                       [](const Context* each) { return each->kind == Context::Kind::function; });
  const std::vector<Role> roles = roles_of(functions, innermost, process);

  std::vector<size_t> nodes;
  size_t at = 0, function = 0;
  const Context* module = nullptr;
  for (const Context* context : path) {
    function += context->kind == Context::Kind::function;
    if (context->is_module()) module = context;
    const size_t next = enter(at, *context, roles[function - 1], module);
    if (std::exchange(at, next) != next) nodes.push_back(at);
    if (nodes.size() == kDeepestRow) break;
  }
  return nodes;
}

void CallTree::add(const model::Frame* innermost, const model::Process& process, const Amounts& amounts,
                   TreeRow::Kind leaf_kind, const std::string& leaf) {
  std::vector<size_t> nodes = nodes_on_way_to(contexts_.line_of(innermost, process), innermost, process);
  if (!leaf.empty()) nodes.push_back(child(nodes.empty() ? 0 : nodes.back(), {leaf_kind, leaf}));
  nodes.push_back(0);
  for (const size_t node : nodes) add_amounts(nodes_[node].row.amounts, amounts);
}

class CallTree::Folder {
 public:
  Folder(const std::deque<Node>& nodes, const Amounts& wholes, double least_share)
      : nodes_(nodes), wholes_(wholes), least_share_(least_share) {
    add_row(nodes.front(), 0, 0);
  }

  std::vector<TreeRow> rows;

 private:
  double share_of(const Amounts& amounts) const {
    double most = 0;
    for (size_t i = 0; i < amounts.size(); ++i)
      most = std::max(most, percent_of(amounts[i], wholes_[i]) / 100);
    return most;
  }
  bool is_thick(const Node& node) const {
    return share_of(node.row.amounts) >= least_share_ || node.row.is_step;
  }

  // Where functions on the way have no rows, different calls may come to the same thing.
  static void merge_into(std::map<size_t, Node>& siblings, const Node& node) {
    const auto [entry, is_new] = siblings.try_emplace(node.identity, node);
    if (is_new) return;
    Node& sum = entry->second;
    add_amounts(sum.row.amounts, node.row.amounts);
    sum.row.passes += node.row.passes;
    sum.row.is_step |= node.row.is_step;
    sum.children.insert(sum.children.end(), node.children.begin(), node.children.end());
  }
  std::map<size_t, Node> children_of(const Node& node) const {
    std::map<size_t, Node> children;
    for (const size_t index : node.children) merge_into(children, nodes_[index]);
    return children;
  }

  // A library's function gets no row if all that is worth showing of it is in one thing that it calls.
  Node where_it_divides(Node node) const {
    const auto is_backward = [](const Node& each) {
      return each.row.context && each.row.context->frame->kind == model::FrameKind::backward;
    };
    while (node.row.kind == TreeRow::Kind::function && node.row.passes == 0 && !is_backward(node)) {
      std::map<size_t, Node> children = children_of(node);
      const auto heir = std::ranges::find_if(children, [&](const auto& child) {
        Amounts rest = node.row.amounts;
        for (size_t i = 0; i < rest.size(); ++i) {
          rest[i] -= child.second.row.amounts[i];
          // Beside a child that has nine tenths, the rest must be larger to be worth a level.
          if (rest[i] <= node.row.amounts[i] / 10) rest[i] /= 4;
        }
        return share_of(rest) < least_share_ && is_thick(child.second) && !is_backward(child.second);
      });
      if (heir == children.end()) break;
      node = std::move(heir->second);
    }
    return node;
  }

  void add_row(const Node& node, size_t parent, uint32_t depth) {
    const size_t own = rows.size();
    rows.push_back(node.row);
    rows.back().parent = parent;
    rows.back().depth = depth;
    // Unless a line's text shows what it calls, that needs a row.
    const bool may_pass = node.has_text || node.row.kind == TreeRow::Kind::function;
    std::map<size_t, Node> thick;
    TreeRow folded{.kind = TreeRow::Kind::folded, .parent = own, .depth = depth + 1};
    size_t thin = 0;
    for (const auto& [identity, child] : children_of(node)) {
      if (is_thick(child)) {
        merge_into(thick, may_pass ? where_it_divides(child) : child);
      } else {
        add_amounts(folded.amounts, child.row.amounts);
        ++thin;
      }
    }
    std::vector<const Node*> shown;
    shown.reserve(thick.size());
    for (const auto& [identity, child] : thick) shown.push_back(&child);
    // The user's lines are in their own order, and all else by size.
    std::ranges::stable_sort(shown, {}, [&](const Node* each) {
      const Context* const context = each->has_text ? each->row.context : nullptr;
      return std::tuple(!context, context ? std::string_view(*context->frame->file) : "",
                        context ? context->line : 0, -share_of(each->row.amounts));
    });
    for (const Node* child : shown) add_row(*child, own, depth + 1);
    folded.name = fmt::format("({} more)", format_count(thin));
    if (!shown.empty() && share_of(folded.amounts) >= least_share_) rows.push_back(folded);
  }

  const std::deque<Node>& nodes_;
  Amounts wholes_;
  double least_share_;
};

std::vector<TreeRow> CallTree::rows(const Amounts& wholes, double least_share, size_t most) const {
  for (;; least_share *= 1.2) {
    Folder folder(nodes_, wholes, least_share);
    if (folder.rows.size() <= most || least_share > 0.5) return std::move(folder.rows);
  }
}

}  // namespace clprof::analysis
