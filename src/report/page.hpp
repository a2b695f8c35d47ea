// The pages around their data. embed.py makes these from the files in page/.
#pragma once

#include <string_view>

namespace clprof::report {

extern const std::string_view kPageBeforeData, kPageAfterData;
extern const std::string_view kChangePageBeforeData, kChangePageAfterData;

}  // namespace clprof::report
