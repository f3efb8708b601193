#include "graph/onnx/contrib_shapes.hpp"

#include <stdexcept>

#include "graph/core/operators.hpp"
#include "graph/onnx/schema.hpp"

namespace infermeter {
namespace {

// Its methods throw std::out_of_range for whatever is not known.
struct Contribution {
  const Node& node;
  const Facts& facts;

  const Shape& shape(size_t operand) const {
    const Fact& fact = facts.input(node, operand);
    if (!fact.has_known_shape() || fact.shape->empty()) throw std::out_of_range("unknown shape");
    return *fact.shape;
  }
  int64_t count(const char* attribute) const {
    const auto value = node.get<int64_t>(attribute, 0);
    if (value <= 0 || value > INT32_MAX) throw std::out_of_range("no such count");
    return value;
  }
  // Like the first operand, but for the last axis.
  Fact with_width(int64_t width) const {
    Fact result{facts.input(node, 0).type, shape(0)};
    result.shape->back() = width;
    return result;
  }
  // Keys and values of earlier steps end in heads, steps and the size of a head.
  void check_cache(size_t operand, int64_t heads, int64_t head_size) const {
    if (!facts.input(node, operand).has_known_shape() || shape(operand).size() < 4) return;
    if (shape(operand).back() != head_size || shape(operand).rbegin()[2] != heads) {
      throw ShapeConflict("its cache must have " + plural(heads, "head") + " of size " +
                          std::to_string(head_size));
    }
  }
};

using ContributedRule = std::vector<Fact> (*)(const Contribution&);

std::vector<Fact> packed_product(const Contribution& c) {
  if (c.shape(0).back() != c.count("K")) throw ShapeConflict("its input has the wrong width");
  return {c.with_width(c.count("N"))};
}

std::vector<Fact> packed_gather(const Contribution& c) {
  Shape table = c.shape(0);
  if (c.facts.input(c.node, 0).type == ElementType::uint8)
    table.back() *= 8 / std::max<int64_t>(c.node.get<int64_t>("bits", 4), 1);
  const auto axis = normalise_axis(c.node.get<int64_t>("gather_axis", 0), table.size());
  table.insert(table.erase(table.begin() + static_cast<ptrdiff_t>(axis)), c.shape(1).begin(),
               c.shape(1).end());
  return {{c.facts.input(c.node, 2).type, table}};
}

std::vector<Fact> grouped_attention(const Contribution& c) {
  const int64_t heads = c.count("num_heads");
  const int64_t shared_heads = c.count("kv_num_heads");
  // Without keys of its own, the first operand holds queries, keys and values.
  const int64_t size = c.shape(0).back() / (heads + (c.node.has_input(1) ? 0 : 2 * shared_heads));
  for (const size_t cache : {3, 4}) c.check_cache(cache, shared_heads, size);
  return {c.with_width(heads * size)};
}

std::vector<Fact> multi_head_attention(const Contribution& c) {
  if (c.shape(0).size() != 3) throw std::out_of_range("packed queries");
  const int64_t heads = c.count("num_heads");
  for (const size_t cache : {1, 6}) {
    if (c.node.has_input(2)) c.check_cache(cache, heads, c.shape(0).back() / heads);
  }
  return {c.with_width(c.shape(2).back() * (c.shape(2).size() == 4 ? heads : 1))};
}

std::vector<Fact> projecting_attention(const Contribution& c) {
  const auto widths = c.node.get<Shape>("qkv_hidden_sizes", {});
  const int64_t width = widths.empty() ? c.shape(1).back() / 3 : widths.back();
  c.check_cache(4, c.count("num_heads"), width / c.count("num_heads"));
  return {c.with_width(width)};
}

// The fourth output is the sum before it is normalised.
std::vector<Fact> skip_normalisation(const Contribution& c) {
  const Fact same = c.with_width(c.shape(0).back());
  return {same, {}, {}, same};
}

const auto contributed_rules = by_operator<ContributedRule>({
    {"MatMulBnb4 MatMulNBits", packed_product},
    {"GatherBlockQuantized", packed_gather},
    {"GroupQueryAttention", grouped_attention},
    {"MultiHeadAttention", multi_head_attention},
    {"Attention", projecting_attention},
    {"SkipLayerNormalization SkipSimplifiedLayerNormalization", skip_normalisation},
});

}  // namespace

std::optional<std::vector<Fact>> infer_contributed(const Node& node, const Facts& facts) {
  if (node.domain != "com.microsoft" || !contributed_rules.contains(node.op)) return std::nullopt;
  try {
    return contributed_rules.at(node.op)({node, facts});
  } catch (const std::out_of_range&) {
    return std::nullopt;
  }
}

}  // namespace infermeter
