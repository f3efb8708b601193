#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/tensor.hpp"

namespace infermeter {

/// The place of a tensor that has none of its own, and so suits a model with a single input.
inline constexpr size_t only_input = SIZE_MAX;

/// A tensor from a user's file. It goes to the input of that name or, failing that, at that place.
struct GivenTensor {
  std::string file;
  std::string name;
  std::optional<size_t> position;
  Tensor tensor;
  bool continues = false;   ///< it holds more samples for an input that has some already
  bool is_excerpt = false;  ///< it is the start of a data set, so its length implies no batch
};

/// One row of an `--input-spec` file.
struct SpecRow {
  std::string where;  ///< the file and the line, for messages
  std::string name;
  Shape shape;
  ElementType type = ElementType::undefined;
};

struct Range {
  double low = 0;
  double high = 1;
};

/// What the user said about the inputs. The maps go by input or dimension name, and may name what
/// only another model of the same sweep has.
struct InputOptions {
  std::map<std::string, Shape> shapes;
  std::map<std::string, int64_t> dims;
  std::map<std::string, std::string> values;
  std::map<std::string, Range> ranges;
  std::map<std::string, std::optional<int64_t>> batch_axes;  ///< nothing for an input with no batch
  std::vector<SpecRow> spec;
  std::vector<GivenTensor> given;
  TensorMap defaults;  ///< of the inputs that were optional, for those that nothing else feeds
  /// The batch that the model's file was picked for, by `{batch}` in its name.
  std::optional<int64_t> file_batch;
  uint64_t seed = 0;
  /// Whether `shapes` and `dims` only choose what is timed, and must not reach a written model.
  bool keeps_sizes_open = false;
};

}  // namespace infermeter
