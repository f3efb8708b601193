#pragma once

#include <map>
#include <set>
#include <string>

#include "graph/core/editing.hpp"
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

}  // namespace infermeter::paddle
