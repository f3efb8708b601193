#include <algorithm>
#include <ranges>

#include "graph/core/graph.hpp"
#include "graph/core/operators.hpp"
#include "graph/onnx/shapes.hpp"
#include "inputs/plan_steps.hpp"
#include "inputs/sized_fills.hpp"

namespace infermeter {
namespace {

// Primes, so that a size which inference carries through the graph is known again.
constexpr int64_t marked_size = 1009;
constexpr int64_t other_size = 61;
// A fixed first axis that is shorter is more likely a batch.
constexpr int64_t least_fixed_set = 16;

const auto row_indexing =
    operator_set("Gather GatherElements GatherND Scatter ScatterElements ScatterND");
const auto pooling = operator_set("ReduceMax ReduceMean ReduceSum");

// Tells the first axis of a set, such as the nodes of one graph, from a batch of samples.
class SetFinder {
 public:
  SetFinder(const Model& model, const std::vector<ValueInfo>& inputs, const ValueUses& uses)
      : model_(model), inputs_(inputs), uses_(uses) {
    for (const ValueInfo& input : inputs) {
      if (!is_integer(input.type)) continue;
      has_edges_ = has_edges_ || has_word(input.name, "edge edges senders receivers");
      for (const ValueUses::Use& use : uses.uses_of(input.name)) {
        const Node& node = *use.node;
        if (row_indexing.contains(node.op) && use.operand == 1 && !node.flag("axis") &&
            !node.flag("batch_dims"))
          lookups_.push_back(&node);
        if (node.op == "Slice" && use.operand == 2) cuts_.push_back(&node);
      }
    }
  }

  Role role_of_first_axis(const ValueInfo& input) const {
    const std::vector<Dimension>& dims = *input.dims;
    if (dims.empty() || dims.size() > 3 || says_batch(dims[0]) || dims[0].size == 1)
      return Role::unknown;
    if (holds_boxes(input)) return Role::boxes;
    const Role named = role_by_name(dims[0].name);
    if (named == Role::items || named == Role::links || named == Role::boxes) return named;
    if (named != Role::sequence && has_counted_rows(input)) return Role::items;
    if (!is_floating(input.type) || named == Role::sequence ||
        (dims[0].size >= 0 && dims[0].size < least_fixed_set))
      return Role::unknown;
    const bool is_table = dims.size() == 2;
    const bool is_square = is_table && dims[0].size < 0 && !is_placeholder(dims[0].name) &&
                           dims[0].name == dims[1].name;
    const bool is_cloud =
        is_table && has_word(input.name, "points pts xyz vertices verts cloud pointcloud");
    return is_square || is_cloud || (is_table && has_edges_) || mixes_rows(input) ? Role::items
                                                                                  : Role::unknown;
  }

 private:
  bool holds_boxes(const ValueInfo& input) const {
    return std::ranges::any_of(uses_.uses_of(input.name), [&](const ValueUses::Use& use) {
      return (use.node->op == "RoiAlign" || use.node->op == "MaxRoiPool") && use.operand > 0 &&
             input.dims->size() < 3;
    });
  }

  // Whether another input says how many of its rows are kept.
  bool has_counted_rows(const ValueInfo& input) const {
    std::vector<const Node*> cuts;
    if (cuts_.empty()) return false;
    uses_.reaches(input.name, [&](const ValueUses::Use& use) {
      if (use.operand == 0 && has(cuts_, use.node)) cuts.push_back(use.node);
      return false;
    });
    if (cuts.empty()) return false;
    const int64_t rows = input.dims->front().size < 0 ? marked_size : input.dims->front().size;
    const Facts facts = infer_shapes(model_, marked_inputs(input)).facts;
    return std::ranges::any_of(cuts, [&](const Node* node) {
      const auto cut = cut_axis(*node, 0, facts);
      return facts.input(*node, 2).shape == Shape{1} && cut && cut->size == rows &&
             (cut->axis == 0 || rows == marked_size);
    });
  }

