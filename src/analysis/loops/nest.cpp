#include "analysis/loops/nest.hpp"

#include <algorithm>

#include "analysis/loops/trip_count.hpp"
#include "symbols/source_text.hpp"

namespace clprof::analysis {
namespace {

// Of contexts at which the stacks part.
constexpr int kDeepestFork = 64;

struct Occurrence {
  uint32_t event : 31;
  uint32_t begins_visit : 1;
};

// Finds the repeats at each context. Some are not loops of their own, which `Settler` mends.
class Searcher {
 public:
  Searcher(const Profile& profile, bool is_whole, double least_share)
      : profile_(profile), is_whole_(is_whole), least_share_(least_share) {}

  std::vector<Loop> search(const Context* context, std::vector<Occurrence> events, int forks) const {
    while (context->children.size() == 1 && context->children[0]->kind != Context::Kind::event)
      context = context->children[0];
    std::vector<std::vector<Occurrence>> of_child(context->children.size());
    std::vector<Loop> repeats = repeats_at(*context, std::exchange(events, {}), of_child), outermost;
    for (Loop& loop : repeats) insert(outermost, std::move(loop));
    for (const Context* child : context->children) {
      if (forks == kDeepestFork || of_child[child->ordinal].size() < 2) continue;
      for (Loop& loop : search(child, std::move(of_child[child->ordinal]), forks + 1))
        insert(outermost, std::move(loop));
    }
    return outermost;
  }

 private:
  static void insert(std::vector<Loop>& siblings, Loop loop) {
    auto around =
        std::ranges::find_if(siblings, [&](const Loop& each) { return each.is_member(loop.marker()); });
    if (around == siblings.end())
      around = std::ranges::find_if(siblings, [&](const Loop& each) { return each.holds(loop.marker()); });
    around != siblings.end() ? insert(around->inner, std::move(loop)) : siblings.push_back(std::move(loop));
  }

  // It also shares the events out among the children that are worth a search.
  std::vector<Loop> repeats_at(const Context& context, const std::vector<Occurrence>& events,
                               std::vector<std::vector<Occurrence>>& of_child) const {
    Sequence sequence{.has_source = context.has_source, .merges_runs = true, .is_whole = is_whole_};
    std::vector<uint32_t> child_of_leaf, numbers;
    std::vector<bool> is_event, is_searched;
    for (const Context* child : context.children) {
      child_of_leaf.insert(child_of_leaf.end(), profile_.leaves(*child).size(), child->ordinal);
      sequence.is_conditional.push_back(child->kind == Context::Kind::condition);
      is_event.push_back(child->kind == Context::Kind::event);
      is_searched.push_back(!is_event.back() &&
                            profile_[*child].work.share_of(profile_[profile_.root()].work) >= least_share_);
      sequence.merges_runs &= !is_event.back();
    }
    uint64_t visits = 0;
    const size_t first_leaf = profile_[context].leaves_from;
    const auto append = [&](uint32_t symbol, uint32_t event) {
      sequence.symbols.push_back(symbol);
      numbers.push_back(event);
    };
    for (const Occurrence each : events) {
      const uint32_t child = child_of_leaf[profile_[profile_.event(each.event)].leaves_from - first_leaf];
      visits += each.begins_visit;
      if (each.begins_visit) append(kNoSymbol, each.event);
      const bool is_entered = sequence.symbols.back() != child;
      if (is_entered || is_event[child]) append(child, each.event);
      if (is_searched[child]) of_child[child].push_back({each.event, is_entered});
    }

    std::vector<Loop> loops;
    for (Repeat& repeat : find_repeats(sequence)) {
      Loop loop{
          .seen_at = &context, .visits = visits, .first_event = numbers[repeat.start], .scope = &context};
      for (const Repeat::Part& part : repeat.parts) loop.held.push_back(part.is_inside);
      loop.repeat = std::move(repeat);
      // Between two passes of an inner loop may lie the rest of an outer one's.
      for (const Loop& outer : loops) {
        for (size_t i = 0; i < loop.held.size() && outer.repeat.includes(loop.repeat); ++i)
          loop.held[i] = loop.repeat.parts[i].is_member || (loop.held[i] && !outer.repeat.parts[i].is_member);
      }
      loops.push_back(std::move(loop));
    }
    return loops;
  }

