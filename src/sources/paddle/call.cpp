#include "sources/paddle/call.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "graph/core/operators.hpp"
#include "graph/core/tensor_ops.hpp"

namespace infermeter::paddle {
namespace {

const std::vector<std::string>& find_slot(const std::vector<Slot>& slots, std::string_view names) {
  static const std::vector<std::string> none;
  for (const std::string& name : split(names, " ")) {
    for (const Slot& slot : slots) {
      if (slot.name == name && !slot.variables.empty()) return slot.variables;
    }
  }
  return none;
}

}  // namespace

std::string Draft::fresh(const std::string& hint) {
  std::string name = hint;
  while (uses_.contains(name)) name = fmt::format("{}.{}", hint, uses_[hint]++);
  uses_[name] = 1;
  return name;
}

Appender Draft::appender(const std::string& label) {
  const auto name = [this, label](const std::string& hint) { return fresh(label + "/" + hint); };
  return {graph, {name, name}};
}

std::string Draft::stand_in(const std::string& hint, ElementType type, const Shape& shape) {
  std::string name = fresh(hint);
  try {
    graph.weights[name] = hollow_tensor(type, shape);
  } catch (const UnsupportedError& error) {
    throw InputError(fmt::format("at {}, {}; export it again", quote(hint), error.what()));
  }
  stand_ins.insert(name);
  unreliable.insert(name);
  return name;
}

void require(bool condition) {
  if (!condition) throw UnsupportedError("the operation has no ONNX form");
}

int64_t to_int(double number) {
  return std::isnan(number) ? 0 : static_cast<int64_t>(std::clamp(number, -0x1p53, 0x1p53));
}

Call::Call(const Program& program, const Operation& operation, Draft& draft)
    : program_(program),
      operation_(operation),
      draft_(draft),
      out_(draft.appender(results().empty() ? operation.type : results().front())) {}

const std::vector<std::string>& Call::variables(std::string_view names) const {
  return find_slot(operation_.inputs, names);
}

const std::vector<std::string>& Call::results() const {
  return find_slot(operation_.outputs, main_output);
}

const Fact& Call::recorded(const std::string& variable) const {
  const Fact& fact = program_.variables.at(variable).recorded;
  require(fact.shape && is_numeric(fact.type));
  return fact;
}

std::vector<Value> Call::all(std::string_view names) const {
  return map_list(variables(names), [&](const auto& name) { return draft_.values.at(name); });
}

const Shape& Call::shape(std::string_view names, size_t index) const {
  return *recorded(variables(names).at(index)).shape;
}

ElementType Call::in_type(std::string_view names) const {
  return recorded(variables(names).at(0)).type;
}

const Shape& Call::out_shape() const { return *recorded(results().at(0)).shape; }

ElementType Call::out_type() const { return recorded(results().at(0)).type; }

const Tensor* Call::constant_of(const Value& value) const {
  const auto found = draft_.graph.weights.find(value);
  const bool is_real = found != draft_.graph.weights.end() && !draft_.stand_ins.contains(value);
  return is_real ? &found->second : nullptr;
}

std::optional<std::vector<double>> Call::known_numbers(std::string_view names) const {
  std::vector<double> numbers;
  for (const Value& value : all(names)) {
    const Tensor* tensor = constant_of(value);
    if (tensor == nullptr) return std::nullopt;
    for (int64_t i = 0; i < tensor->size(); ++i) numbers.push_back(value_at(*tensor, i));
  }
  if (has(names)) return numbers;
  for (const std::string& name : split(names, " ")) {
    if (numbers.empty()) numbers = setting(name).numbers;
  }
  return numbers;
}

std::vector<double> Call::numbers(std::string_view names) const {
  const auto known = known_numbers(names);
  require(known.has_value());
  return *known;
}

double Call::number(std::string_view names, double otherwise) const {
  const std::vector<double> found = numbers(names);
  return found.empty() ? otherwise : found.front();
}

int64_t Call::integer(std::string_view names, int64_t otherwise) const {
  return to_int(number(names, static_cast<double>(otherwise)));
}

Ints Call::ints(std::string_view names) const { return map_list(numbers(names), to_int); }

std::string Call::text(std::string_view names) const {
  for (const std::string& name : split(names, " ")) {
    if (std::string found = setting(name).text; !found.empty()) return found;
  }
  return "";
}

int64_t Call::axis(std::string_view names, int64_t otherwise) const {
  return static_cast<int64_t>(normalise_axis(integer(names, otherwise), shape().size()));
}

IntList Call::list(std::string_view names) {
  if (const auto known = known_numbers(names)) {
    const Ints fixed = map_list(*known, to_int);
    return {constant(fixed), std::ssize(fixed), fixed};
  }
  IntList result;
  std::vector<Value> parts;
  for (const std::string& variable : variables(names)) {
    const Fact& fact = recorded(variable);
    require(fact.has_known_shape() && element_count(*fact.shape) <= 2 * int64_t{max_rank});
    result.size += element_count(*fact.shape);
    const Value part = cast(draft_.values.at(variable), fact.type, ElementType::int64);
    parts.push_back(fact.shape->size() == 1 ? part : reshape(part, {-1}));
  }
  result.value = parts.size() == 1 ? parts[0] : concat(parts);
  return result;
}

Value Call::scalar(std::string_view names, ElementType type, double otherwise) {
  if (is_constant(names)) return constant(type, number(names, otherwise));
  const Value value = cast(in(names), in_type(names), type);
  return shape(names).empty() ? value : add("Squeeze", {value});
}

Value Call::add(const std::string& op, std::vector<Value> inputs, Attributes attributes) {
  return add_many(op, std::move(inputs), 1, std::move(attributes)).front();
}

std::vector<Value> Call::add_many(const std::string& op, std::vector<Value> inputs, size_t outputs,
                                  Attributes attributes) {
  require(outputs > 0);
  out_.add(op, std::move(inputs), std::move(attributes));
  Node& node = draft_.graph.nodes.back();
  while (node.outputs.size() < outputs) node.outputs.push_back(out_.fresh(op));
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (!draft_.unreliable.contains(node.inputs[i])) continue;
    require(!sets_shape(node, i));
    if (!reads_shape(node)) draft_.unreliable.insert(node.outputs.begin(), node.outputs.end());
  }
  return node.outputs;
}

