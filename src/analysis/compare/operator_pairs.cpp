#include "analysis/compare/operator_pairs.hpp"

namespace clprof::analysis {
namespace {

using Launchers = std::array<std::set<Launcher>, 2>;

Launchers of_one_side_only(const std::array<std::span<MeasuredRun>, 2>& sides) {
  std::array<std::set<std::string>, 2> names;
  Launchers launchers;
  for (const size_t side : {0, 1}) {
    for (const MeasuredRun& run : sides[side]) {
      for (const auto& [key, row] : run.rows) {
        names[side].insert(row.launcher ? row.launcher->kernel : key);
        if (row.launcher) launchers[side].insert(*row.launcher);
      }
    }
  }
  for (const size_t side : {0, 1})
    std::erase_if(launchers[side],
                  [&](const Launcher& each) { return names[1 - side].contains(each.kernel); });
  return launchers;
}

bool has_both_sides(const PairedKernels& kernels) { return !kernels[0].empty() && !kernels[1].empty(); }

// Work that has moved to a new operator, such as a compiled graph, is then one row and not dozens.
bool has_many(const PairedKernels& kernels) { return kernels[0].size() + kernels[1].size() > 2; }

struct PairingRound {
  std::string_view (*operator_of)(std::string_view operators);
  bool (*makes_a_row)(const PairedKernels& kernels);
};
// The innermost operator says most, but it may belong to one backend, as aten::cudnn_convolution does.
constexpr std::array<PairingRound, 3> kPairingRounds{{{model::innermost_of, has_both_sides},
                                                      {model::outermost_of, has_both_sides},
                                                      {model::outermost_of, has_many}}};

}  // namespace

std::map<std::string, PairedKernels> pair_by_operator(std::span<MeasuredRun> before,
                                                      std::span<MeasuredRun> after) {
  const std::array sides{before, after};
  Launchers unpaired = of_one_side_only(sides);
  std::map<Launcher, std::string> row_names;
  std::map<std::string, PairedKernels> kernels;
  for (const PairingRound& round : kPairingRounds) {
    std::map<std::string, PairedKernels> by_operator;
    for (const size_t side : {0, 1}) {
      for (const Launcher& each : unpaired[side])
        by_operator[std::string(round.operator_of(each.operators))][side].insert(each.kernel);
    }
    for (const size_t side : {0, 1}) {
      std::erase_if(unpaired[side], [&](const Launcher& each) {
        const std::string name(round.operator_of(each.operators));
        if (!round.makes_a_row(by_operator[name])) return false;
        kernels[row_names[each] = "kernels of " + name][side].insert(each.kernel);
        return true;
      });
    }
  }

  for (const std::span<MeasuredRun> side : sides) {
    for (MeasuredRun& run : side) {
      Measures joined_rows;
      for (auto& [key, row] : run.rows) {
        const std::string name =
            row.launcher ? row_names.try_emplace(*row.launcher, row.launcher->kernel).first->second : key;
        if (const auto found = joined_rows.find(name); found != joined_rows.end()) {
          found->second.absorb(row);
        } else {
          joined_rows.emplace(name, std::move(row));
        }
      }
      run.rows = std::move(joined_rows);
    }
  }
  return kernels;
}

}  // namespace clprof::analysis
