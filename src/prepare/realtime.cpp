#include "prepare/realtime.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "graph/core/graph.hpp"

namespace infermeter {
namespace {

// No frames come this fast, so these are the samples of a sound.
constexpr double least_sample_rate = 4000;

const ValueInfo& declaration_of(const Model& model, const std::string& name) {
  std::vector<std::string> names;
  for (const auto* values : {&model.graph.inputs, &model.graph.outputs}) {
    const auto found = std::ranges::find(*values, name, &ValueInfo::name);
    if (found != values->end()) return *found;
    append(names, names_of(*values));
  }
  throw InputError("--realtime names " + quote(name) + ", but the model has " + quote_list(names));
}

// Of one sample of the batch, where the shape shows it.
std::optional<int64_t> count_frames(const Model& model, const Realtime& realtime,
                                    const Shape& shape, int64_t batch) {
  const ValueInfo& declared = declaration_of(model, realtime.name);
  Shape sizes;
  Shape open_sizes;
  const auto batch_axis = static_cast<size_t>(std::ranges::find(shape, batch) - shape.begin());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (axis == batch_axis) continue;
    sizes.push_back(shape[axis]);
    if (declared.dims && axis < declared.dims->size() && declared.dims->at(axis).size < 0)
      open_sizes.push_back(shape[axis]);
  }
  if (sizes.empty()) return 1;
  if (realtime.rate >= least_sample_rate) return std::ranges::max(sizes);
  if (open_sizes.size() == 1) return open_sizes.front();
  // An image has three channels. A step of a stream has a state beside it, and a size of 1 for its
  // time. Whole spectrograms of one channel have that size too, but then two long axes.
  const bool may_have_state = model.graph.inputs.size() > 1 && model.graph.outputs.size() > 1;
  const auto long_axes = std::ranges::count_if(sizes, [](int64_t size) { return size > 4; });
  const bool is_image = sizes.size() == 3 && (sizes.front() == 3 || sizes.back() == 3);
  const bool is_step = may_have_state && open_sizes.empty() && long_axes <= 1 &&
                       (sizes.size() == 1 || has(sizes, int64_t{1}));
  return is_image || is_step ? std::optional<int64_t>(1) : std::nullopt;
}

}  // namespace

void check_realtime(const Model& model, const Realtime& realtime) {
  declaration_of(model, realtime.name);
}

double covered_ms(const Model& model, const Realtime& realtime, const Shape& shape, int64_t batch) {
  const auto& [name, rate, axis] = realtime;
  const std::string value = fmt::format("{}, which is {}", quote(name), format_shape(shape));
  if (axis >= std::ssize(shape))
    throw InputError(fmt::format("--realtime names axis {} of {}", *axis, value));
  const std::optional<int64_t> frames =
      axis ? shape[*axis] : count_frames(model, realtime, shape, batch);
  if (!frames) {
    throw InputError(
        fmt::format("time could be any axis of {}; pass --realtime NAME={:g}@AXIS", value, rate));
  }
  if (element_count(shape) == 0)
    throw InputError(fmt::format("no time is covered by {}; pass real --inputs", value));
  // A model that takes its frames as a batch has no other.
  const bool is_batch = axis && *axis == std::ranges::find(shape, batch) - shape.begin();
  return 1000 * static_cast<double>(*frames * (is_batch ? 1 : batch)) / rate;
}

}  // namespace infermeter
