#include <cmath>
#include <numbers>

#include "sources/zoo/families.hpp"

namespace infermeter {
namespace {

constexpr int64_t bert_layers = 6;
constexpr int64_t bert_width = 384;
constexpr int64_t heads = 12;
constexpr int64_t head_width = bert_width / heads;
constexpr int64_t tokens = 128;
constexpr int64_t vocabulary = 30522;

std::string dense(GraphBuilder& b, const std::string& x, int64_t from, int64_t to) {
  const std::string weights = b.random({from, to}, 1 / std::sqrt(static_cast<double>(from)));
  return b.add("Add", {b.add("MatMul", {x, weights}), b.random({to}, 0.02)});
}

std::string add_and_normalise(GraphBuilder& b, const std::string& x, const std::string& y) {
  return b.add("LayerNormalization", {b.add("Add", {x, y}), b.random({bert_width}, 0.05, 1),
                                      b.random({bert_width}, 0.02)});
}

std::string attention(GraphBuilder& b, const std::string& x, const std::string& mask_bias) {
  const auto project = [&](const std::vector<int64_t>& order) {
    const std::string split =
        b.add("Reshape", {dense(b, x, bert_width, bert_width), b.ints({0, 0, heads, head_width})});
    return b.add("Transpose", {split}, {{"perm", order}});
  };
  std::string scores = b.add("MatMul", {project({0, 2, 1, 3}), project({0, 2, 3, 1})});
  scores = b.add("Div", {scores, b.scalar(std::sqrt(static_cast<float>(head_width)))});
  scores = b.add("Softmax", {b.add("Add", {scores, mask_bias})}, {{"axis", int64_t{-1}}});
  const std::string mixed = b.add("Transpose", {b.add("MatMul", {scores, project({0, 2, 1, 3})})},
                                  {{"perm", std::vector<int64_t>{0, 2, 1, 3}}});
  return dense(b, b.add("Reshape", {mixed, b.ints({0, 0, bert_width})}), bert_width, bert_width);
}

// In the form that PyTorch exports, which is the one that runtimes recognise and fuse.
std::string gelu(GraphBuilder& b, const std::string& x) {
  const std::string erf = b.add("Erf", {b.add("Div", {x, b.scalar(std::numbers::sqrt2_v<float>)})});
  return b.add("Mul", {b.add("Mul", {x, b.add("Add", {erf, b.scalar(1)})}), b.scalar(0.5F)});
}

}  // namespace

void build_bert(GraphBuilder& b) {
  const std::string ids = b.input("input_ids", ElementType::int64, {-1, tokens});
  const std::string mask = b.input("attention_mask", ElementType::int64, {-1, tokens});
  const std::string kept = b.cast(b.add("Unsqueeze", {mask, b.ints({1, 2})}), ElementType::float32);
  const std::string mask_bias = b.add("Mul", {b.add("Sub", {b.scalar(1), kept}), b.scalar(-10000)});

  const std::string words = b.add("Gather", {b.random({vocabulary, bert_width}, 1), ids});
  std::string x = add_and_normalise(b, words, b.random({tokens, bert_width}, 1));
  for (int64_t layer = 0; layer < bert_layers; ++layer) {
    x = add_and_normalise(b, attention(b, x, mask_bias), x);
    const std::string hidden = gelu(b, dense(b, x, bert_width, 4 * bert_width));
    x = add_and_normalise(b, dense(b, hidden, 4 * bert_width, bert_width), x);
  }
  b.output(x, "last_hidden_state", ElementType::float32, {-1, tokens, bert_width});
}

}  // namespace infermeter
