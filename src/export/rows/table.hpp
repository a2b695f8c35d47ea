#pragma once

#include <memory>
#include <span>

#include "export/rows/batch.hpp"
#include "model/events.hpp"

namespace clprof::exports {

enum class TimeOrigin : uint8_t { start_of_run, unix_epoch };

// Gathers the rows of one table, and gives them back in the order of their times.
class TableRows : public model::Visitor {
 public:
  virtual std::vector<Heading> headings() const = 0;
  // Call once.
  virtual void drain(const BatchSink& sink) = 0;
};

struct Table {
  const char* name;
  std::unique_ptr<TableRows> (*create)(TimeOrigin origin);
};

// The first is the default.
std::span<const Table> tables();

}  // namespace clprof::exports
