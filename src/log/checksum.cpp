#include "log/checksum.hpp"

#include <sys/auxv.h>

namespace clprof::log {
namespace {

constexpr std::array<uint32_t, 256> kTable = [] {
  constexpr uint32_t kPolynomial = 0x82f63b78;
  std::array<uint32_t, 256> table{};
  for (uint32_t byte = 0; byte < table.size(); ++byte) {
    uint32_t crc = byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1 ? kPolynomial : 0);
    table[byte] = crc;
  }
  return table;
}();

}  // namespace

#if defined(__aarch64__)
const bool kHasCrcInstruction = getauxval(AT_HWCAP) & HWCAP_CRC32;
#else
const bool kHasCrcInstruction = (__builtin_cpu_init(), __builtin_cpu_supports("sse4.2"));
#endif

uint32_t crc_extend_portable(uint32_t state, const uint8_t* bytes, size_t size) {
  for (size_t i = 0; i < size; ++i) state = state >> 8 ^ kTable[(state ^ bytes[i]) & 0xff];
  return state;
}

}  // namespace clprof::log
