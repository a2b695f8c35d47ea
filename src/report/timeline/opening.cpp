#include "report/timeline/opening.hpp"

namespace clprof::report {

Opening choose_opening(const analysis::Steps& steps, const Census& census) {
  using analysis::StepRow;
  std::vector<StepRow> rows;
  std::ranges::copy_if(steps.rows, std::back_inserter(rows), [](const StepRow& row) {
    return row.first != 0 && row.mark != analysis::StepMark::warm_up;
  });
  if (rows.empty() || steps.median <= 0) {
    Opening work{.from = model::kNoTime, .middle = census.middle()};
    for (const auto& [packed, track] : census.tracks()) {
      if (track.key.type != TrackType::queue) continue;
      work.from = std::min(work.from, track.from);
      work.until = std::max(work.until, track.until);
    }
    work.from = std::min(work.from, work.until);
    return work;
  }
  // The first and the last steps often do more or less than the others, whatever their times.
  const auto margin = static_cast<ptrdiff_t>((rows.size() + 1) / 4);
  const StepRow& row =
      *std::ranges::min_element(rows.begin() + margin, rows.end() - margin, {}, [&](const StepRow& each) {
        return std::abs(each.wall / static_cast<Time>(each.steps()) - steps.median);
      });
  // Of a row of several steps, only the first one's start is known.
  const Time length = row.steps() == 1 ? row.wall : steps.median;
  return {row.start, row.start + length, row.start + length / 2, row.first};
}

}  // namespace clprof::report
