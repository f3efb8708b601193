#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "graph/core/editing.hpp"
#include "graph/precision/int8_weights.hpp"
#include "graph/precision/observed_model.hpp"

namespace infermeter {

/// The int8 weights of a model that is being written. A weight that several nodes read is stored
/// once, whichever of them are quantised.
class Int8Weights {
 public:
  /// How one product wants a weight.
  struct Form {
    std::string weight;
    bool is_transposed = false;
    WeightAxes axes{};
    bool avoids_saturation = false;
    bool is_unsigned = false;  ///< uint8 about 128, in place of int8 about 0

    auto operator<=>(const Form&) const = default;
  };
  struct Stored {
    std::string levels;  ///< the name of a weight of the main graph
    std::vector<float> scales;
  };

  /// Both must outlive it.
  Int8Weights(const ObservedModel& observed, NameSource& names)
      : observed_(observed), names_(names) {}

  /// `least_scales` is as for quantise_weights. A product that it binds gets a copy of its own.
  Stored store(const Form& form, const Tensor& values,
               const std::vector<double>& least_scales = {});

  /// Adds the weights to the main graph, and removes what no node reads. Where a float32 weight is
  /// still read too, nodes make one form from the other, and runtimes fold those as they load.
  void add_to(Graph& graph);

 private:
  Stored quantise(const Form& form, const Tensor& values, const std::vector<double>& least_scales);
  void keep_one_form(const Form& form, const Stored& stored, const Appender& out) const;

  const ObservedModel& observed_;
  NameSource& names_;
  TensorMap levels_;
  std::map<Form, Stored> stored_;
};

}  // namespace infermeter