  // Whether another input picks among its rows, or all of them are pooled into the outputs.
  bool mixes_rows(const ValueInfo& input) const {
    std::vector<const Node*> lookups;
    std::vector<const Node*> pools;
    uses_.reaches(input.name, [&](const ValueUses::Use& use) {
      if (use.operand == 0 && has(lookups_, use.node)) lookups.push_back(use.node);
      if (use.operand == 0 && pooling.contains(use.node->op) && input.dims->size() == 2)
        pools.push_back(use.node);
      return false;
    });
    if (lookups.empty() && pools.empty()) return false;
    const int64_t rows = input.dims->front().size < 0 ? marked_size : input.dims->front().size;
    const Facts facts = infer_shapes(model_, marked_inputs(input)).facts;
    const auto has_rows = [&](const Fact& fact) { return fact.shape && has(*fact.shape, rows); };
    const auto picks_rows = [&](const Node* node) {
      const Shape table = facts.input(*node, 0).shape.value_or(Shape{});
      const Shape indices = facts.input(*node, 1).shape.value_or(Shape{});
      const bool is_by_row = !node->op.ends_with("ND") || (!indices.empty() && indices.back() == 1);
      return is_by_row && !table.empty() && table.front() == rows;
    };
    const auto pools_rows = [&](const Node* node) {
      return has_rows(facts.input(*node, 0)) && !has_rows(facts[id_of(*node)]);
    };
    const auto is_pooled = [&](const ValueInfo& output) {
      const Fact& fact = facts[output.name];
      return fact.has_known_shape() && element_count(*fact.shape) > 1 && !has_rows(fact);
    };
    return std::ranges::any_of(lookups, picks_rows) ||
           (std::ranges::any_of(pools, pools_rows) &&
            std::ranges::all_of(model_.graph.outputs, is_pooled));
  }

  Facts marked_inputs(const ValueInfo& marked) const {
    const std::string& name = marked.dims->front().name;
    Facts facts;
    for (const ValueInfo& input : inputs_) {
      Shape shape = declared_shape(input);
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        const bool is_marked = (&input == &marked && axis == 0) ||
                               (!is_placeholder(name) && (*input.dims)[axis].name == name);
        if (shape[axis] < 0) shape[axis] = is_marked ? marked_size : other_size;
      }
      facts.set(input.name, {input.type, shape});
    }
    return facts;
  }

  const Model& model_;
  const std::vector<ValueInfo>& inputs_;
  const ValueUses& uses_;
  std::vector<const Node*> lookups_;  // along the first axis, by the elements of an input
  std::vector<const Node*> cuts_;     // that end where an input says
  bool has_edges_ = false;
};

// Beside the nodes of one graph, the other lists and tables describe that graph too.
void add_rest_of_graph(const std::vector<ValueInfo>& inputs, AxisRoles& roles) {
  for (size_t index = 0; index < inputs.size(); ++index) {
    const std::vector<Dimension>& dims = *inputs[index].dims;
    if (dims.size() > 2) continue;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      const Role named = role_by_name(dims[axis].name);
      const bool is_feature = axis > 0 && !is_integer(inputs[index].type);
      if (is_feature || says_batch(dims[axis]) || dims[axis].size == 1 || named == Role::batch)
        continue;
      roles.emplace(std::pair(index, axis), named == Role::unknown ? Role::items : named);
    }
  }
}

void share_by_name(const std::vector<ValueInfo>& inputs, AxisRoles& roles) {
  std::map<std::string, Role> by_name;
  for (const auto& [place, role] : roles) {
    const Dimension& dim = (*inputs[place.first].dims)[place.second];
    // An offset table may have an entry for each sample.
    if (dim.size < 0 && !is_placeholder(dim.name) && role != Role::parts)
      by_name.emplace(dim.name, role);
  }
  for (size_t index = 0; index < inputs.size(); ++index) {
    for (size_t axis = 0; axis < inputs[index].dims->size(); ++axis) {
      const auto found = by_name.find((*inputs[index].dims)[axis].name);
      if (found != by_name.end()) roles[{index, axis}] = found->second;
    }
  }
}

}  // namespace

InputStructure find_structure(const Model& model, const ValueUses& uses,
                              const std::vector<ValueInfo>& inputs, const InputOptions& options) {
  InputStructure structure;
  AxisRoles& roles = structure.roles;
  find_offset_tables(inputs, uses, structure);
  const SetFinder sets(model, inputs, uses);
  // Each look at the graph costs a pass of inference.
  constexpr size_t most_inputs = 32;
  for (size_t index = 0; index < std::min(inputs.size(), most_inputs); ++index) {
    if (roles.contains({index, 0})) continue;
    const Role role = sets.role_of_first_axis(inputs[index]);
    if (role != Role::unknown) roles[{index, 0}] = role;
  }
  if (has(std::views::values(roles), Role::items)) add_rest_of_graph(inputs, roles);
  share_by_name(inputs, roles);

  for (size_t index = 0; index < inputs.size(); ++index) {
    const auto flag = entry_or(options.batch_axes, inputs[index].name, std::nullopt);
    const int64_t rank = std::ssize(*inputs[index].dims);
    if (flag && roles.contains({index, *flag < 0 ? *flag + rank : *flag})) return {};
  }
  return structure;
}

}  // namespace infermeter
