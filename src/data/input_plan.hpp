#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/model.hpp"

namespace infermeter {

/// What the user said about the inputs, by input or dimension name.
struct InputOptions {
  std::map<std::string, Shape> shapes;
  std::map<std::string, int64_t> dims;
  uint64_t seed = 0;
};

/// One input, at the batch of its FeedPlan.
struct InputPlan {
  std::string name;
  ElementType type = ElementType::undefined;
  Shape shape;
  std::optional<size_t> batch_axis;
  bool shape_guessed = false;
};

struct FeedPlan {
  std::vector<InputPlan> inputs;
  int64_t batch = 1;
  bool batch_is_open = false;  ///< whether the model declares that it takes any batch
};

/// Gives every input a shape, at the model's own batch or at 1. Throws InputError for options that
/// the model contradicts, and UnsupportedError for an input that cannot be made.
FeedPlan plan_inputs(const Model& model, const InputOptions& options);

/// The same inputs with another size on their batch axes.
FeedPlan at_batch(FeedPlan plan, int64_t batch);

/// Seeded values for a plan.
TensorMap generate_inputs(const FeedPlan& plan, uint64_t seed);
std::string describe_values(const InputPlan& input);

}  // namespace infermeter
