#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/tensor.hpp"
#include "result/record.hpp"

namespace infermeter {

/// Those of `names` that are among the tensors, and then the others, such as a sequence's items.
std::vector<std::string> names_in_order(const TensorMap& tensors, std::vector<std::string> names);

/// What one side of a comparison computed.
struct SideOutputs {
  TensorMap tensors;
  std::vector<std::string> declared;  ///< the outputs' names, in the model's order
  bool is_random = false;             ///< whether no two runs are meant to agree
  std::vector<TensorMap> later{};     ///< the outputs of further calls, on other samples or state
  /// Those of calls that the other side may lack, by what tells their inputs apart.
  std::map<std::string, TensorMap> further{};
  int64_t batch = 1;
  /// Whether `tensors` follow the inputs, where a reference has shown that.
  std::optional<bool> timed_call_tells{};
};

/// How far B is from A, on the same inputs, in the worst call. Outputs are matched by name, and
/// then by position. Those that only B has do not count. There is no figure where
/// they agree on outputs that could not have differed.
Difference difference_of(const SideOutputs& a, const SideOutputs& b);

}  // namespace infermeter
