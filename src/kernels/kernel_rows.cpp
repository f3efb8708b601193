#include "kernels/kernel_rows.hpp"

#include <algorithm>

#include "graph/core/operators.hpp"
#include "graph/onnx/shapes.hpp"
#include "kernels/attribution.hpp"
#include "kernels/kernel_times.hpp"
#include "kernels/kernel_work.hpp"
#include "kernels/lineage.hpp"
#include "kernels/names.hpp"
#include "kernels/tags.hpp"

namespace infermeter {
namespace {

// How likely a node is to be the one that a kernel spends its time on.
int weight_of(const Node& node, const std::string& kernel_op) {
  if (is_product_name(node.op)) return 6;
  if (node.op == kernel_op) return 5;
  if (is_reshaping(node) || node.op == "Identity" || node.op == "Dropout") return 0;
  if (is_conversion(node)) return 1;
  if (is_movement(node)) return 2;
  return is_elementwise(node) ? 3 : 4;
}

// A function that the model spells out in many nodes is better known by the runtime's name for it
// than as the Div or the ReduceMean that it starts with.
bool names_a_pattern(const std::string& op) {
  return has_word(op, {"attention", "gelu", "layernorm", "mvn", "rms", "swish"});
}

KernelRow plain_row(const KernelTimes& times, size_t index) {
  const Kernel& kernel = times.kernels[index];
  return {.op = kernel.op,
          .ms = kernel.ms,
          .name = kernel.name,
          .precision = kernel.precision,
          .interval = times.intervals[index]};
}

class RowMaker {
 public:
  RowMaker(const KernelTimes& times, const ProfiledModel& model)
      : times_(times),
        original_(model.original.graph),
        tagged_(model.tagged.graph),
        labels_(original_.labels()),
        sources_(trace_lineage(original_, NodeGraph(model.rewritten.graph))),
        facts_(infer_shapes(model.tagged, model.inputs).facts),
        attribution_(
            attribute_nodes(times.kernels, tagged_,
                            read_clues(times.kernels, model.tagged.graph, tagged_,
                                       model.optimised ? &model.optimised->graph : nullptr))) {}

  KernelRow row(size_t index) const {
    KernelRow made = plain_row(times_, index);
    // The rest of its name is made of tags, which mean nothing to the user.
    made.name = made.op;
    add_nodes(index, made);
    add_work(index, made);
    return made;
  }

 private:
  void add_nodes(size_t index, KernelRow& row) const {
    Places places;
    for (const size_t place : attribution_.nodes[index]) {
      std::ranges::copy(sources_[place], std::back_inserter(places));
    }
    if (places.empty()) return;
    std::ranges::sort(places);
    places.erase(std::ranges::unique(places).begin(), places.end());
    const auto main = std::ranges::max_element(
        places, {}, [&](size_t place) { return weight_of(original_.node(place), row.op); });
    std::rotate(places.begin(), main, main + 1);
    for (const size_t place : places) {
      row.nodes.push_back(labels_[place]);
      row.node_ops.push_back(original_.node(place).op);
    }
    if (places.size() == 1 || !names_a_pattern(row.op)) row.op = row.node_ops.front();
  }

  // The work of a node that became several kernels is counted once, in the slowest.
  void add_work(size_t index, KernelRow& row) const {
    const Kernel& kernel = times_.kernels[index];
    Places owned = attribution_.nodes[index];
    std::erase_if(owned, [&](size_t place) { return attribution_.owners[place] != index; });
    row.flops = kernel_flops(owned, tagged_, facts_);
    if (owned.empty() && is_adapter(kernel) && !has_word(kernel.op, {"quantize"})) row.flops = 0;
    row.bytes = kernel_bytes(kernel, owned, tagged_, facts_);
  }

  const KernelTimes& times_;
  NodeGraph original_;
  NodeGraph tagged_;
  std::vector<std::string> labels_;
  std::vector<Places> sources_;  // by tagged node
  Facts facts_;
  Attribution attribution_;
};

}  // namespace

std::vector<KernelRow> make_kernel_rows(std::span<const std::vector<Kernel>> processes,
                                        const ProfiledModel* model) {
  const KernelTimes times = pool_kernel_times(processes, [&](const Kernel& kernel) {
    return model != nullptr ? join(tags_in(kernel.name, model->tagged.graph), " ") : kernel.name;
  });
  std::optional<RowMaker> maker;
  if (model != nullptr) maker.emplace(times, *model);
  std::vector<KernelRow> rows;
  rows.reserve(times.kernels.size());
  for (size_t index = 0; index < times.kernels.size(); ++index) {
    rows.push_back(maker ? maker->row(index) : plain_row(times, index));
  }
  return rows;
}

}  // namespace infermeter
