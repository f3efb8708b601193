#include "prepare/workload/open_batch.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/lists.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/operators.hpp"
#include "result/output_error.hpp"

namespace infermeter {
namespace {

// Quantisation at run time shares its scales across a batch, on purpose.
constexpr double shared_scale_tolerance = 0.15;

// The values that a node of that kind has a part in.
std::set<std::string> values_after(const Graph& graph, const auto& is_of_kind) {
  std::set<std::string> values;
  for (const Node& node : graph.nodes) {
    bool follows =
        is_of_kind(node) || std::ranges::any_of(reads_of(node), [&](const std::string& name) {
          return values.contains(name);
        });
    for (const Subgraph& inner : subgraphs_of(node))
      follows = follows || has_node(*inner, is_of_kind);
    if (follows) values.insert(node.outputs.begin(), node.outputs.end());
  }
  return values;
}

// One output of a batch, beside the single runs' in the order of its samples.
struct BatchOutput {
  const Tensor& batched;
  const std::vector<Tensor>& singles;
  std::span<const int64_t> order;
  double tolerance;

  bool has_one_shape() const {
    return std::ranges::all_of(singles,
                               [&](const Tensor& each) { return each.shape == singles[0].shape; });
  }

  int64_t size_of_all() const {
    int64_t size = 0;
    for (const int64_t sample : order) size += singles[sample].size();
    return size;
  }

  // Such as a table of anchors, which no sample changes.
  bool is_shared() const {
    return std::ranges::all_of(singles, [&](const Tensor& single) {
      return tensor_error(batched, single).rel_l2 <= tolerance;
    });
  }

  bool is_side_by_side() const {
    if (!has_one_shape() || batched.size() != size_of_all()) return false;
    const Shape& single = singles.front().shape;
    const auto grown = std::ranges::mismatch(single, batched.shape).in1;
    const auto axis = static_cast<size_t>(grown - single.begin());
    std::vector<Layout> layouts = {{.extra = true}, {.axis = axis, .extra = true}};
    if (grown != single.end()) layouts.push_back({axis, std::max<int64_t>(*grown, 1)});
    return std::ranges::any_of(layouts, [&](const Layout& layout) {
      // Only the order of the elements matters, since a Squeeze gives a single sample another rank.
      Tensor joined = assemble_samples(singles, layout, 1, order);
      joined.shape = batched.shape;
      return tensor_error(batched, joined).rel_l2 <= tolerance;
    });
  }

  // A list of finds may be padded, or say which sample each is from, but must hold every one.
  bool holds_every_find() const {
    // A find at the threshold can go either way.
    constexpr double least_share = 0.98;
    if (!is_floating(batched.type))
      return static_cast<double>(batched.size()) >=
             least_share * static_cast<double>(size_of_all());
    std::vector<double> wanted;
    for (const int64_t sample : order) add_values(singles[sample], wanted);
    std::vector<double> given;
    add_values(batched, given);
    std::ranges::sort(wanted);
    std::ranges::sort(given);
    double found = 0;
    auto next = given.begin();
    for (const double value : wanted) {
      const double slack = tolerance * std::abs(value);
      next = std::lower_bound(next, given.end(), value - slack);
      if (next == given.end() || *next > value + slack) continue;
      found += 1;
      ++next;
    }
    return found >= least_share * static_cast<double>(wanted.size());
  }

  static void add_values(const Tensor& tensor, std::vector<double>& values) {
    for (int64_t i = 0, count = tensor.size(); i < count; ++i) {
      if (const double value = value_at(tensor, i); std::isnormal(value)) values.push_back(value);
    }
  }
};

}  // namespace

OpenBatch try_open_batch(Reference& original, const Model& model, const FeedPlan& plan,
                         const SingleRuns& runs, int64_t batch) {
  const std::vector<int64_t> order = sample_order(batch, std::ssize(runs.outputs));
  TensorMap outputs;
  try {
    outputs = original.run(batch_inputs(runs, plan, order));
  } catch (const CaseFailure& failure) {
    if (failure.is_at_limit()) throw;
    return OpenBatch::fails;
  }
  const auto drawn = values_after(model.graph, is_random);
  const auto found = values_after(model.graph, is_data_dependent);
  const bool shares_scales = has_node(
      model.graph, [](const Node& node) { return node.op.starts_with("DynamicQuantize"); });
  for (const auto& [name, tensor] : outputs) {
    // The parts of a sequence have no such simple form.
    if (!has(model.graph.outputs, name, &ValueInfo::name)) continue;
    const std::vector<Tensor> singles = across(runs.outputs, name);
    const double tolerance = shares_scales ? shared_scale_tolerance
                                           : bound_for(runs, name, 10 * rounding_tolerance(model));
    const bool draws = drawn.contains(name);
    const bool finds = found.contains(name);
    const BatchOutput output{tensor, singles, order, tolerance};
    // Values that are random, or padded to the longest sample's length, show only that it grew.
    const bool shows_size_only = draws || (!finds && !output.has_one_shape()) ||
                                 (shares_scales && !is_floating(tensor.type));
    if (shows_size_only ? 2 * tensor.size() > output.size_of_all() : output.is_side_by_side())
      continue;
    if (!output.is_shared() && !(finds && output.holds_every_find()))
      return OpenBatch::mixes_samples;
  }
  return OpenBatch::works;
}

}  // namespace infermeter
