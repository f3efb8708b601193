#include "kernels/attribution.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/operators.hpp"
#include "kernels/names.hpp"
#include "kernels/tags.hpp"

namespace infermeter {
namespace {

// Kernels that runtimes add by themselves, and name after their neighbours. Each has the operators
// that it can stand for when the model did ask for it.
const auto adapters = by_operator<std::string_view>({
    {"Reorder ReorderInput ReorderOutput MemcpyFromHost MemcpyToHost", ""},
    {"Cast Convert", "Cast CastLike"},
    {"DequantizeLinear FakeQuantize QuantizeLinear", "DequantizeLinear QuantizeLinear"},
    {"Reshape Squeeze Unsqueeze", "Flatten Reshape Squeeze Unsqueeze"},
    {"Transpose", "DepthToSpace SpaceToDepth Transpose"},
});

bool is_alike(const Kernel& kernel, const Node& node) {
  const std::string ours = lower(kernel.op);
  const std::string theirs = lower(node.op);
  if (is_product_name(ours) || is_product_name(theirs))
    return is_product_name(ours) && is_product_name(theirs);
  return contains(ours, theirs) || (contains(ours, "pool") && contains(theirs, "pool")) ||
         ((contains(ours, "split") || ours == "spacetodepth") && theirs == "slice") ||
         (ours == "mvn" && contains(theirs, "normalization"));
}

// ONNX Runtime names a convolution in its blocked layout before it fuses a sum and an activation
// into it, and gives its result a name that says nothing.
void add_blocked_followers(const Node& kernel, const NodeGraph& nodes, Places& named) {
  if (kernel.domain != "com.microsoft.nchwc" || kernel.op != "Conv" || named.empty()) return;
  const auto follow = [&](const auto& fits) {
    const Places& readers = nodes[named.back()].readers;
    if (readers.size() == 1 && fits(nodes.node(readers.front()))) named.push_back(readers.front());
  };
  if (kernel.has_input(3)) follow([](const Node& next) { return is_elementwise(next); });
  const auto activation = kernel.get<std::string>("activation", "");
  if (nodes.node(named.back()).op != activation)
    follow([&](const Node& next) { return next.op == activation; });
}

class Attributor {
 public:
  Attributor(std::span<const Kernel> kernels, const NodeGraph& nodes)
      : kernels_(kernels),
        nodes_(nodes),
        is_stored_(nodes.size()),
        result_{std::vector<Places>(kernels.size()),
                std::vector<std::optional<size_t>>(nodes.size())} {}

  Attribution attribute(const Graph& tagged, const Graph* optimised) {
    take_named(tagged, optimised);
    join_readers(true);
    match_unnamed();
    join_readers(false);
    join_makers();
    share_with_next();
    for (Places& places : result_.nodes) std::ranges::sort(places);
    return std::move(result_);
  }

 private:
  void give(size_t place, size_t kernel) {
    result_.nodes[kernel].push_back(place);
    std::optional<size_t>& owner = result_.owners[place];
    if (!owner || kernels_[kernel].ms > kernels_[*owner].ms) owner = kernel;
  }

  bool is_free(size_t place) const { return nodes_[place].is_live && !result_.owners[place]; }

  // The nodes whose results leave a kernel, by the kernel's own node in the optimised graph.
  void add_stored(const Node& kernel, Places& named) {
    for (const std::string& value : kernel.outputs) {
      for (const size_t maker : nodes_.makers_of(value)) {
        is_stored_[maker] = true;
        if (!has(named, maker)) named.push_back(maker);
      }
    }
  }

  // A kernel's name mentions nodes that are in it, or that it only converts for.
  void take_named(const Graph& tagged, const Graph* optimised) {
    std::unordered_map<std::string, size_t> by_tag;
    for (size_t place = 0; place < nodes_.size(); ++place) by_tag[nodes_.node(place).name] = place;
    std::unordered_map<std::string, const Node*> fused;
    if (optimised != nullptr)
      for_each_node(*optimised, [&](const Node& node) { fused[node.name] = &node; });
    for (size_t kernel = 0; kernel < kernels_.size(); ++kernel) {
      Places named;
      for (const std::string& tag : tags_in(kernels_[kernel].name, tagged)) {
        if (by_tag.contains(tag)) named.push_back(by_tag.at(tag));
      }
      const Node* own = fused[kernels_[kernel].name];
      if (own != nullptr && own->op == kernels_[kernel].op) {
        add_blocked_followers(*own, nodes_, named);
        add_stored(*own, named);
      }
      const auto adapter = adapters.find(kernels_[kernel].op);
      for (const size_t place : named) {
        if (adapter == adapters.end() || has(split(adapter->second, " "), nodes_.node(place).op)) {
          give(place, kernel);
        }
      }
    }
  }