  const Profile& profile_;
  bool is_whole_;
  double least_share_;
};

// What only some passes of a loop do, such as output at every tenth step, makes them look like the passes of
// an inner loop. This joins such pairs, and finds each loop's place in the source.
class Settler {
 public:
  explicit Settler(const Profile& profile) : profile_(profile) {}

  // `claimed` is the innermost loop of the source that an outer one has taken.
  void settle(std::vector<Loop>& loops, const Context* claimed) const {
    for (Loop& loop : loops) weigh(loop);
    for (Loop& loop : loops) {
      while (join_inner(loop, claimed)) {
      }
      loop.takes_turns = takes_turns(loop);
      find_header(loop, claimed);
      settle(loop.inner, loop.header ? loop.header : claimed);
      loop.dispatches = dispatches(loop);
      loop.layer = layer_of(loop);
      loop.is_layers = loop.layer || is_in_model(loop);
      while (wrap_in_uncounted(loop, claimed)) {
      }
    }
    std::ranges::sort(loops, {}, &Loop::first_event);
  }

 private:
  void weigh(Loop& loop) const {
    loop.work = loop.held.empty() ? profile_[*loop.scope].work : Load();
    for (size_t i = 0; i < loop.held.size(); ++i) {
      if (loop.held[i]) loop.work.add(profile_[*loop.scope->children[i]].work);
    }
  }

  bool join_inner(Loop& loop, const Context* claimed) const {
    for (Loop& each : loop.inner) weigh(each);
    const auto heaviest =
        std::ranges::max_element(loop.inner, {}, [](const Loop& each) { return each.work.commands; });
    if (heaviest == loop.inner.end() || heaviest->passes() <= loop.passes() ||
        !are_one_loop(loop, *heaviest, claimed))
      return false;
    Loop joined = std::move(*heaviest);
    loop.inner.erase(heaviest);
    std::ranges::move(loop.inner, std::back_inserter(joined.inner));
    joined.scope = loop.scope;
    joined.held = std::move(loop.held);
    joined.work = loop.work;
    joined.first_event = std::min(joined.first_event, loop.first_event);
    loop = std::move(joined);
    return true;
  }

  // What an outer loop does besides the inner one, leaving out what the source shows to be occasional.
  struct Rest {
    uint64_t commands = 0;
    double regular_time = 0;
    bool is_regular = false;  // some of it is in each pass
    bool opens = false;
    bool closes = false;
  };
  Rest rest_of(const Loop& outer, const Loop& inner, bool is_same_source) const {
    const Context* const inner_line = inner.is_of_names() ? inner.seen_at : nullptr;
    const Profile::Tally& marker = profile_[inner.marker()];
    Rest rest;
    for (const Context* leaf : profile_.leaves(*outer.scope)) {
      if (!outer.holds(*leaf) || inner.is_member(*leaf)) continue;
      // The same call into a library, from another line.
      if (inner_line && leaf->parent != inner_line && leaf->parent->frame && inner_line->frame &&
          leaf->parent->frame->function == inner_line->frame->function &&
          leaf->parent->line == inner_line->line &&
          std::ranges::any_of(inner_line->children, [&](const Context* each) {
            return each->site && each->site->name == leaf->site->name;
          }))
        continue;
      const Context* const guard = leaf->nearest([&](const Context& each) {
        return each.is_periodic || (each.kind == Context::Kind::condition && is_same_source);
      });
      if (guard && !guard->holds(*inner.seen_at)) continue;
      const Profile::Tally& tally = profile_[*leaf];
      rest.commands += tally.work.commands;
      if (10 * (tally.events + 1) <= 9 * outer.passes() || tally.events < 2) continue;
      rest.is_regular = true;
      rest.regular_time += tally.work.time;
      rest.opens |= tally.first < marker.first;
      rest.closes |= tally.last > marker.last;
    }
    return rest;
  }

