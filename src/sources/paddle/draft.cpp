#include "sources/paddle/draft.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "graph/core/hollow.hpp"

namespace infermeter::paddle {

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

}  // namespace infermeter::paddle
