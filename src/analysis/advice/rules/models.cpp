// The rules on what neural networks do.
#include <fmt/format.h>

#include <charconv>
#include <cstring>
#include <unordered_set>

#include "analysis/advice/call_order.hpp"
#include "analysis/advice/rule.hpp"
#include "analysis/families/shapes.hpp"
#include "model/families.hpp"
#include "support/text.hpp"

namespace clprof::analysis::rules {
namespace {

using Group = Evidence::Group;
using model::Family;

bool mentions(const std::string* text, const char* word) { return text && strcasestr(text->c_str(), word); }

// An operator that only passes over a tensor, such as a scale, a mask, a dropout or a cast.
bool is_pointwise(const model::Site& site) {
  if (!site.operators || !log::is_command(site.kind)) return false;
  const Family family = model::family_of(site);
  return family == Family::elementwise || family == Family::copy;
}

bool is_batched_product(const model::Site& site) {
  return site.kind == model::Kind::kernel && mentions(site.operators, "bmm") && !is_pointwise(site);
}

bool is_all_reduce(const model::Site& site) {
  const auto names_it = [](const std::string* text) {
    return mentions(text, "allreduce") || mentions(text, "all_reduce");
  };
  return (site.communicates || site.kind == model::Kind::communication) &&
         (names_it(site.name) || names_it(site.operators));
}

Group steady_work(const Evidence& run, auto&& is_wanted) {
  return run.group([&](const Label& label) {
    return label.role == Role::work && label.stage == Stage::steady && is_wanted(*label.site);
  });
}

// CUTLASS's kernels are named after the number of elements that they load at once, and cuBLAS falls back on
// these. That is no loss for those that leave the tensor cores out, or for doubles.
bool loads_unaligned(const model::Site& site) {
  const size_t at = site.name->rfind("_align");
  if (at == std::string::npos || !mentions(site.name, "tensorop") || mentions(site.name, "_d884") ||
      mentions(site.name, "_z884"))
    return false;
  unsigned elements = 0;
  std::from_chars(site.name->data() + at + std::strlen("_align"), site.name->data() + site.name->size(),
                  elements);
  return elements == 1 || elements == 2;
}

// Of a product's inputs, such as "[[96, 3137, 64], [96, 64, 3137]]", the rows and columns that are no
// multiple of 8.
std::set<uint64_t> odd_sides(std::string_view shapes) {
  std::set<uint64_t> odd;
  for (const std::vector<uint64_t>& axes : inputs_in(shapes)) {
    if (axes.size() < 2) continue;
    for (const uint64_t side : std::span(axes).last(2)) {
      if (side % 8 != 0) odd.insert(side);
    }
  }
  return odd;
}

}  // namespace

// A softmax between two batched products, with only pointwise operators between them. The backward pass has
// the same order.
void unfused_attention(const Evidence& run, Proposals& out) {
  const Group softmaxes = steady_work(run, [](const model::Site& site) {
    return site.kind == model::Kind::kernel && mentions(site.operators, "softmax") &&
           mentions(site.name, "softmax") && !mentions(site.operators, "log_softmax");
  });
  if (softmaxes.empty()) return;
  const CallOrder order(run.labels);
  std::unordered_set<const model::Site*> passes, products;
  for (const uint32_t number : softmaxes) {
    const model::Site& softmax = *run.labels[number].site;
    const CallOrder::Ways scores = order.follow(softmax, CallOrder::kBack, is_pointwise, is_batched_product),
                          values = order.follow(softmax, CallOrder::kOn, is_pointwise, is_batched_product);
    if (scores.share * values.share < 0.5) continue;
    passes.insert(&softmax);
    for (const CallOrder::Ways* ways : {&scores, &values}) {
      passes.insert(ways->between.begin(), ways->between.end());
      products.insert(ways->ends.begin(), ways->ends.end());
    }
  }
  const Group removed = steady_work(run, [&](const model::Site& site) { return passes.contains(&site); });
  const Sum sum = run.sum(removed);
  if (!sum) return;
  const Time in_products =
      run.sum(steady_work(run, [&](const model::Site& site) { return products.contains(&site); })).time;
  const bool fell_back = mentions(sum.site().operators, "scaled_dot_product");
  out.push_back(
      {{.rule = "unfused_attention",
        .place = sum.place,
        .title = "Attention is not fused" + sum.at(),
        .evidence = fmt::format("It took {}: {} in the batched products, and {} in the softmax and the other "
                                "passes over the scores, which go through the device's memory each time.",
                                format_duration(in_products + sum.time), format_duration(in_products),
                                format_duration(sum.time)),
        .change = fell_back ? "scaled_dot_product_attention fell back on its plain form. Run it under "
                              "torch.nn.attention.sdpa_kernel with a fused backend, and PyTorch says why."
                            : "Use torch.nn.functional.scaled_dot_product_attention, or in Transformers, "
                              "attn_implementation=\"sdpa\" if the model has it.",
        .premise = "The forecast takes those passes out. It keeps the products' time, which may fall too."},
       run.without_calls(removed)});
}

void unaligned_product(const Evidence& run, Proposals& out) {
  const Group products = steady_work(run, loads_unaligned);
  const Sum sum = run.sum(products);
  if (!sum) return;
  const std::set<uint64_t> sides = odd_sides(sum.site().shapes ? *sum.site().shapes : "");
  out.push_back(
      {{.rule = "unaligned_product",
        .place = sum.place,
        .title = "A size keeps matrix products from their fast kernels" + sum.at(),
        .evidence = fmt::format(
            "They took {} in kernels that load only one or two elements at a time, such as {}.{}",
            format_duration(sum.time), sum.name(),
            sides.empty() ? "" : fmt::format(" Its inputs are {}.", printable(*sum.site().shapes))),
        .change = sides.empty() ? "Pad the matrices so that their rows and columns are multiples of 8."
                                : fmt::format("Pad {} to a multiple of 8.", fmt::join(sides, " and ")),
        .premise = "The forecast halves their time.",
        .kernel = &sum.site()},
       run.scaled(products, 0.5)});
}

// All-reduces that have computing between them may each need the one before, as in tensor parallelism.
void small_all_reduces(const Evidence& run, Proposals& out) {
  constexpr uint64_t kFewest = 50, kLargest = 1 << 20;
  constexpr double kLeastShare = 0.75;
  const auto is_exchange = [](const Label& label) {
    return label.stage == Stage::steady && label.cause() == Cause::communication &&
           is_all_reduce(*label.site);
  };
  const Group all = run.group(is_exchange);
  if (all.empty()) return;
  const CallOrder order(run.labels);
  std::unordered_map<const model::Site*, double> merged;  // the share of its calls that another takes over
  Group exchanges;
  for (const Group& group : run.split(all, [](const Label& label) { return label.site; })) {
    const Sum sum = run.sum(group);
    const CallOrder::Ways ways = order.follow(sum.site(), CallOrder::kBack, is_pointwise, is_all_reduce);
    const bool is_small = sum.bytes != 0 ? sum.bytes / sum.count <= kLargest
                                         : sum.time / static_cast<Time>(sum.count) < kLongStretch;
    if (!is_small || ways.share < kLeastShare) continue;
    merged[&sum.site()] = ways.share;
    for (const model::Site* each : ways.between) merged[each] = ways.share;
    std::ranges::copy(group, std::back_inserter(exchanges));
  }
  const Sum sum = run.sum(exchanges);
  if (sum.count < kFewest * std::max<size_t>(sum.processes, 1)) return;
  out.push_back(
      {{.rule = "small_all_reduces",
        .place = sum.place,
        .title = "Many small all-reduces" + sum.at(),
        .evidence = fmt::format("A rank made {} in the steady state, and most came straight after another. "
                                "On average one took {}{}.{}",
                                format_count(sum.count / sum.processes), sum.mean(),
                                sum.bytes != 0 ? ", for " + sum.mean_size() : "", sum.on_missing_ranks()),
        .change = fmt::format("Put the values into one buffer, and reduce that once.{}",
                              sum.site().operators ? " For gradients, DistributedDataParallel does so." : ""),
        .premise = "The forecast keeps only the first of each row of them."},
       Edit::of(run.labels, [&](const Label& label) {
         const auto found = merged.find(label.site);
         if (found == merged.end() || label.stage != Stage::steady) return 1.0;
         if (label.role == Role::host) return merged.contains(label.after) && !label.is_long() ? 0.0 : 1.0;
         return 1 - found->second;
       })});
}

}  // namespace clprof::analysis::rules
