#include "support/spool.hpp"

#include "support/file.hpp"

namespace clprof {

// All spools write to one file, so that a thousand inputs do not take a thousand descriptors.
struct ByteSpool::Shared {
  File file = File::scratch();
  uint64_t size = 0;
};

void ByteSpool::spill() {
  static std::weak_ptr<Shared> current;
  if (!shared_) shared_ = current.lock();
  if (!shared_) current = shared_ = std::make_shared<Shared>();
  shared_->file.write_at(last_.data(), last_.size(), shared_->size);
  blocks_.emplace_back(shared_->size, last_.size());
  shared_->size += kBlock;
  last_.clear();
}

void ByteSpool::each_block(const std::function<void(std::string_view)>& visit) const {
  std::string block;
  for (const auto& [offset, size] : blocks_) {
    block.resize(size);
    block.resize(shared_->file.read_at(block.data(), size, offset));
    visit(block);
  }
  visit({last_.data(), last_.size()});
}

void ByteSpool::clear() {
  for (const auto& [offset, size] : blocks_) shared_->file.discard(offset, kBlock);
  blocks_.clear();
  last_ = std::vector<char>();
}

}  // namespace clprof
