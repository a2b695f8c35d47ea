// The results that have a form as CSV or JSON. Only declared, since those who print them need no more.
#pragma once

namespace clprof::analysis {
struct DeviceMemory;
struct Diff;
struct Explanation;
struct HostSummary;
struct Inventory;
struct MemoryAnswer;
struct Snapshot;
struct StepSummary;
struct Summary;
}  // namespace clprof::analysis

namespace clprof::doctor {
struct Checkup;
}
