// An input is the file that COMPUTE_PROFILE_CONFIG names.
#include "fuzz.hpp"
#include "settings/legacy.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace clprof;
  const fuzz::InputFile file;
  file.write_at(0, data, size);
  std::string problem;
  const std::string text = settings::read_legacy_config(file.path(), problem);
  EXPECT(problem.empty() ? text == fuzz::as_text(data, size) : text.empty());
  EXPECT(text.size() <= settings::kMaxLegacyConfig);

  // A log carries the text too, so the parser also meets what the check above refuses.
  const settings::LegacyConfig config = settings::parse_legacy_config(fuzz::as_text(data, size));
  std::string written_back;
  for (const std::string& column : config.columns) written_back += column + "\n";
  EXPECT(settings::parse_legacy_config(written_back).columns == config.columns);
  for (const std::string& line : config.ignored)
    EXPECT(!line.empty() && line.find_first_of("\r\n") == std::string::npos);
  return 0;
}
