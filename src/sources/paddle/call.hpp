#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "graph/core/editing.hpp"
#include "graph/core/tensor_ops.hpp"
#include "sources/paddle/program.hpp"

namespace infermeter::paddle {

/// The ONNX graph that a program is being translated to. Paddle's variables can be written twice
/// and ONNX's values cannot, so the two have names of their own.
struct Draft {
  Graph graph;
  std::map<std::string, std::string> values;  ///< the one that each variable holds now
  std::set<std::string> stand_ins;            ///< the weights whose elements are made up
  /// Values whose elements depend on those, or on an unknown operator. They may decide no shape.
  std::set<std::string> unreliable;
  std::set<std::string> dequantised;  ///< the results of DequantizeLinear
  /// Those of them that the program holds as integers, for a product with integer weights.
  std::set<std::string> integer_valued;

  /// `hint`, or that with a number, and never the same twice.
  std::string fresh(const std::string& hint);
  /// It names what it adds `label/Conv`, `label/constant` and so on.
  Appender appender(const std::string& label);
  /// Adds a hollow weight. Throws InputError for one that cannot exist.
  std::string stand_in(const std::string& hint, ElementType type, const Shape& shape);

 private:
  std::map<std::string, int64_t> uses_ = {{"", 1}};
};

using Ints = std::vector<int64_t>;
/// The name of a value of the ONNX graph.
using Value = std::string;

/// A list of integers, such as a target shape, which may be known only once the inputs are.
struct IntList {
  Value value;  ///< one-dimensional int64
  int64_t size = 0;
  std::optional<Ints> fixed{};
};

/// Gives up on translating an operation, which then stays as it is. Throws UnsupportedError.
void require(bool condition);
/// Clamped, and 0 for NaN.
int64_t to_int(double number);

/// One operation as a rule sees it: what it reads, and the means to write its ONNX form.
///
/// Paddle's releases give one thing several names, and pass it as an attribute, a tensor or a list
/// of tensors. So `names` holds alternatives between spaces, and operands go before attributes.
/// Whatever is missing or out of range throws UnsupportedError or std::out_of_range.
class Call {
 public:
  Call(const Program& program, const Operation& operation, Draft& draft);

  const Operation& operation() const { return operation_; }
  const std::string& type() const { return operation_.type; }
  Draft& draft() const { return draft_; }

  bool has(std::string_view names) const { return !variables(names).empty(); }
  Value in(std::string_view names = "X Input") const { return all(names).at(0); }
  std::vector<Value> all(std::string_view names) const;
  /// As the file records them, where -1 is an open size.
  const Shape& shape(std::string_view names = "X Input", size_t index = 0) const;
  int64_t rank(std::string_view names = "X Input") const { return rank_of(shape(names)); }
  ElementType in_type(std::string_view names = "X Input") const;
  /// The variables of the main output.
  const std::vector<std::string>& results() const;
  const Shape& out_shape() const;
  ElementType out_type() const;

  Setting setting(const std::string& name) const { return entry_or(operation_.settings, name, {}); }
  bool is_constant(std::string_view names) const { return known_numbers(names).has_value(); }
  /// The elements of a constant operand or of an attribute; none when neither is there.
  std::vector<double> numbers(std::string_view names) const;
  double number(std::string_view names, double otherwise) const;
  int64_t integer(std::string_view names, int64_t otherwise) const;
  bool flag(std::string_view names) const { return number(names, 0) != 0; }
  Ints ints(std::string_view names) const;
  std::string text(std::string_view names) const;
  /// An axis of the main operand, counted from the front.
  int64_t axis(std::string_view names, int64_t otherwise) const;
  IntList list(std::string_view names);
  /// A number as a value of rank 0, whether or not it is constant.
  Value scalar(std::string_view names, ElementType type, double otherwise);

  Value add(const std::string& op, std::vector<Value> inputs, Attributes attributes = {});
  std::vector<Value> add_many(const std::string& op, std::vector<Value> inputs, size_t outputs,
                              Attributes attributes = {});
  Value constant(Tensor tensor) { return out_.constant(std::move(tensor)); }
  Value constant(ElementType type, double value) { return constant(filled(type, {}, value)); }
  Value constant(const Ints& values) { return out_.ints(values); }
  Value concat(std::vector<Value> parts, int64_t axis = 0) {
    return add("Concat", std::move(parts), {{"axis", axis}});
  }
  Value cast(const Value& value, ElementType from, ElementType to);
  Value transpose(const Value& value, const Ints& order);
  /// These two give a weight its new shape at once, as an ONNX exporter would.
  Value reshape(const Value& value, const Ints& shape);
  Value unsqueeze(const Value& value, const Ints& axes);
  /// The sizes of some axes, as a list.
  Value sizes(const Value& value, int64_t first, int64_t end);

  /// Says which values the variables of an output slot get.
  void bind(std::string_view names, const std::vector<Value>& values);
  const std::map<std::string, Value>& bound() const { return bound_; }

 private:
  const std::vector<std::string>& variables(std::string_view names) const;
  const Fact& recorded(const std::string& variable) const;
  const Tensor* constant_of(const Value& value) const;
  std::optional<std::vector<double>> known_numbers(std::string_view names) const;

  const Program& program_;
  const Operation& operation_;
  Draft& draft_;
  Appender out_;
  std::map<std::string, Value> bound_;
};

/// The slots that an operation's main output can have.
inline constexpr std::string_view main_output = "Out Output Y";

}  // namespace infermeter::paddle
