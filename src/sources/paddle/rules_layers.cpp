// Matrix products, normalisations, embeddings and recurrent layers.

#include "base/lists.hpp"
#include "sources/paddle/rules.hpp"

namespace infermeter::paddle {
namespace {

Value swap_last_axes(Call& call, const Value& value, int64_t rank) {
  if (rank < 2) return value;
  Ints order = int_range(0, rank);
  std::swap(order[rank - 1], order[rank - 2]);
  return call.transpose(value, order);
}

Value with_bias(Call& call, const Value& product) {
  return fused_activation(call,
                          call.has("Bias") ? call.add("Add", {product, call.in("Bias")}) : product);
}

Value matrix_product(Call& call) {
  auto [left, right] = factors(call, "X", "Y");
  if (call.flag("trans_x transpose_X transpose_x")) left = swap_last_axes(call, left, call.rank());
  if (call.flag("trans_y transpose_Y transpose_y transpose_weight"))
    right = swap_last_axes(call, right, call.rank("Y"));
  Value product = call.add("MatMul", {left, right});
  if (const double alpha = call.number("alpha", 1); alpha != 1)
    product = call.add("Mul", {product, call.constant(call.out_type(), alpha)});
  return with_bias(call, product);
}

// The axes after the first few are flattened into the one that is summed over.
Value dense(Call& call) {
  require(call.rank("Y W") == 2);
  auto [rows, weight] = factors(call, "X Input", "Y W");
  const int64_t kept = call.axis("x_num_col_dims in_num_col_dims", 1);
  if (kept + 1 < call.rank()) {
    Ints target(kept);
    target.push_back(-1);
    rows = call.reshape(rows, target);
  }
  return with_bias(call, call.add("MatMul", {rows, weight}));
}

// ONNX requires the scale and the bias that Paddle lets a layer do without.
Value per_channel(Call& call, std::string_view slot) {
  if (call.has(slot)) return call.in(slot);
  const int64_t channels = call.shape().at(has_channels_last(call) ? call.rank() - 1 : 1);
  require(channels > 0);
  return call.draft().stand_in(std::string(slot), call.in_type(), {channels});
}

Value normalise(Call& call, const std::string& op, std::string_view slots, Attributes attributes) {
  std::vector<Value> inputs = {channels_first(call, call.in())};
  for (const std::string& slot : split(slots, " ")) inputs.push_back(per_channel(call, slot));
  attributes["epsilon"] = static_cast<float>(call.number("epsilon", 1e-5));
  return own_layout(call, call.add(op, inputs, attributes));
}

Value layer_norm(Call& call) {
  const int64_t axis = call.axis("begin_norm_axis", 1);
  const Shape block(call.shape().begin() + axis, call.shape().end());
  const auto fitted = [&](const Value& flat) {
    return block.size() > 1 && is_known(block) ? call.reshape(flat, block) : flat;
  };
  std::vector<Value> inputs = {
      call.in(), call.has("Scale") ? fitted(call.in("Scale")) : call.constant(call.in_type(), 1)};
  if (call.has("Bias")) inputs.push_back(fitted(call.in("Bias")));
  return call.add("LayerNormalization", inputs,
                  {{"axis", axis}, {"epsilon", static_cast<float>(call.number("epsilon", 1e-5))}});
}

Value affine_channel(Call& call) {
  const Ints axes = int_range(1, has_channels_last(call) ? 1 : call.rank() - 1);
  const Value scaled = call.add("Mul", {call.in(), call.unsqueeze(call.in("Scale"), axes)});
  return call.add("Add", {scaled, call.unsqueeze(call.in("Bias"), axes)});
}

Value embedding(Call& call) {
  Value ids = call.in("Ids");
  if (call.type() == "lookup_table") ids = call.add("Squeeze", {ids, call.constant(Ints{-1})});
  return call.add("Gather", {call.in("W"), ids});
}

// One node for each layer. The first states change no size and no cost, so they are left out.
Value recurrent(Call& call) {
  const std::string mode = call.text("mode");
  const std::string op = mode == "LSTM" || mode == "GRU" ? mode : "RNN";
  const int64_t gates = op == "LSTM" ? 4 : (op == "GRU" ? 3 : 1);
  const int64_t ways = call.flag("is_bidirec") ? 2 : 1;
  const int64_t hidden = call.integer("hidden_size", 0);
  const int64_t layers = call.integer("num_layers", 1);
  require(hidden > 0 && hidden <= INT16_MAX && layers > 0 &&
          layers <= std::ssize(call.all("WeightList")));
  const auto weight = [&](const Shape& shape) {
    return call.draft().stand_in(call.in("WeightList"), call.in_type(), shape);
  };
  Value steps = call.in();
  std::vector<std::vector<Value>> states(op == "LSTM" ? 2 : 1);
  for (int64_t layer = 0; layer < layers; ++layer) {
    const int64_t width = layer == 0 ? call.shape("WeightList").at(1) : ways * hidden;
    const auto outputs =
        call.add_many(op,
                      {steps, weight({ways, gates * hidden, width}),
                       weight({ways, gates * hidden, hidden}), weight({ways, 2 * gates * hidden})},
                      1 + states.size(),
                      {{"hidden_size", hidden},
                       {"direction", std::string(ways == 2 ? "bidirectional" : "forward")}});
    steps = call.reshape(call.transpose(outputs[0], {0, 2, 1, 3}), {0, 0, -1});
    for (size_t i = 0; i < states.size(); ++i) states[i].push_back(outputs[i + 1]);
  }
  call.bind("State", map_list(states, [&](const auto& parts) { return call.concat(parts); }));
  return steps;
}

}  // namespace

Rules layer_rules() {
  return by_operator<Rule>({
      {"matmul matmul_v2 bmm linear_v2", matrix_product},
      {"mul fc", dense},
      {"einsum",
       [](Call& call) {
         return call.add("Einsum", call.all("Operands X"), {{"equation", call.text("equation")}});
       }},
      {"batch_norm sync_batch_norm",
       [](Call& call) {
         return normalise(call, "BatchNormalization", "Scale Bias Mean Variance", {});
       }},
      {"instance_norm",
       [](Call& call) { return normalise(call, "InstanceNormalization", "Scale Bias", {}); }},
      {"group_norm",
       [](Call& call) {
         return normalise(call, "GroupNormalization", "Scale Bias",
                          {{"num_groups", call.integer("groups", 1)}});
       }},
      {"layer_norm", layer_norm},
      {"affine_channel", affine_channel},
      {"lrn",
       [](Call& call) {
         return own_layout(call, call.add("LRN", {channels_first(call, call.in())},
                                          {{"size", call.integer("n", 5)}}));
       }},
      {"norm",
       [](Call& call) {
         return call.add("LpNormalization", {call.in()}, {{"axis", call.axis("axis", 1)}});
       }},
      {"softmax log_softmax",
       [](Call& call) {
         return call.add(call.type() == "softmax" ? "Softmax" : "LogSoftmax", {call.in()},
                         {{"axis", call.axis("axis", -1)}});
       }},
      {"lookup_table lookup_table_v2", embedding},
      {"rnn", recurrent},
  });
}

}  // namespace infermeter::paddle
