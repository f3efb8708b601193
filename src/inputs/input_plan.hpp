#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graph/core/facts.hpp"
#include "inputs/input_options.hpp"

namespace infermeter {

/// Where an input's values come from.
struct Fill {
  enum class Kind {
    random,    ///< uniform over `range`, in whole numbers if `whole`
    repeated,  ///< the elements of `tensor`, over and over
    samples,   ///< `tensor`, tiled or cut along the batch axis
  };
  Kind kind = Kind::random;
  Range range{};
  bool whole = false;
  bool is_mask = false;
  Tensor tensor{};
  std::string origin{};     ///< why, or from which file
  bool is_excerpt = false;  ///< as in GivenTensor
  bool is_length = false;   ///< whether it is the length of a sequence, which decides sizes
};

/// An input that divides an axis of another input into parts, as `offsets` divides `indices`.
struct OffsetTable {
  enum class Form {
    starts,   ///< where each part begins
    bounds,   ///< those, and the end of the last
    ends,     ///< where each part ends
    lengths,  ///< of each part
  };
  size_t data = 0;  ///< the other input's place
  size_t axis = 0;
  Form form = Form::bounds;
};

/// The size of an axis on which all samples lie end to end: `each` for each sample, and `extra`.
struct Growth {
  size_t axis = 0;
  int64_t each = 1;
  int64_t extra = 0;
};

/// The `origin` of the values that an optional input has when it is not fed.
inline constexpr const char* origin_of_default = "its default";

/// One input, at the batch of its FeedPlan.
struct InputPlan {
  std::string name;
  ElementType type = ElementType::undefined;
  Shape shape;
  std::optional<size_t> batch_axis;
  /// Other axes that could be the batch. A rewrite may take one of them, or none.
  std::vector<size_t> other_batch_axes;
  bool batch_axis_is_sure = false;
  bool shape_guessed = false;
  Fill fill;
  std::string constraint;  ///< what the graph asks of values that the user chose, in words
  std::optional<OffsetTable> offsets{};
  std::optional<Growth> growth{};  ///< such an input has no `batch_axis`
};

struct FeedPlan {
  std::vector<InputPlan> inputs;
  int64_t batch = 1;           ///< the model's own, or 1 when it takes any
  int64_t default_batch = 1;   ///< what the user's shapes or samples imply, else the same
  bool batch_is_open = false;  ///< whether the model declares that it takes any

  /// The inputs' types and shapes, and the values of small ones that never change.
  Facts facts() const;
  /// Whether an offset table tells its samples apart. Single runs then cannot be stacked into a
  /// batch, which only `at_batch` can make.
  bool is_packed() const;
};

/// Says whether the model really runs on a plan.
using Trial = std::function<bool(const FeedPlan&)>;

/// Gives every input a shape and values that are valid for the graph. Open sizes are guessed, and
/// searched until shape inference, and `trial` if there is one, accept them; when none is accepted,
/// the plan holds the first guess. Throws InputError for options that the model contradicts, and
/// UnsupportedError for an input that cannot be made.
FeedPlan plan_inputs(const Model& model, const InputOptions& options, const Trial& trial = {});

/// The same inputs with another size on their batch axes.
FeedPlan at_batch(FeedPlan plan, int64_t batch);

/// Throws InputError, listing the real names, when a flag names what none of the models has.
void check_option_names(const std::vector<const Model*>& models, const InputOptions& options);

}  // namespace infermeter
