// What `--skip` leaves out.
#pragma once

#include "model/model.hpp"
#include "support/notice.hpp"

namespace clprof::symbols {

// Whether one of the names is the frame's package, module, file, library or function.
bool is_skipped(const model::Frame& frame, const std::vector<std::string>& names);

// One for each of the model's skipped names that no frame has.
Notices unmatched_skips(const model::Model& model);

}  // namespace clprof::symbols
