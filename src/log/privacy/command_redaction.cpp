#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "log/privacy/letters.hpp"
#include "log/privacy/redaction.hpp"

namespace clprof::log {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kSpaces = " \t\n";
// A command inside a command's word, as after `sh -c`.
constexpr int kDeepestCommand = 8;
constexpr size_t kLongestCommand = 16 << 10;

constexpr bool is_name_letter(char letter) { return is_word_letter(letter) || letter == '-'; }

// A name's last part says what its value is: `--api-key` is secret, and `--key-size` or `--max-tokens` is
// not.
bool names_a_secret(std::string_view name) {
  constexpr auto kParts = std::to_array<std::string_view>(
      {"key", "keys", "pass", "pwd", "pw", "pat", "psk", "jwt", "auth", "creds", "dsn", "sas", "webhook"});
  constexpr auto kEndings = std::to_array<std::string_view>(
      {"password", "passwd", "passphrase", "passcode", "secret", "secrets", "token", "apikey", "accesskey",
       "secretkey", "privatekey", "authkey", "credential", "credentials", "authorization", "bearer", "cookie",
       "signature"});
  while (!name.empty() && (is_digit(name.back()) || !is_alphanumeric(name.back()))) name.remove_suffix(1);
  size_t last = name.size();
  while (last > 0 && is_alphanumeric(name[last - 1]) &&
         !(last < name.size() && is_upper(name[last]) && is_lower(name[last - 1])))
    --last;
  const std::string part = in_lower_case(name.substr(last));
  return std::ranges::count(kParts, part) != 0 ||
         std::ranges::any_of(kEndings, [&](std::string_view ending) { return part.ends_with(ending); });
}

// Letters and digits that were drawn by chance keep changing their class, and those of words do not.
bool looks_random(std::string_view run) {
  constexpr size_t kShortest = 24, kShortestHex = 32;
  if (run.size() >= kShortestHex && run.find_first_not_of("0123456789abcdefABCDEF") == kNone) return true;
  size_t changes = 0;
  for (size_t at = 1; at < run.size(); ++at)
    changes += is_digit(run[at - 1]) != is_digit(run[at]) || (is_lower(run[at - 1]) && is_upper(run[at]));
  return run.size() >= kShortest && 4 * changes > run.size();
}

// Folders are often named after digests, so in a path only a known issuer's prefix counts.
bool looks_like_key(std::string_view token, bool is_in_path) {
  constexpr size_t kShortestKey = 20, kLongerThanWords = 16;
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"sk-", "sk_", "rk_", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "hf_", "xox", "AKIA",
       "ASIA", "AIza", "eyJ", "pypi-", "npm_", "nvapi-", "wandb_v1_"});
  if (token.size() < kShortestKey) return false;
  const bool has_prefix =
      std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return token.starts_with(prefix); });
  for (size_t at = 0, end = 0; at < token.size(); at = end + 1) {
    end = std::min(token.find_first_of("_-.", at), token.size());
    if ((has_prefix && end - at >= kLongerThanWords) ||
        (!is_in_path && looks_random(token.substr(at, end - at))))
      return true;
  }
  return false;
}

std::string without_keys(std::string_view word) {
  std::string kept;
  bool is_in_path = false;
  for (size_t at = 0, end = 0; at < word.size(); at = end) {
    while (end < word.size() && (is_name_letter(word[end]) || word[end] == '.')) ++end;
    const std::string_view token = word.substr(at, end - at);
    kept += looks_like_key(token, is_in_path) ? kHidden : token;
    if (end == word.size()) break;
    const bool begins_value = at == 0 || word[at - 1] == '=' || is_quote(word[at - 1]);
    is_in_path |=
        begins_value && (word[end] == '~' || (word[end] == '/' && token.find_first_not_of('.') == kNone));
    kept += word[end++];
  }
  return kept;
}

// Hides what a URL has before its host, and its query.
std::string without_logins(std::string word) {
  for (size_t at = word.find("://"); at != kNone; at = word.find("://", at + 1)) {
    const size_t start = at + 3, size = word.find_first_of(kSpaces, start) - start;
    const size_t host = std::string_view(word).substr(start, size).rfind('@');
    if (host != kNone) word.replace(start, host, kHidden);
    const size_t end = std::min(word.find_first_of(kSpaces, start), word.size()),
                 query = word.find('?', start);
    if (query < end) word.replace(query + 1, end - query - 1, kHidden);
  }
  return word;
}

