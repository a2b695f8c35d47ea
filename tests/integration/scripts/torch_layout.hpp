// Checks shim/torch/layout.hpp against a wheel's own headers. Compile it with -fno-access-control.
#include <ATen/core/ivalue.h>
#include <ATen/record_function.h>
#include <torch/headeronly/version.h>

#include <algorithm>

#include "torch/layout.hpp"

namespace ours = clprof::shim::torch;
using at::RecordFunction;
using at::RecordScope;
using Callback = at::RecordFunctionCallback;
using Tag = c10::IValue::Tag;

constexpr ours::Layout kLayout =
    *(std::ranges::upper_bound(ours::kLayouts, TORCH_VERSION_MINOR, {}, &ours::Layout::minor) - 1);
static_assert(TORCH_VERSION_MINOR <= ours::kNewestMinor);
static_assert(kLayout.tensor_sizes == offsetof(c10::TensorImpl, sizes_and_strides_));
static_assert(kLayout.list_tag == static_cast<uint32_t>(Tag::GenericList));
static_assert(ours::kTensorTag == static_cast<uint32_t>(Tag::Tensor));
static_assert(ours::kIntegerTag == static_cast<uint32_t>(Tag::Int));
static_assert(sizeof(ours::Value) == sizeof(c10::IValue));
static_assert(offsetof(ours::Value, tag) == offsetof(c10::IValue, tag));
static_assert(ours::kListItems == offsetof(c10::detail::ListImpl, list));

static_assert(ours::kCallNodeNumber == offsetof(RecordFunction, sequence_nr_));
static_assert(ours::kCallInputs == offsetof(RecordFunction, inputs_));
static_assert(ours::kCallForwardThread == offsetof(RecordFunction, fwd_thread_id_));
static_assert(ours::kOperatorScope == static_cast<size_t>(RecordScope::FUNCTION));
static_assert(ours::kBackwardScope == static_cast<size_t>(RecordScope::BACKWARD_FUNCTION));
static_assert(ours::kUserScope == static_cast<size_t>(RecordScope::USER_SCOPE));

static_assert(sizeof(ours::Note) == sizeof(at::ObserverContext));
static_assert(sizeof(ours::Callback) == sizeof(Callback));
static_assert(offsetof(ours::Callback, end) == offsetof(Callback, end_));
static_assert(offsetof(ours::Callback, probability) == offsetof(Callback, sampling_prob_));
static_assert(offsetof(ours::Callback, scopes) == offsetof(Callback, scopes_));
static_assert(offsetof(ours::Callback, needs_inputs) == offsetof(Callback, needs_inputs_));
