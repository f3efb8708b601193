#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "graph/core/model.hpp"
#include "inputs/input_plan.hpp"

namespace infermeter {

/// The input of that name or, failing that, the only one that differs just in letter case or
/// spaces.
template <class Input>
std::optional<size_t> find_input(const std::vector<Input>& inputs, const std::string& name) {
  std::vector<size_t> near;
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (inputs[index].name == name) return index;
    if (lower(trim(inputs[index].name)) == lower(trim(name))) near.push_back(index);
  }
  return near.size() == 1 ? std::optional(near.front()) : std::nullopt;
}

/// The input that a tensor from a file is meant for.
std::optional<size_t> find_target(const std::vector<ValueInfo>& inputs, const GivenTensor& given);

/// The user's tensors, in groups whose samples can share a batch. A plan holds the first group.
/// `plan` need have no more than the batch axes.
std::vector<std::vector<GivenTensor>> group_by_size(const std::vector<ValueInfo>& inputs,
                                                    const FeedPlan& plan,
                                                    const std::vector<GivenTensor>& given);

}  // namespace infermeter