// Where the value begins in NAME=VALUE, NAME: VALUE or "NAME": VALUE, if the name is a secret's.
size_t secret_value_in(std::string_view word) {
  for (size_t at = word.find_first_of("=:"); at != kNone; at = word.find_first_of("=:", at + 1)) {
    size_t end = at;
    while (end > 0 && (is_quote(word[end - 1]) || word[end - 1] == '\\' || word[end - 1] == ' ')) --end;
    size_t start = end;
    while (start > 0 && is_name_letter(word[start - 1])) --start;
    if (names_a_secret(word.substr(start, end - start))) return at + 1;
  }
  return kNone;
}

bool is_quoted(std::string_view word) {
  return word.size() >= 2 && is_quote(word.front()) && word.back() == word.front();
}

// As a shell would split it, but the words keep their quotes.
std::vector<std::string_view> words_of(std::string_view line, bool heeds_quotes = true) {
  std::vector<std::string_view> words;
  for (size_t at = 0, end = 0; (at = line.find_first_not_of(kSpaces, end)) != kNone;) {
    char quote = 0;
    for (end = at; end < line.size() && (quote != 0 || kSpaces.find(line[end]) == kNone); ++end) {
      if (!heeds_quotes) continue;
      if (line[end] == '\\' && quote != '\'' && end + 1 < line.size()) {
        ++end;
      } else if (quote == 0 ? is_quote(line[end]) : line[end] == quote) {
        quote = quote == 0 ? line[end] : '\0';
      }
    }
    words.push_back(line.substr(at, end - at));
  }
  return words;
}

// Takes a command's words in order, since one may say what the next is.
class CommandRedactor {
 public:
  explicit CommandRedactor(int depth = 0) : depth_(depth) {}

  void add_line(std::string_view line) {
    // A word such as --command="a b" is looked into as well.
    const bool is_one_word = depth_ != 0 && words_of(line).size() == 1;
    for (const std::string_view word : words_of(line, !is_one_word)) {
      // Once words have been joined, nothing shows where code ends.
      if (next_ == Next::code && !is_quoted(word))
        return add_nested(redacted_source(line.substr(word.data() - line.data()), Language::python));
      if (!is_quoted(word) || next_ == Next::secret) {
        add(word);
        continue;
      }
      const size_t start = text.size() + !text.empty();
      add(word.substr(1, word.size() - 2));
      text.insert(start, 1, word.front()).push_back(word.front());
    }
  }

  void add(std::string_view word) {
    const Next kind = std::exchange(next_, Next::plain);
    if (kind == Next::code) return add_nested(redacted_source(word, Language::python));
    if (kind == Next::secret && !word.starts_with("--")) {
      // The scheme of an Authorization header comes before its value.
      if (word == "Bearer" || word == "Basic") next_ = Next::secret;
      return append(kHidden);
    }
    const std::string safe = without_logins(std::string(word));
    if (const size_t value = secret_value_in(safe); value != kNone) {
      if (value == safe.size() && safe.ends_with(':')) next_ = Next::secret;
      add_plain(safe.substr(0, value));
      text += value < safe.size() ? kHidden : "";
      return;
    }
    add_plain(safe);
    const bool is_flag = word.starts_with('-') && std::ranges::all_of(word, [](char letter) {
                           return is_name_letter(letter) || letter == '.';
                         });
    if ((is_flag && names_a_secret(word)) || word == "Bearer") next_ = Next::secret;
    if (is_flag && is_in_python_flags_ && word[1] != '-' && word.ends_with('c')) next_ = Next::code;
    // Only -X and -W take a word of their own, and any other word is the script or the module.
    const std::string_view name = word.substr(word.rfind('/') + 1);
    is_in_python_flags_ = name.starts_with("python") || name.starts_with("ipython") ||
                          name.starts_with("pypy") ||
                          (is_in_python_flags_ && (word.starts_with('-') || kind == Next::python_option));
    if (word == "-X" || word == "-W") next_ = Next::python_option;
  }

  std::string text;

 private:
  enum class Next : uint8_t { plain, secret, code, python_option };

  void append(std::string_view word) { text.append(text.empty() ? "" : " ").append(word); }

  void add_plain(const std::string& word) {
    word.find_first_of(kSpaces) == kNone ? append(without_keys(word)) : add_nested(word);
  }

  void add_nested(std::string_view line) {
    CommandRedactor inner(depth_ + 1);
    depth_ < kDeepestCommand ? inner.add_line(line) : inner.append(kHidden);
    append(inner.text);
  }

  int depth_;
  Next next_ = Next::plain;
  bool is_in_python_flags_ = false;
};

}  // namespace

std::string redacted_command(std::span<const std::string_view> words) {
  CommandRedactor redactor;
  for (const std::string_view word : words) redactor.add(word.substr(0, kLongestCommand));
  return redactor.text;
}

std::string redacted_command(std::string_view line) {
  CommandRedactor redactor;
  redactor.add_line(line.substr(0, kLongestCommand));
  return redactor.text;
}

}  // namespace clprof::log
