#include "predict/tracer.hpp"

#include <algorithm>
#include <array>

#include "graph/core/operators.hpp"
#include "kernels/names.hpp"
#include "kernels/tags.hpp"

namespace infermeter {
namespace {

// What can have gone into a kernel whose name leads to no node. The words on the left are ONNX
// Runtime's operators, and the words with which OpenVINO starts the names that it makes up.
const auto makings = by_operator<std::string>({
    {"BiasGelu Gelu", " Erf Gelu "},
    {"FastGelu", " Tanh Gelu "},
    {"QuickGelu Swish", " Sigmoid "},
    {"HardSigmoid HSwish Mul", " HardSwish "},
    {"LayerNormalization MVN ReduceMean SimplifiedLayerNormalization SkipLayerNormalization "
     "SkipSimplifiedLayerNormalization",
     " InstanceNormalization LayerNormalization Sqrt "},
    {"Attention MultiHeadAttention", " Softmax "},
    {"DynamicQuantizeMatMul MatMulIntegerToFloat", " MatMulInteger "},
    {"FullyConnected FusedGemm FusedMatMul Gemm MatMul QGemm QLinearMatMul", " Gemm MatMul "},
    {"Convolution FusedConv GroupConvolution QLinearConv", " Conv "},
    {"GRUCell GRUSequence", " GRU "},
    {"LSTMCell LSTMSequence", " LSTM "},
    {"RNNCell RNNSequence", " RNN "},
    {"TensorIterator", " GRU LSTM RNN "},
    {"Multiply", " BatchNormalization Div Mul "},
    {"FakeQuantize", " QuantizeLinear "},
    {"StridedSlice VariadicSplit", " Slice Split "},
    {"Interpolate", " Resize "},
    {"Broadcast", " Expand "},
    {"NhwcMaxPool", " MaxPool "},
});

bool is_kin(const Kernel& kernel, const Operation& operation) {
  return std::ranges::any_of(
      std::array{kernel.op,
                 kernel.op == "Subgraph" ? kernel.name.substr(0, kernel.name.find('_')) : ""},
      [&](const std::string& word) {
        const auto making = makings.find(word);
        return (word == operation.op && word != "Reshape") ||
               (making != makings.end() && contains(making->second, " " + operation.op + " "));
      });
}

bool may_multiply(const Kernel& kernel) {
  return kernel.op == "Subgraph" ||
         (is_product_name(kernel.op) && !has_word(kernel.op, {"lstm", "gru", "rnn", "einsum"}));
}

}  // namespace

Tracer::Tracer(const Graph& tagged, const Operations& operations, std::span<const Kernel> kernels)
    : all_(operations), kernels_(kernels), places_(kernels.size()), taken_(all_.list.size()) {
  std::unordered_map<const Node*, size_t> owners;
  for (size_t index = 0; index < all_.list.size(); ++index) {
    for (const Node* node : all_.list[index].nodes) owners[node] = index;
  }
  for (size_t k = 0; k < kernels.size(); ++k) {
    std::vector<size_t>& named = named_.emplace_back();
    for (const size_t node : nodes_named_by(kernels[k].name, tagged)) {
      const auto owner = owners.find(&tagged.nodes[node]);
      if (owner != owners.end()) named.push_back(owner->second);
    }
    if (!named.empty() && !is_reorder(k)) put(k, named.front());
  }
  for (size_t k = 0; k < kernels.size(); ++k) {
    if (places_[k]) put(k, leader(kernels[k], *places_[k]));
  }
  find_windows();
  for (size_t k = 0; k < kernels.size(); ++k) {
    if (!places_[k] && !kernels[k].op.starts_with("Reorder")) put(k, by_kinship(k));
  }
}

bool Tracer::is_reorder(size_t kernel) const {
  const std::string& op = kernels_[kernel].op;
  const std::vector<size_t>& named = named_[kernel];
  return op.starts_with("Reorder") || (op == "Transpose" && !places_[kernel] &&
                                       (named.empty() || all_.list[named.front()].op != op));
}

Tracer::Place Tracer::served_by(size_t kernel) const {
  if (named_[kernel].size() > 1) return named_[kernel].back();
  const std::string& op = kernels_[kernel].op;
  const auto here = places_.begin() + static_cast<ptrdiff_t>(kernel);
  for (size_t later = kernel + 1; later < kernels_.size(); ++later) {
    if (!places_[later]) continue;
    const bool is_blocked = contains(kernels_[later].name, "nchwc");
    for (const std::string& input : all_.list[*places_[later]].inputs) {
      const Place skipped = untaken_maker(input);
      const bool is_instead = skipped && (all_.list[*skipped].op == "Transpose" ||
                                          is_reshaping(*all_.list[*skipped].node));
      const Place maker = all_.maker(input);
      const bool is_made_later = maker && std::find(here, places_.end(), maker) != places_.end();
      if (!fits(kernels_[kernel], input) || is_made_later ||
          op == (is_blocked ? "ReorderOutput" : "ReorderInput")) {
        continue;
      }
      return is_instead ? skipped : places_[later];
    }
  }
  return std::nullopt;
}

std::vector<size_t> Tracer::sharers(size_t kernel) const {
  if (!places_[kernel]) return {};
  std::vector<size_t> operations = {*places_[kernel]};
  // Runtimes make one Split of the slices of a value.
  const Operation& own = all_.list[operations.front()];
  if (own.op != "Slice" || !contains(kernels_[kernel].op, "Split") || own.inputs.empty()) {
    return operations;
  }
  for (const size_t reader : all_.readers(own.inputs.front())) {
    if (all_.list[reader].op == "Slice" && taken_[reader] == 0) operations.push_back(reader);
  }
  return operations;
}

Tracer::Place Tracer::place_of(size_t kernel) const {
  for (size_t step = 0; step < kernels_.size(); ++step) {
    if (step <= kernel && places_[kernel - step]) return places_[kernel - step];
    if (kernel + step < kernels_.size() && places_[kernel + step]) return places_[kernel + step];
  }
  return std::nullopt;
}

void Tracer::put(size_t kernel, Place place) {
  if (!place) return;
  if (places_[kernel]) --taken_[*places_[kernel]];
  places_[kernel] = place;
  ++taken_[*place];
}

void Tracer::find_windows() {
  windows_.assign(all_.list.size(), {0, kernels_.size()});
  for (size_t k = 0; k < kernels_.size(); ++k) {
    if (places_[k]) windows_[*places_[k]].second = k;
  }
  for (size_t index = 0; index < all_.list.size(); ++index) {
    for (const std::string& input : all_.list[index].inputs) {
      const Place maker = all_.maker(input);
      if (!maker) continue;
      const size_t ready = taken_[*maker] > 0 ? windows_[*maker].second : windows_[*maker].first;
      windows_[index].first = std::max(windows_[index].first, ready);
    }
  }
  for (size_t index = all_.list.size(); index-- > 0;) {
    for (const std::string& input : all_.list[index].inputs) {
      const Place maker = all_.maker(input);
      if (maker)
        windows_[*maker].second = std::min(windows_[*maker].second, windows_[index].second);
    }
  }
}

// Channels may have been padded to a whole block.
bool Tracer::fits(const Kernel& kernel, const std::string& value) const {
  if (kernel.outputs.empty()) return true;
  const int64_t size = all_.elements(value);
  const int64_t seen = element_count(kernel.outputs.front());
  const Shape shape = all_.shape(value);
  const int64_t plane = shape.size() > 2 && shape[1] > 0 ? size / shape[1] : 0;
  return seen == size || (kernel.op != "ReorderOutput" && seen > size && seen < size + 16 * plane);
}

Tracer::Place Tracer::by_kinship(size_t kernel) const {
  for (size_t index = 0; index < all_.list.size(); ++index) {
    const Operation& operation = all_.list[index];
    const auto [first, last] = windows_[index];
    // OpenVINO runs each direction of a recurrent layer by itself, and scales a normalised value in
    // a kernel that has the node's name.
    const bool has_two =
        operation.node->get<std::string>("direction", "") == "bidirectional" ||
        (operation.op.ends_with("Normalization") && kernels_[kernel].outputs.empty() &&
         last < kernels_.size() && places_[last] == index);
    if (taken_[index] < (has_two ? 2 : 1) && first <= kernel && kernel <= last &&
        is_kin(kernels_[kernel], operation) &&
        (operation.op == "Softmax" || operation.op == "Sqrt" ||
         fits(kernels_[kernel], operation.outputs.front()))) {
      return index;
    }
  }
  return std::nullopt;
}

// Runtimes often name a fused kernel after the last node that went into it.
Tracer::Place Tracer::leader(const Kernel& kernel, size_t operation) const {
  if (const Place product = may_multiply(kernel) ? product_before(operation) : std::nullopt) {
    return product;
  }
  const Operation& own = all_.list[operation];
  const Place maker = own.inputs.empty() ? std::nullopt : untaken_maker(own.inputs.front());
  if (!maker || !all_.only_reader(own.inputs.front())) return operation;
  const Operation& before = all_.list[*maker];
  if (is_reshaping(*own.node)) {
    return before.op == "Transpose" && kernel.op != "Reshape" ? maker : operation;
  }
  const bool is_chain = kernel.op == "Subgraph" && !is_after_product(*maker) &&
                        (is_elementwise(*before.node) || before.op == "BatchNormalization");
  return is_chain ? leader(kernel, *maker) : operation;
}

Tracer::Place Tracer::untaken_maker(const std::string& value) const {
  const Place maker = all_.maker(value);
  return maker && taken_[*maker] == 0 ? maker : std::nullopt;
}

Tracer::Place Tracer::product_before(size_t operation) const {
  constexpr size_t most_steps = 32;
  std::vector<size_t> found = {operation};
  for (size_t next = 0; next < std::min(found.size(), most_steps); ++next) {
    const Operation& each = all_.list[found[next]];
    if (multiplies(each)) return found[next];
    for (const std::string& input : each.inputs) {
      if (const Place maker = untaken_maker(input)) found.push_back(*maker);
    }
  }
  return std::nullopt;
}

bool Tracer::is_after_product(size_t operation) const {
  const Operation& own = all_.list[operation];
  if (taken_[operation] > 0 || !(is_elementwise(*own.node) || own.op == "BatchNormalization")) {
    return multiplies(own);
  }
  const Place maker = own.inputs.empty() ? std::nullopt : all_.maker(own.inputs.front());
  return maker && is_after_product(*maker);
}

}  // namespace infermeter
