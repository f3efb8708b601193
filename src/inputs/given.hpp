#pragma once

#include <optional>
#include <string>
#include <vector>

#include "inputs/dimensions.hpp"

namespace infermeter {

/// The input of that name or, failing that, the only one that differs just in letter case or
/// spaces.
std::optional<size_t> find_input(const std::vector<ValueInfo>& inputs, const std::string& name);
/// The input that a tensor from a file is meant for.
std::optional<size_t> find_target(const std::vector<ValueInfo>& inputs, const GivenTensor& given);

/// Makes the user's tensors the samples of their inputs, in the model's types, and fixes the sizes
/// that they show. Throws InputError for a wrong name, shape or value.
void bind_given(const std::vector<ValueInfo>& inputs, const std::vector<GivenTensor>& given,
                Dimensions& sizes, FeedPlan& plan);

}  // namespace infermeter
