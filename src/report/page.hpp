// The page around its data. embed.py makes these from the files in page/.
#pragma once

#include <string_view>

namespace clprof::exports::report {

extern const std::string_view kPageBeforeData, kPageAfterData;

}  // namespace clprof::exports::report
