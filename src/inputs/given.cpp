#include "inputs/given.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <iterator>
#include <map>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/lists.hpp"
#include "graph/core/graph.hpp"
#include "inputs/cast.hpp"
#include "inputs/plan_steps.hpp"
#include "inputs/titles.hpp"

namespace infermeter {
namespace {

// Restores the shape of one sample that was saved without its batch axis, or of a flat list.
Shape full_shape(const Tensor& tensor, const Shape& wanted, std::optional<size_t> batch_axis) {
  Shape shape = tensor.shape;
  if (shape.size() == wanted.size()) return shape;
  // Samples that were each saved with a batch of 1, and then stacked.
  if (shape.size() == wanted.size() + 1 && batch_axis == 0U && shape[1] == 1) {
    shape.erase(shape.begin() + 1);
    return shape;
  }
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

bool feeds_same_input(const std::vector<ValueInfo>& inputs, const std::vector<GivenTensor>& set,
                      const GivenTensor& given) {
  return std::ranges::any_of(set, [&](const GivenTensor& other) {
    return find_target(inputs, other) == find_target(inputs, given);
  });
}

// The test sets of a folder after its first.
std::vector<std::vector<GivenTensor>> later_sets(const std::vector<ValueInfo>& inputs,
                                                 const std::vector<GivenTensor>& given) {
  std::vector<std::vector<GivenTensor>> sets;
  for (const GivenTensor& each : given) {
    if (!each.continues) continue;
    if (sets.empty() || feeds_same_input(inputs, sets.back(), each)) sets.emplace_back();
    sets.back().push_back(each);
  }
  return sets;
}

// Sets can share a batch only if this is the same for them.
std::string size_key(const std::vector<ValueInfo>& inputs, const FeedPlan& plan,
                     const std::vector<GivenTensor>& set) {
  std::map<size_t, std::string> keys;
  for (const GivenTensor& each : set) {
    const auto index = find_target(inputs, each);
    if (!index) continue;
    Shape shape = each.tensor.shape;
    const auto axis = plan.inputs[*index].batch_axis;
    const auto& dims = inputs[*index].dims;
    if (axis && *axis < shape.size() && (!dims || shape.size() == dims->size())) shape[*axis] = 0;
    keys[*index] = format_shape(shape);
    if (!axis) keys[*index] += digest(each.tensor.bytes) + join(each.tensor.strings, "\n");
  }
  return fmt::format("{}", keys);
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

std::vector<std::vector<GivenTensor>> group_by_size(const std::vector<ValueInfo>& inputs,
                                                    const FeedPlan& plan,
                                                    const std::vector<GivenTensor>& given) {
  std::vector<GivenTensor> first = given;
  std::erase_if(first, [](const GivenTensor& each) { return each.continues; });
  std::vector<std::vector<GivenTensor>> groups = {first};
  const auto sets = later_sets(inputs, given);
  if (sets.empty()) return groups;
  std::map<std::string, size_t> by_key = {{size_key(inputs, plan, first), 0}};
  for (const std::vector<GivenTensor>& set : sets) {
    // What another file gives serves every set.
    std::vector<GivenTensor> whole = set;
    for (GivenTensor& each : whole) each.continues = false;
    std::ranges::copy_if(first, std::back_inserter(whole), [&](const GivenTensor& each) {
      return !feeds_same_input(inputs, set, each);
    });
    const auto [entry, is_new] = by_key.emplace(size_key(inputs, plan, whole), groups.size());
    is_new ? groups.push_back(std::move(whole)) : append(groups[entry->second], set);
  }
  return groups;
}

void bind_given(const std::vector<ValueInfo>& inputs, const std::vector<GivenTensor>& given,
                Dimensions& sizes, FeedPlan& plan) {
  const std::vector<GivenTensor> of_one_size = group_by_size(inputs, plan, given).front();
  std::map<size_t, std::vector<Tensor>> samples;
  for (const GivenTensor& each : of_one_size) {
    const std::string file = quote(each.file);
    const auto index = find_target(inputs, each);
    // A labelled data set serves as inputs too.
    if (!index && title_kind(each.name) >= Title::maybe_labels && given.size() > 1) continue;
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
    if (input.batch_axis) samples[*index].push_back(tensor);
    if (has_samples) continue;
    sizes.set_shape(*index, tensor.shape, file,
                    plan.batch_is_open && !each.is_excerpt ? BatchClaim::weak : BatchClaim::none);
    input.fill = {.kind = Fill::Kind::samples,
                  .tensor = std::move(tensor),
                  .origin = file,
                  .is_excerpt = each.is_excerpt};
  }
  for (const auto& [index, parts] : samples) {
    InputPlan& input = plan.inputs[index];
    if (parts.size() > 1) input.fill.tensor = concatenate(parts, input.batch_axis.value());
  }
  check_sample_counts(plan);
}

}  // namespace infermeter
