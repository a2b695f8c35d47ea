// The functions of MPI that we follow, and what their arguments mean.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>

namespace clprof::shim::mpi {

// Each argument is a whole number or a pointer, and no function has more than these. So one type serves all,
// whichever MPI it is.
using Word = uintptr_t;
using Arguments = std::array<Word, 12>;

// A function's signature has one of these letters for each argument that matters, and a dot for any other.
enum class Argument : char {
  communicator = 'C',
  file = 'F',
  window = 'W',
  destination = 'D',
  tag = 'T',
  source = 'S',
  source_tag = 'U',
  count = 'N',  // of requests
  // The rest are addresses.
  new_communicator = 'c',
  new_file = 'f',
  new_window = 'w',
  new_request = 'r',
  requests = 'q',
  is_done = 'b',
  done_count = 'n',
  done_indices = 'i',
  statuses = 's',
};

enum Trait : uint16_t {
  kBlocks = 1 << 0,
  kCollective = 1 << 1,  // of all the ranks of its communicator, file or window
  kFrees = 1 << 2,       // that object, which it takes by its address
  kDuplicates = 1 << 3,  // its new communicator has the same members
  kStartsMpi = 1 << 4,
  kPersistent = 1 << 5,
  kSynchronous = 1 << 6,
  kBuffered = 1 << 7,
  kLeavesMessage = 1 << 8,
  kStartsRequests = 1 << 9,
  kCancelsRequests = 1 << 10,
  kFreesRequests = 1 << 11,
};

class Function {
 public:
  Function() = default;
  Function(const char* name, std::string_view signature, unsigned traits);

  // Of its blocking form, which is the only one that is timed.
  const char* name() const { return name_; }
  bool is(unsigned any_of_traits) const { return traits_ & any_of_traits; }
  bool has(Argument argument) const { return places_[static_cast<char>(argument) - 'A'] != 0; }
  size_t place_of(Argument argument) const { return places_[static_cast<char>(argument) - 'A'] - 1; }

 private:
  const char* name_ = nullptr;
  unsigned traits_ = 0;
  std::array<uint8_t, 'z' - 'A' + 1> places_{};  // from 1
};

// One call of a function.
struct Call {
  const Function& function;
  Arguments arguments;

  Word word(Argument argument) const { return arguments[function.place_of(argument)]; }
  int number(Argument argument) const { return static_cast<int>(word(argument)); }
  // What it has stored there.
  int result(Argument argument, size_t index = 0) const {
    return reinterpret_cast<const int*>(word(argument))[index];
  }
};

// Visits each function under each name that it may have.
void each_function(const std::function<void(const std::string& symbol, const Function& function)>& visit);

}  // namespace clprof::shim::mpi
