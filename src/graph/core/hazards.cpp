#include "graph/core/hazards.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "graph/core/foreign_graph.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/operators.hpp"

namespace infermeter {
namespace {

// Denormals cost time in proportion to their share, so a sample finds those that matter.
constexpr int64_t windows_per_tensor = 4;
constexpr int64_t window_elements = 256;
constexpr double notable_share = 0.01;
constexpr size_t least_released_bytes = size_t{16} << 10U;

template <class Number>
bool has_denormals_of(const Blob& bytes) {
  const auto count = static_cast<int64_t>(bytes.size() / sizeof(Number));
  const int64_t stride = std::max(count / windows_per_tensor, window_elements);
  int64_t seen = 0;
  int64_t denormal = 0;
  for (int64_t start = 0; start < count; start += stride) {
    for (int64_t i = start; i < std::min(start + window_elements, count); ++i, ++seen) {
      Number number{};
      std::memcpy(&number, bytes.data() + i * sizeof number, sizeof number);
      denormal += std::fpclassify(number) == FP_SUBNORMAL ? 1 : 0;
    }
  }
  if (bytes.size() >= least_released_bytes) bytes.release_pages();
  return static_cast<double>(denormal) > notable_share * static_cast<double>(seen);
}

// Narrower types are widened before use, which makes their denormals ordinary numbers.
bool has_denormals(const Tensor& tensor) {
  return (tensor.type == ElementType::float32 && has_denormals_of<float>(tensor.bytes)) ||
         (tensor.type == ElementType::float64 && has_denormals_of<double>(tensor.bytes));
}

bool is_untranslated(const Node& node) {
  return node.domain == paddle_domain || node.domain == openvino_domain;
}
bool is_custom(const Node& node) {
  return !node.domain.empty() && !is_untranslated(node) && !node.domain.starts_with("ai.onnx.ml");
}
bool is_control_flow(const Node& node) { return node.op == "If" || node.op == "Loop"; }

struct NodeHazard {
  std::string_view kind;
  bool (*applies)(const Node&);
  std::string_view message;
  bool affects_timing;
};

constexpr auto node_hazards = std::to_array<NodeHazard>({
    {"data_dependent", has_data_dependent_work,
     "the work depends on the data ({}), so time it on real inputs with --inputs", true},
    {"control_flow", is_control_flow,
     "the path through the graph can depend on the data ({}), so time it on real inputs with "
     "--inputs",
     true},
    {"random", is_random, "it draws random numbers ({}), so its outputs differ from run to run",
     true},
    {"custom_operators", is_custom,
     "it has operators outside the ONNX standard ({}), which may need --op-library", false},
    {"untranslated_operators", is_untranslated,
     "it has operators of unknown cost ({}); their output sizes are those that the file "
     "records, and the open ones are guesses",
     false},
});

}  // namespace

std::vector<Hazard> find_hazards(const Model& model) {
  std::vector<Hazard> hazards;
  std::vector<std::string> denormal;
  for_each_tensor(model.graph, [&](const std::string& name, const Tensor& tensor) {
    if (has_denormals(tensor)) denormal.push_back(name);
  });
  if (!denormal.empty()) {
    hazards.push_back(
        {"denormals",
         fmt::format("weights hold denormal numbers ({}), which are many times slower on "
                     "some processors; set them to zero, or try --option "
                     "ort:session.set_denormal_as_zero=1",
                     quote_list(denormal, 3)),
         true});
  }
  for (const NodeHazard& hazard : node_hazards) {
    std::set<std::string> ops;
    for_each_node(model.graph, [&](const Node& node) {
      if (hazard.applies(node)) ops.insert(node.op);
    });
    if (ops.empty()) continue;
    hazards.push_back(
        {std::string(hazard.kind),
         fmt::format(fmt::runtime(hazard.message), quote_list({ops.begin(), ops.end()}, 4)),
         hazard.affects_timing});
  }
  // A listed number or list is an optional input, and costs no time.
  const auto is_of_layer = [&](const auto& input) {
    const auto weight = model.graph.weights.find(input.first);
    return weight != model.graph.weights.end() &&
           std::ranges::count_if(weight->second.shape, [](int64_t size) { return size > 1; }) > 1;
  };
  if (std::ranges::any_of(model.graph.overridable_weights, is_of_layer)) {
    const auto count = std::ssize(model.graph.overridable_weights);
    hazards.push_back(
        {"weights_as_inputs",
         fmt::format("it lists {} among its inputs, which keeps ONNX Runtime from folding "
                     "them; export it without them for its best speed",
                     plural(count, "weight")),
         true});
  }
  return hazards;
}

}  // namespace infermeter
