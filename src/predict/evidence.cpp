#include "predict/evidence.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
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
  const auto leads_to_it = [&](const std::string& word) {
    const auto making = makings.find(word);
    return (word == operation.op && word != "Reshape") ||
           (making != makings.end() && contains(making->second, " " + operation.op + " "));
  };
  return leads_to_it(kernel.op) ||
         (kernel.op == "Subgraph" && leads_to_it(kernel.name.substr(0, kernel.name.find('_'))));
}

bool may_multiply(const Kernel& kernel) {
  return kernel.op == "Subgraph" ||
         (is_product_name(kernel.op) && !has_word(kernel.op, {"lstm", "gru", "rnn", "einsum"}));
}

// Finds the operation that each kernel of a profiled run stands for: the one that leads it, where
// several were fused. Kernels and operations go by their index, and both must outlive it.
// `attribute_nodes` answers the reverse, which kernel holds each node. It names no leader, and
// does not say which operation a change of layout serves.
class Tracer {
 public:
  using Place = std::optional<size_t>;

  // The kernels are in the order of execution, of a model that ran under tagged names.
  Tracer(const Graph& tagged, const Operations& operations, std::span<const Kernel> kernels)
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

  // Whether the runtime added it, to change a layout.
  bool is_reorder(size_t kernel) const {
    const std::string& op = kernels_[kernel].op;
    const std::vector<size_t>& named = named_[kernel];
    return op.starts_with("Reorder") || (op == "Transpose" && !places_[kernel] &&
                                         (named.empty() || all_.list[named.front()].op != op));
  }