  bool lacks_its_product(size_t kernel) const {
    return is_product_name(kernels_[kernel].op) &&
           std::ranges::none_of(result_.nodes[kernel], [&](size_t place) {
             return is_product_name(nodes_.node(place).op);
           });
  }

  // Integer kernels round their own results, and a normalisation folds into the weights before it.
  bool ends_its_kernel(size_t place) const {
    const std::string& op = nodes_.node(place).op;
    return is_stored_[place] || op == "QuantizeLinear" ||
           (op == "BatchNormalization" && last_maker(place));
  }

  // A fused kernel goes by its last node, so the nodes that lead only to it are in it too. When
  // `wary`, a product or a slice that may yet find a kernel of its own is left free.
  void join_readers(bool wary) {
    for (size_t place = nodes_.size(); place-- > 0;) {
      const Places& readers = nodes_[place].readers;
      const Node& node = nodes_.node(place);
      if (!is_free(place) || readers.empty() || ends_its_kernel(place)) continue;
      const std::optional<size_t> kernel = result_.owners[readers.front()];
      const auto is_in_it = [&](size_t reader) { return result_.owners[reader] == kernel; };
      if (!kernel || !std::ranges::all_of(readers, is_in_it)) continue;
      const bool waits =
          is_product_name(node.op) ? !lacks_its_product(*kernel) : node.op == "Slice";
      if (!wary || !waits) give(place, *kernel);
    }
  }

  // The last kernel to run among those that a node waits for.
  std::optional<size_t> last_maker(size_t place) const {
    std::optional<size_t> last;
    for (const size_t maker : nodes_[place].makers) last = std::max(last, result_.owners[maker]);
    return last;
  }

  // Runtimes make one split of the slices of a value.
  void take_other_slices(size_t slice, size_t kernel) {
    if (nodes_[slice].makers.empty()) return;
    for (const size_t other : nodes_[nodes_[slice].makers.front()].readers) {
      if (is_free(other) && nodes_.node(other).op == "Slice") give(other, kernel);
    }
  }

  // A kernel with a name of the runtime's own takes the first node of its kind that could have run.
  void match_unnamed() {
    for (size_t kernel = 0; kernel < kernels_.size(); ++kernel) {
      if (!result_.nodes[kernel].empty() || is_adapter(kernels_[kernel])) continue;
      // By node: whether it waits for a kernel that ran later.
      std::vector<bool> is_later(nodes_.size());
      for (size_t place = 0; place < nodes_.size(); ++place) {
        is_later[place] = result_.owners[place] > kernel ||
                          std::ranges::any_of(nodes_[place].makers, [&](size_t maker) -> bool {
                            return is_later[maker];
                          });
        if (!is_free(place) || nodes_[place].outer || is_later[place] ||
            !is_alike(kernels_[kernel], nodes_.node(place))) {
          continue;
        }
        give(place, kernel);
        if (nodes_.node(place).op == "Slice") take_other_slices(place, kernel);
        break;
      }
    }
  }

  // What is left was done on the way out of a kernel, and that kernel needed all of its operands.
  void join_makers() {
    for (size_t place = 0; place < nodes_.size(); ++place) {
      if (!is_free(place)) continue;
      if (const auto kernel = last_maker(place)) give(place, *kernel);
    }
  }

  // When a runtime splits a node up, only the last part has its name.
  void share_with_next() {
    std::optional<size_t> next;
    for (size_t kernel = kernels_.size(); kernel-- > 0;) {
      if (is_adapter(kernels_[kernel])) continue;
      if (result_.nodes[kernel].empty() && next) {
        const Places& places = result_.nodes[*next];
        const auto alike = std::ranges::find_if(
            places, [&](size_t place) { return is_alike(kernels_[kernel], nodes_.node(place)); });
        if (alike != places.end()) give(*alike, kernel);
      }
      if (!result_.nodes[kernel].empty()) next = kernel;
    }
  }

  std::span<const Kernel> kernels_;
  const NodeGraph& nodes_;
  std::vector<bool> is_stored_;  // by node: whether its result is known to leave its kernel
  Attribution result_;
};

}  // namespace

Attribution attribute_nodes(std::span<const Kernel> kernels, const NodeGraph& nodes,
                            const Graph& tagged, const Graph* optimised) {
  return Attributor(kernels, nodes).attribute(tagged, optimised);
}

bool is_adapter(const Kernel& kernel) { return adapters.contains(kernel.op); }

}  // namespace infermeter
