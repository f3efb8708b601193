#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "graph/core/builder.hpp"

namespace infermeter {

struct Value {
  std::string name;
  Shape shape;

  int64_t size() const { return element_count(shape); }
};

/// A convolution, in one dimension or two.
struct Filter {
  int64_t channels;
  int64_t size = 1;
  int64_t stride = 1;
  int64_t groups = 1;
  int64_t dilation = 1;
  int64_t width = 0;  ///< where it differs from `size`
  bool is_padded = true;
};

/// A random network under construction. Its large weights are hollow. It keeps one exporter's
/// habits throughout, as a real file does, and they are drawn when it is made.
class Net {
 public:
  explicit Net(uint64_t seed);

  bool chance(double share) { return random_.uniform(0, 1) < share; }
  int64_t integer(int64_t low, int64_t high) { return random_.integer(low, high); }
  /// Each doubling between the two is as likely as another.
  double spread(double low, double high);
  int64_t size_between(double low, double high);
  int64_t pick(std::initializer_list<int64_t> options);
  /// One of the words between spaces.
  std::string pick_word(std::string_view options);
  /// Near `count`, and as round as this network's channels are.
  int64_t channels(double count);

  Value input(const Shape& shape, ElementType type = ElementType::float32);
  void output(const Value& value, ElementType type = ElementType::float32);
  Value add(const std::string& op, std::vector<std::string> inputs, Shape result,
            Attributes attributes = {});
  std::vector<Value> split(const Value& x, int64_t axis, int64_t parts);
  std::string weight(const Shape& shape);
  std::string near_one(const Shape& shape) { return graph_.random(shape, 0.05, 1); }
  std::string scalar(float value) { return graph_.scalar(value); }
  std::string ints(const std::vector<int64_t>& values) { return graph_.ints(values); }
  std::string constant(Tensor tensor) { return graph_.constant(std::move(tensor)); }

  Value unary(const std::string& op, const Value& x, Attributes attributes = {});
  /// The result is shaped like `x`.
  Value binary(const std::string& op, const Value& x, const std::string& other);
  Value reshape(const Value& x, const Shape& shape);
  Value transpose(const Value& x, const Shape& order);
  Value concat(const std::vector<Value>& parts, int64_t axis);
  Value slice(const Value& x, int64_t axis, int64_t start, int64_t end, int64_t step = 1);
  Value reduce(const std::string& op, const Value& x, const Shape& axes, bool keeps_rank = true);

  Value conv(const Value& x, const Filter& filter);
  Value pool(const std::string& op, const Value& x, int64_t size, int64_t stride, bool is_padded);
  Value dense(const Value& x, int64_t width);
  Value matmul(const Value& a, const Value& b);
  Value batch_norm(const Value& x);
  Value layer_norm(const Value& x);
  Value activation(const Value& x, const std::string& kind);

  /// A rough time on one core, by which networks are kept short.
  double rough_ms() const { return rough_ms_; }
  void spend(double flops);
  Model finish() { return graph_.finish(); }

 private:
  GraphBuilder graph_;
  Random random_;
  int64_t rounding_;
  bool keeps_batch_norm_;
  bool spells_out_;
  int values_named_ = 0;
  double rough_ms_ = 0;
};

/// Gives hollow weights seeded values that keep the activations near 1.
void fill_weights(Model& model, uint64_t seed);

}  // namespace infermeter
