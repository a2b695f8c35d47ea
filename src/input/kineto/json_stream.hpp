#pragma once

#include <cctype>

#include "input/imported/imported_file.hpp"
#include "input/text/text_file.hpp"
#include "support/error.hpp"

namespace clprof::input {

// A file, as RapidJSON wants one.
class JsonStream {
 public:
  using Ch = char;

  explicit JsonStream(ImportedFile& file) : path_(file.path()), file_(file.path(), &file.progress()) {
    refill();
    if (std::string_view(next_, end_).starts_with("\xef\xbb\xbf")) Take(), Take(), Take();
  }

  // NOLINTBEGIN(readability-identifier-naming, readability-convert-member-functions-to-static): the names are
  // RapidJSON's
  char Peek() const { return *next_; }
  char Take() {
    const char letter = *next_;
    if (++next_ >= end_) refill();
    return letter;
  }
  size_t Tell() const { return before_ + (next_ - buffer_.data()); }
  // These are only for parsing in place.
  char* PutBegin() { return nullptr; }
  void Put(char) {}
  size_t PutEnd(char*) { return 0; }
  // NOLINTEND(readability-identifier-naming, readability-convert-member-functions-to-static)

  bool is_at_end() const { return next_ == end_; }
  const std::string& damage() const { return file_.damage(); }
  // The parser holds a whole string in memory, so it must be stopped inside one that never ends.
  void token_has_ended() { bytes_in_token_ = 0; }

  // Goes to the next event, and puts before it what makes that the first of a trace. False if there is none.
  bool skip_to_event() {
    constexpr std::string_view kKey = "\"ph\"", kOpening = R"({"traceEvents":[{"ph")";
    for (size_t matched = 0, opened = 0; matched < kKey.size(); token_has_ended()) {
      if (is_at_end()) return false;
      const char letter = Take();
      const bool goes_on = opened != 0 && letter == kKey[matched];
      opened = letter == '{' || goes_on ||
               (opened != 0 && matched == 0 && std::isspace(static_cast<unsigned char>(letter)));
      matched = goes_on ? matched + 1 : 0;
    }
    before_ = Tell() - kOpening.size();
    buffer_ = std::string(kOpening) + std::string(next_, end_);
    next_ = buffer_.data();
    end_ = next_ + buffer_.size();
    return true;
  }

 private:
  void refill() {
    constexpr size_t kBlock = 64 << 10;
    before_ += buffer_.size();
    buffer_.resize(kBlock);
    buffer_.resize(file_.read(buffer_.data(), kBlock));
    next_ = buffer_.data();
    end_ = next_ + buffer_.size();
    if ((bytes_in_token_ += buffer_.size()) > Texts::kLongest + kBlock)
      throw Error("{}: holds a value of over 1 MiB, which is too large", path_);
  }

  std::string path_;
  TextFile file_;
  std::string buffer_;  // its NUL is what the parser sees at the end
  const char* next_ = nullptr;
  const char* end_ = nullptr;
  size_t before_ = 0;
  size_t bytes_in_token_ = 0;
};

}  // namespace clprof::input
