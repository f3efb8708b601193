#pragma once

#include <string>

#include "inputs/input_plan.hpp"

namespace infermeter {

/// Each input has a random stream of its own, so changing one leaves the others as they were.
Tensor generate_input(const InputPlan& input, uint64_t seed);
TensorMap generate_inputs(const FeedPlan& plan, uint64_t seed);

/// The inputs of one call in a row of them. The user's own samples come in turn.
TensorMap inputs_of_call(const FeedPlan& plan, int64_t call, uint64_t seed);

/// A plan whose samples all differ, masks included, for checking that a model keeps them apart.
FeedPlan with_distinct_samples(FeedPlan plan);

/// How many samples the user's files hold; 0 without any.
int64_t given_samples(const FeedPlan& plan);

/// Whether any input has values from the user's files or data.
bool has_samples(const FeedPlan& plan);

/// `random, 0 to 9 (indices into 'table')`.
std::string describe_values(const InputPlan& input);

}  // namespace infermeter
