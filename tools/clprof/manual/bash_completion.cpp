#include <fmt/format.h>

#include "manual/reference.hpp"

namespace clprof::cli {
namespace {

constexpr const char* kOpening = R"(# Completion of clprof in bash, made by `clprof --completion`.

# Sets `takes` to the words that may follow a subcommand, or one of its flags. Fails for a flag with no value.
_clprof_takes() {
  case "$1" in
)";

// It needs nothing of the bash-completion package, but lets that complete the profiled program's arguments.
constexpr const char* kEnding = R"(    *) return 1 ;;
  esac
}

_clprof_offer() {
  if [[ $1 == *FILE* ]]; then
    compopt -o default 2>/dev/null
  else
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
  fi
}

_clprof_program() {
  if declare -F _command_offset >/dev/null; then
    _command_offset "$1"
  elif (($1 == COMP_CWORD)); then
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -c -- "$2")
  else
    _clprof_offer FILE
  fi
}

_clprof() {
  local word=$2 subcommand=${COMP_WORDS[1]} takes all at flag=
  COMPREPLY=()
  ((COMP_CWORD > 1)) || subcommand=
  _clprof_takes "$subcommand" || return 0
  all=$takes

  # Bash makes words of = and :, so --break=add:3 comes as five.
  for ((at = 2; at <= COMP_CWORD; at++)); do
    if [[ ${COMP_WORDS[at]} == [=:] ]]; then
      ((at < COMP_CWORD)) || break
      [[ -n $flag ]] || flag=more
    elif [[ -n $flag ]]; then
      ((at == COMP_CWORD)) || flag=
    elif ((at < COMP_CWORD)) && _clprof_takes "$subcommand ${COMP_WORDS[at]}"; then
      flag=${COMP_WORDS[at]}
    elif [[ $all == *PROGRAM && ${COMP_WORDS[at]} == -- ]] && ((at < COMP_CWORD)); then
      _clprof_program $((at + 1)) "$word"
      return
    elif [[ $all == *PROGRAM && ${COMP_WORDS[at]} != [-01]* ]]; then
      _clprof_program "$at" "$word"
      return
    fi
  done

  if [[ -n $flag ]]; then
    _clprof_takes "$subcommand $flag" && _clprof_offer "$takes" "$word"
  elif [[ $word == -* || $all != *FILE ]]; then
    _clprof_offer "${all%% [[:upper:]]*}" "$word"
  else
    _clprof_offer FILE
  fi
  return 0
}

complete -F _clprof clprof
)";

std::string arm(const std::vector<std::string>& keys, const std::vector<std::string>& words) {
  return fmt::format("    '{}') takes='{}' ;;\n", fmt::join(keys, "' | '"), fmt::join(words, " "));
}

std::vector<std::string> flag_names(const std::vector<Flag>& flags) {
  std::vector<std::string> names;
  for (const Flag& flag : flags) names.insert(names.end(), flag.names.begin(), flag.names.end());
  return names;
}

bool names_a_file(std::string_view value_name) {
  return value_name == "PATH" || value_name == "FILE" || value_name.starts_with("OUT");
}

std::string arms(const Usage& usage) {
  const std::string subcommand = usage.subcommand->name;
  std::vector<std::string> words = flag_names(usage.flags);
  words.emplace_back("--help");
  if (!usage.operands.empty()) words.emplace_back("FILE");
  if (usage.takes_program) words.emplace_back("PROGRAM");
  std::string text = arm({subcommand}, words);
  for (const Flag& flag : usage.flags) {
    if (flag.value_name.empty()) continue;
    std::vector<std::string> keys = flag.names;
    for (std::string& key : keys) key.insert(0, subcommand + " ");
    text += arm(keys, names_a_file(flag.value_name) ? std::vector<std::string>{"FILE"} : flag.values);
  }
  return text;
}

}  // namespace

std::string bash_completion(const Reference& reference) {
  std::vector<std::string> first_words = flag_names(reference.flags);
  std::string text;
  for (const Usage& usage : reference.subcommands) {
    first_words.emplace_back(usage.subcommand->name);
    text += arms(usage);
  }
  return kOpening + arm({""}, first_words) + text + kEnding;
}

}  // namespace clprof::cli
