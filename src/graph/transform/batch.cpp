#include "graph/transform/batch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "graph/core/operators.hpp"
#include "graph/transform/batch_node.hpp"

namespace infermeter {
namespace {

class Rewriter {
 public:
  Rewriter(const Model& model, const Facts& facts, const BatchRequest& request)
      : model_(model),
        request_(request),
        result_{model},
        names_(model.graph),
        graph_({result_.model.graph, names_, "batch_"}, model.opset(), facts, request.own_batch,
               request.batch) {
    result_.model.graph.nodes.clear();
    for (const auto& [name, axis] : request.input_axes) graph_.mark_input(name, axis);
    for (const auto& [name, axis] : request.output_axes) graph_.mark_output(name, axis);
  }

  BatchedModel run() {
    for (size_t index = 0; index < model_.graph.nodes.size(); ++index) visit(index);
    add_tail();
    result_.values = graph_.values();
    result_.transposes = graph_.transposes();
    result_.moved_outputs = graph_.moved_outputs();
    result_.model.opsets.emplace("", 13);
    for (ValueInfo& input : result_.model.graph.inputs) redeclare(input);
    for (ValueInfo& output : result_.model.graph.outputs) redeclare(output);
    remove_unused(result_.model.graph);
    return std::move(result_);
  }

 private:
  void visit(size_t index) {
    const Node& node = model_.graph.nodes[index];
    const std::vector<std::string> reads = reads_of(node);
    const auto reads_any = [&](const auto& test) { return std::ranges::any_of(reads, test); };
    const bool in_tail =
        reads_any([&](const std::string& name) { return tail_values_.contains(name); });
    if (!in_tail && !reads_any([&](const std::string& name) { return graph_.is_batched(name); })) {
      graph_.append(node);
      return;
    }
    std::vector<std::string> outputs = node.outputs;
    std::erase(outputs, "");
    if (in_tail || is_sized_by_data(node) || !std::ranges::all_of(outputs, [&](const auto& name) {
          return graph_.facts()[name].has_known_shape();
        })) {
      note_per_sample(index);
      const bool ragged = is_sized_by_data(node) ||
                          reads_any([&](const auto& name) { return ragged_.contains(name); });
      const auto is_data = [&](const auto& name) {
        return graph_.is_batched(name) || tail_data_.contains(name);
      };
      if (!reads_shape(node) && reads_any(is_data))
        tail_data_.insert(outputs.begin(), outputs.end());
      tail_.push_back(node);
      tail_values_.insert(outputs.begin(), outputs.end());
      if (ragged) ragged_.insert(outputs.begin(), outputs.end());
      return;
    }
    const Batched how =
        request_.per_sample.contains(index) ? Batched::no : add_batched(node, graph_);
    if (how == Batched::by_assumption) result_.assumed.push_back(index);
    if (how != Batched::no) return;
    note_per_sample(index);
    add_per_sample({&node, 1}, outputs, {}, graph_);
  }

  // The samples that the shapes were seen on may have agreed by chance.
  bool is_sized_by_data(const Node& node) const {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const bool from_data =
          graph_.is_batched(node.inputs[i]) || tail_data_.contains(node.inputs[i]);
      if (from_data && sets_shape(node, i)) return true;
    }
    return is_data_dependent(node);
  }

  void note_per_sample(size_t index) {
    if (request_.own_batch > 1) {
      throw UnsupportedError(
          fmt::format("{} does not keep the {} samples of the model's batch apart",
                      describe(model_.graph.nodes[index]), request_.own_batch));
    }
    result_.per_sample.push_back(index);
  }

  // Some exporters declare a list of finds as a scalar, so the declaration must be what was seen.
  bool has_declared_size(const ValueInfo& output) const {
    const auto is_batch = [&](const Dimension& dim) {
      return std::ranges::any_of(model_.graph.inputs, [&](const ValueInfo& input) {
        return !dim.name.empty() && input.dims && request_.input_axes.contains(input.name) &&
               input.dims->at(request_.input_axes.at(input.name)).name == dim.name;
      });
    };
    const auto& seen = graph_.facts()[output.name].shape;
    return output.dims && seen &&
           std::ranges::equal(*output.dims, *seen, [&](const Dimension& dim, int64_t size) {
             return dim.size == size || is_batch(dim);
           });
  }

  // Values of no fixed shape cannot be stacked, so all that follows them shares one loop.
  void add_tail() {
    std::vector<std::string> stacked;
    std::vector<ValueInfo> joined;
    for (const ValueInfo& output : model_.graph.outputs) {
      if (!tail_values_.contains(output.name)) continue;
      if (!output.container.empty()) {
        const auto maker = std::ranges::find_if(
            tail_, [&](const Node& node) { return has(node.outputs, output.name); });
        throw UnsupportedError(fmt::format("{} gives a {}, which has no axis to hold a batch",
                                           describe(*maker), output.container));
      }
      if ((ragged_.contains(output.name) && !has_declared_size(output)) ||
          !graph_.facts()[output.name].has_known_shape()) {
        joined.push_back(output);
        result_.joined_outputs.insert(output.name);
      } else {
        stacked.push_back(output.name);
      }
    }
    if (!stacked.empty() || !joined.empty()) add_per_sample(tail_, stacked, joined, graph_);
  }

  void redeclare(ValueInfo& value) const {
    const Fact& fact = graph_.facts()[value.name];
    if (result_.joined_outputs.contains(value.name)) {
      value = declare(value.name, value.type, {-1});
    } else if (graph_.is_batched(value.name)) {
      const Layout& layout = graph_.layout(value.name);
      const bool plain = layout.extra || (*fact.shape)[layout.axis] == request_.own_batch;
      value = declare(value.name, value.type, graph_.target(*fact.shape, layout));
      if (plain) (*value.dims)[layout.axis].name = "batch";
    } else if (fact.has_known_shape()) {
      value = declare(value.name, value.type, *fact.shape);
    }
  }

  const Model& model_;
  const BatchRequest& request_;
  BatchedModel result_;
  NameSource names_;
  BatchGraph graph_;
  std::vector<Node> tail_;
  std::set<std::string> tail_values_;
  std::set<std::string> tail_data_;  // those that come from the samples, and not only from shapes
  std::set<std::string> ragged_;     // those whose size can differ between samples
};

}  // namespace

BatchedModel rewrite_batch(const Model& model, const Facts& facts, const BatchRequest& request) {
  return Rewriter(model, facts, request).run();
}

}  // namespace infermeter
