#include "inputs/given.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "graph/core/graph.hpp"
#include "inputs/cast.hpp"
#include "inputs/plan_steps.hpp"

namespace infermeter {
namespace {

// Restores the shape of one sample that was saved without its batch axis, or of a flat list.
Shape full_shape(const Tensor& tensor, const Shape& wanted, std::optional<size_t> batch_axis) {
  Shape shape = tensor.shape;
  if (shape.size() == wanted.size()) return shape;
  Shape sample = wanted;
  if (batch_axis) sample[*batch_axis] = 1;
  const int64_t per_sample = element_count(sample);
  const bool whole_samples = per_sample > 0 && tensor.size() % per_sample == 0;
  if (shape.size() <= 1 && whole_samples && (batch_axis == 0U || tensor.size() == per_sample)) {
    if (batch_axis) sample[*batch_axis] = tensor.size() / per_sample;
    return sample;
  }
  if (batch_axis && shape.size() + 1 == wanted.size()) {
    shape.insert(shape.begin() + static_cast<ptrdiff_t>(*batch_axis), 1);
    const auto agrees = [](int64_t size, int64_t want) { return want < 0 || size == want; };
    if (std::ranges::equal(shape, wanted, agrees)) return shape;
  }
  return tensor.shape;
}

// A set whose sizes differ from the first one's cannot share a batch with it, and is left out.
void add_samples(InputPlan& input, Tensor more) {
  Shape shape = input.fill.tensor.shape;
  if (!input.batch_axis || shape.size() != more.shape.size()) return;
  shape[*input.batch_axis] = more.shape[*input.batch_axis];
  if (shape == more.shape)
    input.fill.tensor =
        concatenate(std::vector{input.fill.tensor, std::move(more)}, *input.batch_axis);
}

void check_sample_counts(const FeedPlan& plan) {
  const InputPlan* first = nullptr;
  const auto count = [](const InputPlan& input) {
    return input.fill.tensor.shape[*input.batch_axis];
  };
  for (const InputPlan& input : plan.inputs) {
    if (input.fill.kind != Fill::Kind::samples || input.fill.is_excerpt || !input.batch_axis ||
        count(input) == 1)
      continue;
    if (first == nullptr) first = &input;
    if (count(input) == count(*first)) continue;
    throw InputError(
        fmt::format("--inputs holds {} samples of {} but {} of {}; give each the same number",
                    count(*first), quote(first->name), count(input), quote(input.name)));
  }
}

}  // namespace

std::optional<size_t> find_target(const std::vector<ValueInfo>& inputs, const GivenTensor& given) {
  if (const auto named = find_input(inputs, given.name)) return named;
  if (given.position == only_input)
    return inputs.size() == 1 ? std::optional<size_t>(0) : std::nullopt;
  return given.position < inputs.size() ? given.position : std::nullopt;
}

void bind_given(const std::vector<ValueInfo>& inputs, const std::vector<GivenTensor>& given,
                Dimensions& sizes, FeedPlan& plan) {
  for (const GivenTensor& each : given) {
    const std::string file = quote(each.file);
    const auto index = find_target(inputs, each);
    // A labelled data set serves as inputs too.
    if (!index && each.name == "labels" && given.size() > 1) continue;
    if (!index && each.position == only_input) {
      throw InputError(fmt::format(
          "{} does not say which input it is for; pass --inputs NAME=FILE with one of {}", file,
          quote_list(names_of(inputs), 20)));
    }
    if (!index) {
      throw InputError(fmt::format("{} holds {}, which is no input; the inputs are {}", file,
                                   quote(each.name), quote_list(names_of(inputs), 20)));
    }
    InputPlan& input = plan.inputs[*index];
    const bool has_samples = input.fill.kind == Fill::Kind::samples;
    if (has_samples && !each.continues) {
      throw InputError(fmt::format("{} gives {} a second time, after {}", file, quote(input.name),
                                   input.fill.origin));
    }
    Tensor tensor =
        cast_tensor(each.tensor, input.type, fmt::format("{} in {}", quote(input.name), file));
    tensor.shape = full_shape(tensor, sizes.known_shape(*index), input.batch_axis);
    if (has_samples) {
      add_samples(input, std::move(tensor));
      continue;
    }
    sizes.set_shape(*index, tensor.shape, file,
                    plan.batch_is_open && !each.is_excerpt ? BatchClaim::weak : BatchClaim::none);
    input.fill = {.kind = Fill::Kind::samples,
                  .tensor = std::move(tensor),
                  .origin = file,
                  .is_excerpt = each.is_excerpt};
  }
  check_sample_counts(plan);
}

}  // namespace infermeter