  bool are_one_loop(const Loop& outer, const Loop& inner, const Context* claimed) const {
    if (inner.seen_at == outer.seen_at && outer.seen_at->has_source) return true;
    const Context* const source = outer.seen_at->nearest_loop();
    const bool is_same_source = inner.seen_at->nearest_loop() == source;
    const Rest rest = rest_of(outer, inner, is_same_source || inner.is_of_names());
    double members = 0;
    for (const Context* child : inner.seen_at->children)
      members += inner.is_member(*child) ? static_cast<double>(profile_[*child].work.commands) : 0;
    if (members == 0 || 4 * members * inner.repeat.core < 3 * (members + static_cast<double>(rest.commands)))
      return false;
    if (!rest.is_regular) return true;
    if (!is_same_source) return false;
    // With no loop between the two in the source, the rest has a condition that we cannot see.
    if (outer.seen_at->has_source && inner.seen_at->has_source)
      return inner.passes() > 3 * outer.passes() || is_called_once(*inner.seen_at, *outer.seen_at);
    if (outer.seen_at->has_source) return false;
    const Context* const next_source = source ? source->parent->nearest_loop() : nullptr;
    if (next_source && next_source != claimed && source != claimed && !inner.is_of_names()) return false;
    // With no source, stages are told from steps by what comes around them.
    return !(rest.opens && rest.closes) && rest.regular_time <= inner.work.time;
  }

  // Whether each line on the way makes only one call.
  static bool is_called_once(const Context& inner, const Context& outer) {
    return inner.nearest([&](const Context& each) {
      return &each == &outer ||
             (each.kind == Context::Kind::line &&
              std::ranges::count(symbols::source_text(*each.frame, *each.process), '(') != 1);
    }) == &outer;
  }

  void find_header(Loop& loop, const Context* claimed) const {
    const Context* source = loop.seen_at->nearest_loop();
    // Different kernels from one line are a loop over a list of them, unless that line calls into a library.
    if (source && source != claimed && loop.is_of_names()) {
      const model::Site* const site = loop.marker().site;
      source = site && site->unskipped_library_frame ? nullptr : source->parent->nearest_loop();
    }
    if (!source || source == claimed) return;
    if (source != loop.seen_at && 2 * loop.work.commands < profile_[*source].work.commands) return;
    loop.header = source;
    loop.uncounted = uncounted_around(*source, claimed);
    if (!source->holds(*loop.scope)) return;
    loop.scope = source;
    loop.held.clear();
    loop.first_event = profile_[*source].first;
    weigh(loop);
  }

  // Threads may share a loop's passes out, and then one thread's count says nothing of the loop around it.
  const Context* uncounted_around(const Context& header, const Context* claimed) const {
    const Context* const around = header.parent->nearest_loop();
    const bool is_uncounted = around && around != claimed && profile_.has_all_threads() &&
                              2 * profile_[header].work.commands >= profile_[*around].work.commands;
    return is_uncounted ? around : nullptr;
  }

  // A loop that holds only another does not show its passes. But the source may say how long the inner one
  // is.
  bool wrap_in_uncounted(Loop& loop, const Context* claimed) const {
    const uint64_t trips = loop.uncounted && !loop.is_layers ? trip_count_of(*loop.header) : 0;
    if (trips < 2 || loop.passes() % trips != 0 || loop.passes() == trips) return false;
    std::vector<Loop> inner = std::exchange(loop.inner, {});
    Loop own = loop;
    own.uncounted = nullptr;
    own.scope = own.header;
    own.held.clear();
    weigh(own);
    for (Loop& each : inner) (own.holds(each.marker()) ? own : loop).inner.push_back(std::move(each));
    loop.inner.push_back(std::move(own));
    loop.group *= trips;
    loop.scope = loop.header = loop.uncounted;
    loop.uncounted = uncounted_around(*loop.header, claimed);
    loop.held.clear();
    loop.first_event = profile_[*loop.scope].first;
    weigh(loop);
    return true;
  }