Value Call::cast(const Value& value, ElementType from, ElementType to) {
  if (from == to) return value;
  const Tensor* tensor = constant_of(value);
  if (tensor == nullptr) return add("Cast", {value}, {{"to", static_cast<int64_t>(to)}});
  return constant(with_type(*tensor, to));
}

Value Call::transpose(const Value& value, const Ints& order) {
  require(std::ranges::is_permutation(order, int_range(0, std::ssize(order))));
  return add("Transpose", {value}, {{"perm", order}});
}

Value Call::reshape(const Value& value, const Ints& shape) {
  const auto weight = draft_.graph.weights.find(value);
  if (weight != draft_.graph.weights.end()) {
    Tensor tensor = weight->second;
    tensor.shape = shape;
    if (const auto open = std::ranges::find(tensor.shape, -1); open != tensor.shape.end()) {
      *open = 1;
      *open = weight->second.size() / std::max<int64_t>(tensor.size(), 1);
    }
    if (tensor.size() == weight->second.size()) {
      return draft_.stand_ins.contains(value) ? draft_.stand_in(value, tensor.type, tensor.shape)
                                              : constant(tensor);
    }
  }
  return add("Reshape", {value, constant(shape)});
}

Value Call::unsqueeze(const Value& value, const Ints& axes) {
  if (axes.empty()) return value;
  const auto weight = draft_.graph.weights.find(value);
  if (weight == draft_.graph.weights.end()) return add("Unsqueeze", {value, constant(axes)});
  Shape wider = weight->second.shape;
  for (const int64_t at : axes) {
    require(at >= 0 && at <= rank_of(wider));
    wider.insert(wider.begin() + at, 1);
  }
  return reshape(value, wider);
}

Value Call::sizes(const Value& value, int64_t first, int64_t end) {
  return add("Shape", {value}, {{"start", first}, {"end", end}});
}

void Call::bind(std::string_view names, const std::vector<Value>& values) {
  const std::vector<std::string>& targets = find_slot(operation_.outputs, names);
  require(targets.empty() || targets.size() == values.size());
  for (size_t i = 0; i < targets.size(); ++i) bound_[targets[i]] = values[i];
}

}  // namespace infermeter::paddle
