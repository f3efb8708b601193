#include <algorithm>
#include <tuple>

#include "base/text.hpp"
#include "graph/core/graph.hpp"
#include "inputs/plan_steps.hpp"

namespace infermeter {
namespace {

using Form = OffsetTable::Form;

// The axis on which an input could hold several things end to end.
std::optional<size_t> divisible_axis(const ValueInfo& data, const Dimension& entries) {
  const std::vector<Dimension>& dims = *data.dims;
  const size_t axis = dims.size() > 1 && dims.front().size == 1 ? 1 : 0;
  if (dims.empty() || dims[axis].size == 0 || dims[axis].size == 1 || says_batch(dims[axis]))
    return std::nullopt;
  const bool is_linked = entries.size < 0
                             ? !is_placeholder(entries.name) && dims[axis].name == entries.name
                             : dims[axis].size == entries.size;
  return is_linked ? std::nullopt : std::optional(axis);
}

class TableFinder {
 public:
  TableFinder(const std::vector<ValueInfo>& inputs, const ValueUses& uses, size_t index)
      : inputs_(inputs), uses_(uses), table_(inputs[index]), reached_(uses.uses_of(table_.name)) {}

  std::optional<OffsetTable> find() const {
    if (const Node* slice = taking_both("Slice", 1)) {
      return with_data(form_of_offsets(true), [&](const ValueInfo& data) {
        return uses_.reaches(
            data.name, [&](const auto& use) { return use.node == slice && use.operand == 0; });
      });
    }
    const auto is_list = [](const ValueInfo& data) { return data.dims->size() == 1; };
    const auto is_any = [](const ValueInfo&) { return true; };
    if (is_named_for_bounds(table_.name) || is_taken("PackedAttention", 4) ||
        is_taken("PackedMultiHeadAttention", 5))
      return with_data(form_of_offsets(true), is_any);
    if (has_word(table_.name, "offset offsets")) return with_data(form_of_offsets(false), is_list);
    if (!is_length_name(table_.name) && !has_word(table_.name, "sizes counts")) return std::nullopt;
    if (is_taken("CumSum", 0) || is_taken("SplitToSequence", 1)) {
      return with_data(Form::lengths,
                       [](const ValueInfo& data) { return data.dims->front().size != 1; });
    }
    return std::nullopt;
  }

 private:
  static bool is_named_for_bounds(const std::string& name) {
    return has_word(name, "cu cumulative indptr ptr rowptr colptr crow splits lod");
  }

  bool is_taken(std::string_view op, size_t operand) const {
    return std::ranges::any_of(
        reached_, [&](const auto& use) { return use.node->op == op && use.operand == operand; });
  }

  // A node that takes the table's entries as this operand and as the next.
  const Node* taking_both(std::string_view op, size_t first) const {
    for (const auto& use : reached_) {
      const auto is_next = [&](const auto& other) {
        return other.node == use.node && other.operand == first + 1;
      };
      if (use.node->op == op && use.operand == first && std::ranges::any_of(reached_, is_next))
        return use.node;
    }
    return nullptr;
  }

  // A graph that is given no end, or no start, adds it.
  Form form_of_offsets(bool is_closed) const {
    const auto is_joined = [&](size_t operand) {
      return uses_.reaches(table_.name, [&](const auto& use) {
        return use.node->op == "Concat" && use.node->inputs.size() == 2 && use.operand == operand &&
               std::ranges::any_of(uses_.direct_uses(table_.name), [&](const auto& direct) {
                 return direct.node == use.node || id_of(*direct.node) == use.node->inputs[operand];
               });
      });
    };
    const std::string& size = table_.dims->front().name;
    if (contains(size, "+") || contains(size, "plus")) return Form::bounds;
    if (is_joined(0) != is_joined(1)) return is_joined(0) ? Form::starts : Form::ends;
    return is_closed || taking_both("Sub", 0) != nullptr ? Form::bounds : Form::starts;
  }

  // Of the inputs that suit, the one most like it by name, and else a list of integers.
  std::optional<OffsetTable> with_data(Form form,
                                       const std::function<bool(const ValueInfo&)>& suits) const {
    std::optional<OffsetTable> best;
    std::tuple<int64_t, bool, bool> best_merit;
    for (size_t index = 0; index < inputs_.size(); ++index) {
      const ValueInfo& data = inputs_[index];
      const auto axis = divisible_axis(data, table_.dims->front());
      const bool is_table = is_named_for_bounds(data.name) || has_word(data.name, "offset offsets");
      if (&data == &table_ || is_table || !axis || !suits(data)) continue;
      const bool is_list = data.dims->size() == 1;
      const std::tuple merit{
          shared_words(table_.name, data.name) + (same_number(data.name) ? 1 : 0),
          is_list && !has_word(data.name, "batch"), is_list && is_integer(data.type)};
      if (best && merit <= best_merit) continue;
      best = {index, *axis, form};
      best_merit = merit;
    }
    return best;
  }

  // As `indices_3` goes with `offsets_3`.
  bool same_number(const std::string& name) const {
    const auto number = [](const std::string& each) {
      return each.substr(each.find_last_not_of("0123456789") + 1);
    };
    return !number(name).empty() && number(name) == number(table_.name);
  }

  const std::vector<ValueInfo>& inputs_;
  const ValueUses& uses_;
  const ValueInfo& table_;
  std::vector<ValueUses::Use> reached_;
};

// Exporters often leave unlinked the keys beside the queries, or the values beside the indices.
bool lies_alongside(const ValueInfo& input, const ValueInfo& data, size_t axis) {
  if (input.dims->size() <= axis || is_length_name(input.name)) return false;
  const Dimension& own = (*input.dims)[axis];
  const Dimension& divided = (*data.dims)[axis];
  if (own.size != divided.size) return false;
  if (own.size >= 0 || (own.name == divided.name && !is_placeholder(own.name))) return true;
  return is_invented(own.name) && input.dims->size() == data.dims->size();
}

}  // namespace

void find_offset_tables(const std::vector<ValueInfo>& inputs, const ValueUses& uses,
                        InputStructure& structure) {
  for (size_t index = 0; index < inputs.size(); ++index) {
    const ValueInfo& input = inputs[index];
    if (!is_integer(input.type) || input.dims->size() != 1 || input.dims->front().size == 0)
      continue;
    if (const auto table = TableFinder(inputs, uses, index).find())
      structure.tables[index] = *table;
  }
  for (const auto& [index, table] : structure.tables) {
    const ValueInfo& data = inputs[table.data];
    const Role role = data.dims->size() == 1 ? Role::links : Role::packed;
    for (size_t other = 0; other < inputs.size(); ++other) {
      if (other == table.data || lies_alongside(inputs[other], data, table.axis))
        structure.roles[{other, table.axis}] = role;
    }
  }
  for (const auto& entry : structure.tables) structure.roles[{entry.first, 0}] = Role::parts;
}

}  // namespace infermeter
