#include "log/chunk_decoder.hpp"

namespace clprof::log {

bool ChunkDecoder::next() {
  entry_.shape.reset();
  while (!in_.empty()) {
    const uint8_t first = in_.byte();
    if (first & head::kCall) {
      read_call(first);
    } else if (first & head::kCompletion) {
      read_completion(first);
    } else if ((first & ~(head::kReturnHasId | head::kReturnHasError)) == head::kReturn) {
      read_return(first);
    } else if (first == head::kTime) {
      advance_to(in_.delta(last_.time));
      continue;
    } else if (first == head::kTagged) {
      entry_.type = Entry::Type::tagged;
      entry_.tag = in_.varint();
      entry_.body = in_.sized_bytes();
      if (const auto thread = entry_.as<ThreadRecord>()) {
        entry_.thread = thread->thread;
        continue;
      }
      if (const auto shape = entry_.as<Shape>()) {
        entry_.shape = shape;
        continue;
      }
    } else {
      in_.fail();
    }
    return !in_.failed();
  }
  return false;
}

void ChunkDecoder::advance_to(uint64_t time) {
  last_.time = time;
  if (!in_.failed()) latest_ = std::max(latest_, time);
}

void ChunkDecoder::read_call(uint8_t first) {
  entry_.id = last_.call_id = first & head::kCallHasId ? in_.delta(last_.call_id) : last_.call_id + 1;
  const uint8_t site_bits = first & head::kCallSiteMask;
  last_.call_site = unzigzag(site_bits == head::kCallSiteMask ? in_.varint() : site_bits, last_.call_site);
  entry_.site = static_cast<uint32_t>(last_.call_site);
  entry_.start = in_.delta(last_.time);
  const bool open = first & head::kCallOpen;
  entry_.type = open ? Entry::Type::call_entered : Entry::Type::call;
  entry_.end = open ? entry_.start : entry_.start + in_.varint();
  advance_to(entry_.end);
}

void ChunkDecoder::read_return(uint8_t first) {
  entry_.type = Entry::Type::call_returned;
  entry_.id = first & head::kReturnHasId ? in_.delta(last_.call_id) : last_.call_id;
  entry_.end = in_.delta(last_.time);
  entry_.error = first & head::kReturnHasError ? static_cast<int32_t>(in_.delta(0)) : 0;
  advance_to(entry_.end);
}

void ChunkDecoder::read_completion(uint8_t first) {
  entry_.type = Entry::Type::completion;
  if (first & head::kCompletionHasId) {
    last_.completion_id = in_.delta(last_.completion_id);
  } else if (!(first & head::kCompletionSameId)) {
    ++last_.completion_id;
  }
  entry_.id = last_.completion_id;
  entry_.site = 0;
  if (first & head::kCompletionHasSite) {
    last_.completion_site = in_.delta(last_.completion_site);
    entry_.site = static_cast<uint32_t>(last_.completion_site);
  }
  DeviceTimes& times = entry_.times;
  times.queued = times.submit = 0;
  if (first & head::kCompletionHasQueued) {
    times.queued = last_.queued = in_.delta(last_.queued);
    times.submit = in_.delta(first & head::kSubmitFromLastEnd ? last_.end : times.queued);
  }
  times.start = in_.delta(first & head::kStartFromLastEnd ? last_.end : times.submit);
  times.end = last_.end = times.start + in_.varint();
}

}  // namespace clprof::log
