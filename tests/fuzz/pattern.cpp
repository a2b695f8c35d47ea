// An input is the value of CLPROF_OUTPUT. It is also given to each of the other variables.
#include "fuzz.hpp"
#include "settings/output_pattern.hpp"
#include "settings/settings.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace clprof;
  const std::string_view bytes = fuzz::as_text(data, size);
  const std::string value(bytes.substr(0, bytes.find('\0')));  // as the environment would cut it

  settings::Settings parsed;
  for (const settings::Variable& variable : settings::variables()) variable.parse(value, parsed);
  EXPECT(parsed.file.max_size >= log::FileOptions::kLeastMaxSize && parsed.duration != 0U &&
         parsed.break_launch != 0);

  const settings::PatternValues values{"7", "node", "0", [](const std::string& name) { return name; }};
  const bool is_valid = settings::expand_pattern(bytes.substr(0, value.size()), values).has_value();
  EXPECT(parsed.output == (is_valid ? value : settings::kDefaultOutput));

  // Whatever was accepted must name a file, also from a folder with a percent sign in its name.
  const auto path =
      settings::expand_pattern(settings::file_pattern(parsed.output, "/100%", values.variable), values);
  EXPECT(path && path->starts_with(
                     settings::expand_pattern(parsed.output, values)->starts_with('/') ? "/" : "/100%/"));
  const std::string next = settings::with_suffix(*path, ".1");
  EXPECT(next.size() == path->size() + 2 && next.rfind('/') == path->rfind('/'));
  return 0;
}