  // As when two buffers change places at each step.
  bool takes_turns(const Loop& loop) const {
    std::vector<const Context*> members;
    std::ranges::copy_if(loop.seen_at->children, std::back_inserter(members),
                         [&](const Context* child) { return loop.is_member(*child); });
    return members.size() == 2 &&
           std::ranges::all_of(members,
                               [](const Context* each) { return each->kind == Context::Kind::condition; }) &&
           members[0]->is_periodic != members[1]->is_periodic;
  }

  bool dispatches(const Loop& loop) const {
    uint64_t regular = 0, all = 0;
    for (const Context* leaf : profile_.leaves(*loop.seen_at)) {
      const uint64_t events =
          loop.is_member(*leaf) && log::is_command(leaf->site->kind) ? profile_[*leaf].events : 0;
      all += events;
      regular += 10 * (events + 1) > 9 * loop.repeat.passes ? events : 0;
    }
    return 2 * regular < all;
  }

  // The loop may show inside its layer, or call it. A model's forward() that is called directly has no frame
  // of a module around its loop, so only the layers' instances tell.
  const Context* layer_of(const Loop& loop) const {
    const uint64_t each_visit = loop.passes() / loop.visits;
    if (each_visit < 2 || std::ranges::any_of(loop.inner, &Loop::layer)) return nullptr;
    const Context* layer = nullptr;
    for (const Context* leaf : profile_.leaves(*loop.scope)) {
      const Context* called = nullptr;  // by the loop itself, and not by another module
      for (const Context* each = loop.holds(*leaf) ? leaf : nullptr; each; each = each->parent) {
        if (each->is_module()) called = each;
        if (each->depth > loop.seen_at->depth || !called) continue;
        if (profile_[*called].modules == each_visit && (!layer || called->depth < layer->depth))
          layer = called;
      }
    }
    return layer;
  }

  bool is_in_model(const Loop& loop) const {
    const Context* top_module = nullptr;
    for (const Context* each = loop.header ? loop.header : loop.seen_at; each; each = each->parent) {
      if (each->is_module()) top_module = each;
      if (each->is_module() && profile_[*each].modules > 1) return true;
    }
    // Calls of a model that follow each other also show only inside it, but they last to its end.
    return top_module && (loop.header || !loop.holds(profile_.event(profile_[*top_module].last)));
  }

  const Profile& profile_;
};

}  // namespace

bool Loop::holds(const Context& context) const {
  if (held.empty()) return scope->holds(context);
  const Context* const child = scope->child_towards(context);
  return child && child->ordinal < held.size() && held[child->ordinal];
}

bool Loop::is_member(const Context& context) const {
  const Context* const child = seen_at->child_towards(context);
  return child && child->ordinal < repeat.parts.size() && repeat.parts[child->ordinal].is_member;
}

bool Loop::is_of_names() const {
  return std::ranges::count_if(seen_at->children, [&](const Context* child) {
           return child->site && child->site->kind == model::Kind::kernel && is_member(*child);
         }) > 1;
}

std::vector<Loop> find_loops(const Profile& profile, bool is_whole, double least_share) {
  if (profile.size() == 0) return {};
  std::vector<Occurrence> events;
  events.reserve(profile.size());
  for (uint32_t number = 0; number < profile.size(); ++number) events.push_back({number, number == 0});
  std::vector<Loop> loops =
      Searcher(profile, is_whole, least_share).search(&profile.root(), std::move(events), 0);
  Settler(profile).settle(loops, nullptr);
  return loops;
}

}  // namespace clprof::analysis
