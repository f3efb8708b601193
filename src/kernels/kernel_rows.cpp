#include "kernels/kernel_rows.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "graph/core/operators.hpp"
#include "graph/onnx/shapes.hpp"
#include "kernels/attribution.hpp"
#include "kernels/kernel_work.hpp"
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

// ONNX Runtime and OpenVINO count whole microseconds.
constexpr double tick_ms = 0.001;

Estimate estimate_time(std::vector<double> times_ms) {
  const bool never_showed = std::ranges::max(times_ms) <= 0;
  // A time below one tick can read 0, which has no logarithm.
  const double shift_ms = std::ranges::min(times_ms) < tick_ms / 100 ? tick_ms : 0;
  for (double& ms : times_ms) ms += shift_ms;
  const Estimate shifted = estimate_over_time(times_ms);
  const double ms = never_showed ? 0 : std::max(shifted.value - shift_ms, 0.0);
  if (!shifted.interval) return {ms};
  const double low = std::min(shifted.interval->low - shift_ms, ms - tick_ms / 2);
  const double high = std::max(shifted.interval->high - shift_ms, ms + tick_ms / 2);
  return {ms, Interval{std::max(low, 0.0), high}};
}

// Gives each kernel its typical time over the processes. Runtimes put counters into names, so a
// kernel goes by the tags in its name, and kernels that share those go by their order.
std::vector<KernelRow> pool_times(std::span<const std::vector<Kernel>> processes,
                                  const ProfiledModel* model, std::vector<Kernel>& pooled) {
  std::vector<std::vector<double>> times_ms;  // by kernel, then by process
  std::map<std::tuple<std::string, std::string, int>, size_t> indices;
  for (size_t process = 0; process < processes.size(); ++process) {
    std::map<std::pair<std::string, std::string>, int> seen;
    for (const Kernel& kernel : processes[process]) {
      const std::string identity =
          model != nullptr ? join(tags_in(kernel.name, model->tagged.graph), " ") : kernel.name;
      const auto [entry, is_new] =
          indices.try_emplace({kernel.op, identity, seen[{kernel.op, identity}]++}, pooled.size());
      if (is_new) {
        pooled.push_back(kernel);
        // OpenVINO does not list a kernel that took less than a tick.
        times_ms.emplace_back(processes.size(), 0.0);
      }
      times_ms[entry->second][process] = kernel.ms;
    }
  }
  std::vector<KernelRow> rows;
  for (Kernel& kernel : pooled) {
    const Estimate time = estimate_time(std::move(times_ms[rows.size()]));
    kernel.ms = time.value;
    rows.push_back({.op = kernel.op,
                    .ms = kernel.ms,
                    .name = kernel.name,
                    .precision = kernel.precision,
                    .interval = time.interval});
  }
  return rows;
}

void add_nodes(Places places, const NodeGraph& original, const std::vector<std::string>& labels,
               KernelRow& row) {
  if (places.empty()) return;
  std::ranges::sort(places);
  places.erase(std::ranges::unique(places).begin(), places.end());
  const auto main = std::ranges::max_element(
      places, {}, [&](size_t place) { return weight_of(original.node(place), row.op); });
  std::rotate(places.begin(), main, main + 1);
  for (const size_t place : places) {
    row.nodes.push_back(labels[place]);
    row.node_ops.push_back(original.node(place).op);
  }
  if (places.size() == 1 || !names_a_pattern(row.op)) row.op = row.node_ops.front();
}

}  // namespace

std::vector<KernelRow> make_kernel_rows(std::span<const std::vector<Kernel>> processes,
                                        const ProfiledModel* model) {
  std::vector<Kernel> kernels;
  std::vector<KernelRow> rows = pool_times(processes, model, kernels);
  if (model == nullptr) return rows;
  const NodeGraph original(model->original.graph);
  const NodeGraph tagged(model->tagged.graph);
  const std::vector<std::string> labels = original.labels();
  const std::vector<Places> sources = trace_lineage(original, NodeGraph(model->rewritten.graph));
  const Facts facts = infer_shapes(model->tagged, model->inputs).facts;
  const Attribution attribution = attribute_nodes(
      kernels, tagged, model->tagged.graph, model->optimised ? &model->optimised->graph : nullptr);
  for (size_t index = 0; index < rows.size(); ++index) {
    const Kernel& kernel = kernels[index];
    KernelRow& row = rows[index];
    // The rest of its name is made of tags, which mean nothing to the user.
    row.name = row.op;
    Places originals;
    Places owned;
    for (const size_t place : attribution.nodes[index]) {
      std::ranges::copy(sources[place], std::back_inserter(originals));
      // The work of a node that became several kernels is counted once, in the slowest.
      if (attribution.owners[place] == index) owned.push_back(place);
    }
    add_nodes(std::move(originals), original, labels, row);
    row.flops = kernel_flops(owned, tagged, facts);
    if (owned.empty() && is_adapter(kernel) && !has_word(kernel.op, {"quantize"})) row.flops = 0;
    row.bytes = kernel_bytes(kernel, owned, tagged, facts);
  }
  return rows;
}

}  // namespace infermeter
