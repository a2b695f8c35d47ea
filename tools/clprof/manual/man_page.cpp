#include <fmt/format.h>

#include "manual/reference.hpp"
#include "settings/settings.hpp"

namespace clprof::cli {
namespace {

constexpr const char* kDescription = R"(.SH DESCRIPTION
The library,
.BR libclprof.so ,
records every OpenCL and CUDA kernel and copy of the program that it is preloaded into, with the device's own
timestamps. Each process writes a log, which survives a crash.
.B clprof
runs a program under the library, and reads the logs.
.B clprof doctor
prints the library's path.
.PP
Results go to stdout; notices and progress go to stderr.
)";

constexpr const char* kLastSections = R"(.TP
.B COMPUTE_PROFILE
1: also write the log of NVIDIA's old command-line profiler. Its relatives are honoured too.
.SH EXIT STATUS
0 when done, 1 on failure and 2 for bad usage.
.B run
ends as its program did; 127 means that it was not found.
.SH SEE ALSO
The full manual is the folder
.I docs
of clprof's source.
)";

// Dashes and quotes stay ASCII, so that they can be copied into a shell.
std::string roff(std::string_view text) {
  std::string out;
  for (const char letter : text) {
    if (letter == '.' && (out.empty() || out.back() == '\n')) out += "\\&";
    switch (letter) {
      case '-': out += "\\-"; break;
      case '\\': out += "\\e"; break;
      case '\'': out += "\\(aq"; break;
      case '|': out += "|\\:"; break;  // a long list of choices may break here
      default: out += letter;
    }
  }
  return out;
}

std::string entry(std::string_view term, std::string_view value_name, std::string_view text) {
  return fmt::format(".TP\n\\fB{}\\fR{}\n.br\n{}\n", roff(term),
                     value_name.empty() ? "" : fmt::format(" \\fI{}\\fR", roff(value_name)), roff(text));
}

std::string entries(const std::vector<Flag>& flags) {
  std::string text;
  for (const Flag& flag : flags) {
    const bool names_values = flag.values.empty() || flag.value_name.find('|') != std::string::npos ||
                              flag.help.find(flag.values.front()) != std::string::npos;
    text += entry(fmt::format("{}", fmt::join(flag.names, ", ")),
                  names_values ? flag.value_name : fmt::format("{}", fmt::join(flag.values, "|")), flag.help);
  }
  return text;
}

std::string synopsis(const Usage& usage) {
  std::string text = fmt::format("\\fBclprof {}\\fR [\\fIFLAG\\fR...]", roff(usage.subcommand->name));
  for (const Operand& operand : usage.operands) text += fmt::format(" \\fI{}\\fR", roff(operand.name));
  return text + (usage.takes_program ? " \\-\\- \\fIPROGRAM\\fR...\n.br\n" : "\n.br\n");
}

std::string section(const Usage& usage) {
  const Subcommand& subcommand = *usage.subcommand;
  std::string text = fmt::format(".SS {}\n{}\n.IP\n.EX\n{}\n.EE\n", roff(subcommand.name),
                                 roff(subcommand.job), roff(subcommand.example));
  for (const Operand& operand : usage.operands) text += entry(operand.name, "", operand.help);
  return text + entries(usage.flags);
}

}  // namespace

std::string man_page(const Reference& reference) {
  std::string page = ".nr HY 0\n.TH CLPROF 1 \"\" \"clprof " CLPROF_VERSION "\"\n.ad l\n";
  page += ".SH NAME\nclprof \\- profile unmodified OpenCL and CUDA programs\n.SH SYNOPSIS\n";
  for (const Usage& usage : reference.subcommands) page += synopsis(usage);
  page += "\\fBLD_PRELOAD=libclprof.so\\fR \\fIPROGRAM\\fR...\n";
  page += kDescription + entries(reference.flags) + ".SH COMMANDS\n";
  for (const Usage& usage : reference.subcommands) page += section(usage);
  page +=
      ".SH ENVIRONMENT\nThe library reads these. A bad value gives one warning, and the default applies.\n";
  for (const settings::Variable& variable : settings::variables())
    page += entry(variable.name, variable.value_name ? variable.value_name : "0|1", variable.help);
  return page + kLastSections;
}

}  // namespace clprof::cli