  // The operation whose input a reorder is; nothing for an output of the model.
  Place served_by(size_t kernel) const {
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

  // The operations that a kernel does; none when it leads to no operation.
  std::vector<size_t> sharers(size_t kernel) const {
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

  // Its operation, or else that of the nearest kernel that has one.
  Place place_of(size_t kernel) const {
    for (size_t step = 0; step < kernels_.size(); ++step) {
      if (step <= kernel && places_[kernel - step]) return places_[kernel - step];
      if (kernel + step < kernels_.size() && places_[kernel + step]) return places_[kernel + step];
    }
    return std::nullopt;
  }

 private:
  void put(size_t kernel, Place place) {
    if (!place) return;
    if (places_[kernel]) --taken_[*places_[kernel]];
    places_[kernel] = place;
    ++taken_[*place];
  }

  void find_windows() {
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
  bool fits(const Kernel& kernel, const std::string& value) const {
    if (kernel.outputs.empty()) return true;
    const int64_t size = all_.elements(value);
    const int64_t seen = element_count(kernel.outputs.front());
    const Shape shape = all_.shape(value);
    const int64_t plane = shape.size() > 2 && shape[1] > 0 ? size / shape[1] : 0;
    return seen == size ||
           (kernel.op != "ReorderOutput" && seen > size && seen < size + 16 * plane);
  }

  Place by_kinship(size_t kernel) const {
    for (size_t index = 0; index < all_.list.size(); ++index) {
      const Operation& operation = all_.list[index];
      const auto [first, last] = windows_[index];
      // OpenVINO runs each direction of a recurrent layer by itself, and scales a normalised value
      // in a kernel that has the node's name.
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
  Place leader(const Kernel& kernel, size_t operation) const {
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

  Place untaken_maker(const std::string& value) const {
    const Place maker = all_.maker(value);
    return maker && taken_[*maker] == 0 ? maker : std::nullopt;
  }

  Place product_before(size_t operation) const {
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

  bool is_after_product(size_t operation) const {
    const Operation& own = all_.list[operation];
    if (taken_[operation] > 0 || !(is_elementwise(*own.node) || own.op == "BatchNormalization")) {
      return multiplies(own);
    }
    const Place maker = own.inputs.empty() ? std::nullopt : all_.maker(own.inputs.front());
    return maker && is_after_product(*maker);
  }

  const Operations& all_;
  std::span<const Kernel> kernels_;
  std::vector<std::vector<size_t>> named_;  // by kernel
  std::vector<Place> places_;               // by kernel
  std::vector<int> taken_;                  // by operation
  // The kernels that an operation must lie between, as those that are named show.
  std::vector<std::pair<size_t, size_t>> windows_;
};

}  // namespace

Evidence::Evidence(const Graph& tagged, const Operations& operations,
                   std::span<const Kernel> kernels) {
  const Tracer tracer(tagged, operations, kernels);
  for (size_t k = 0; k < kernels.size(); ++k) {
    const Kernel& kernel = kernels[k];
    const bool is_reorder = tracer.is_reorder(k);
    const auto place = is_reorder ? tracer.served_by(k) : tracer.place_of(k);
    Seen& seen = seen_[place ? operations.list[*place].node : nullptr];
    if (is_reorder) {
      ++seen.reorders;
      seen.reorder_ms += kernel.ms;
      continue;
    }
    const std::vector<size_t> sharers = tracer.sharers(k);
    if (sharers.empty()) {
      seen.ms += kernel.ms;
      ++seen.timings;
    }
    for (const size_t sharer : sharers) {
      Seen& part = seen_[operations.list[sharer].node];
      part.ms += kernel.ms / static_cast<double>(sharers.size());
      part.timings += 1 / static_cast<double>(sharers.size());
      ++part.kernels;
    }
    // Only ONNX Runtime has convolutions in both layouts, and only their names tell them apart.
    const bool is_onnx_operator = kernel.op.starts_with("Conv") || kernel.op == "FusedConv";
    seen.is_plain = seen.is_plain || (is_onnx_operator && kernel.op != "Convolution" &&
                                      kernel.op != "Convert" && !contains(kernel.name, "nchwc"));
  }
}

Evidence::Seen Evidence::sum_over(std::span<const Node* const> nodes) const {
  const Node* const outputs = nullptr;
  Seen sum;
  for (const Node* node : nodes.empty() ? std::span(&outputs, 1) : nodes) {
    const auto found = seen_.find(node);
    if (found == seen_.end()) continue;
    const Seen& seen = found->second;
    sum = {sum.kernels + seen.kernels,       sum.ms + seen.ms,
           sum.is_plain || seen.is_plain,    sum.reorders + seen.reorders,
           sum.reorder_ms + seen.reorder_ms, sum.timings + seen.timings};
  }
  return sum;
}

bool Evidence::shows(Asked asked, std::span<const Node* const> nodes) const {
  const Seen seen = sum_over(nodes);
  if (asked == Asked::whole) {
    // A long one may leave its scale and shift to a second kernel.
    return std::ranges::count_if(nodes, [&](const Node* node) {
             return sum_over({&node, 1}).kernels > 0;
           }) <= std::max<int64_t>(std::ssize(nodes) / 3, 1);
  }
  if (asked == Asked::absorbed) return seen.kernels == 0;
  return asked == Asked::packed ? !seen.is_plain : seen.reorders > 0;
}

std::vector<std::optional<double>> Evidence::times_ms(std::span<const PlannedKernel> planned,
                                                      double overhead_ms) const {
  const auto reordering_ms = [&](const Seen& seen) {
    return seen.reorder_ms - seen.reorders * overhead_ms;
  };
  std::vector<std::optional<double>> times;
  times.reserve(planned.size());
  for (const PlannedKernel& kernel : planned) {
    if (!kernel.nodes.empty()) {
      const Seen own = sum_over(kernel.nodes);
      double ms = own.ms - own.timings * overhead_ms;
      // A reorder that the plan does not foresee still takes its time.
      for (const Node* node : kernel.nodes) {
        if (!has(planned, node, &PlannedKernel::serves)) {
          ms += reordering_ms(sum_over({&node, 1}));
        }
      }
      times.emplace_back(ms);
      continue;
    }
    double bytes = 0;
    for (const PlannedKernel& other : planned) {
      if (other.nodes.empty() && other.serves == kernel.serves) bytes += other.spec.bytes();
    }
    const Seen seen = sum_over({&kernel.serves, 1});
    times.push_back(seen.reorders > 0 && bytes > 0
                        ? std::optional(reordering_ms(seen) * kernel.spec.bytes() / bytes)
                        : std::nullopt);
  }
  return times;
}

}  // namespace infermeter
