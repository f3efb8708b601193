// Networks on tokens, signals and plain rows.

#include <algorithm>
#include <array>
#include <cmath>

#include "predict/networks/networks.hpp"

namespace infermeter {
namespace {

constexpr int most_layers = 6;

// The inputs are zeros, so the indices are spread by adding constants to them.
Value embedded(Net& net, int64_t batch, int64_t length, int64_t width) {
  const int64_t entries = net.size_between(500, 4000);
  const Value ids = net.input({batch, length}, ElementType::int64);
  const Tensor places = make_tensor(ElementType::int64, {length}, [&](int64_t) {
    return static_cast<double>(net.integer(0, entries - 1));
  });
  const Value spread = net.binary("Add", ids, net.constant(places));
  return net.add("Gather", {net.weight({entries, width}), spread.name}, {batch, length, width});
}

Value patches(Net& net, int64_t batch, int64_t side, int64_t width) {
  const int64_t size = net.pick({8, 14, 16, 16, 32});
  const Value image = net.input({batch, 3, side * size, side * size});
  const Value grid =
      net.conv(image, {.channels = width, .size = size, .stride = size, .is_padded = false});
  const Value tokens = net.transpose(net.reshape(grid, {batch, width, side * side}), {0, 2, 1});
  const Shape first = {batch, 1, width};
  return net.concat({{net.weight(first), first}, tokens}, 1);
}

void transformer(Net& net, const Brief& brief) {
  const int64_t head_width = net.pick({16, 32, 32, 48, 64, 64, 64, 64, 80});
  const int64_t heads = std::max<int64_t>(net.size_between(96, 900) / head_width, 1);
  const int64_t width = heads * head_width;
  // One layer is to take at most a few times the network's share.
  const double room =
      4e6 * (brief.rough_ms + 10) / static_cast<double>(brief.batch * width * width);
  const int64_t length =
      std::min(net.chance(0.5) ? net.pick({1, 16, 32, 64, 128, 128, 256, 384, 512})
                               : net.size_between(8, 600),
               std::max<int64_t>(std::llround(room), 8));
  const auto side = std::clamp<int64_t>(std::llround(std::sqrt(length)), 2, 16);
  Value x = net.chance(0.35) ? patches(net, brief.batch, side, width)
                             : embedded(net, brief.batch, length, width);
  x = net.binary("Add", x, net.weight({1, x.shape[1], width}));
  const bool normalises_first = net.chance(0.5);
  const std::string activation = net.pick_word("Gelu Gelu Gelu Gelu FastGelu Relu Swish");
  const auto residual = [&](const auto& layer) {
    const Value y = layer(normalises_first ? net.layer_norm(x) : x);
    const Value sum = net.binary("Add", y, x.name);
    x = normalises_first ? sum : net.layer_norm(sum);
  };
  for (int layer = 0; layer < most_layers && (layer == 0 || net.rough_ms() < brief.rough_ms);
       ++layer) {
    residual([&](const Value& y) { return attend(net, y, y, heads); });
    residual([&](const Value& y) { return feed_forward(net, y, activation); });
  }
  if (net.chance(0.5)) x = net.reduce("ReduceMean", x, {1}, false);
  net.output(net.chance(0.5) ? net.dense(x, net.size_between(2, 2000)) : x);
}

// A transformer's products take so long that few of its other kernels would be timed. Here those
// follow thin products.
void tokens(Net& net, const Brief& brief) {
  constexpr int64_t thin = 8;
  for (int part = 0; part < most_layers && net.rough_ms() < brief.rough_ms; ++part) {
    const int64_t length = net.size_between(16, brief.batch > 2 ? 300 : 600);
    const Value x = net.input({brief.batch, length, thin});
    if (net.chance(0.4)) {
      const int64_t heads = net.pick({1, 2, 3, 4, 6, 8, 12, 12});
      net.output(attend(net, x, x, heads, heads * net.pick({32, 32, 64, 64, 64, 48})));
      continue;
    }
    const int64_t width = 32 * net.size_between(2, 32);
    Value y = net.dense(x, width);
    const Value shortcut = net.activation(net.dense(x, width), net.pick_word("Gelu Gelu FastGelu"));
    const Value sum = net.binary("Add", y, shortcut.name);
    y = net.layer_norm(sum);
    net.output(net.dense(net.chance(0.4) ? net.binary("Mul", y, sum.name) : y, thin));
  }
}

// One product after another, at the sizes that encoders have.
void projections(Net& net, const Brief& brief) {
  const int64_t length = net.size_between(8, 600.0 / std::sqrt(static_cast<double>(brief.batch)));
  const int64_t width = 64 * net.size_between(2, 16);
  Value x = net.input({brief.batch, length, width});
  for (int layer = 0; layer < most_layers && net.rough_ms() < brief.rough_ms; ++layer) {
    x = net.dense(x, width * (x.shape[2] == width ? net.pick({1, 3, 4, 4}) : 1));
    if (x.shape[2] > width) x = net.activation(x, "Gelu");
  }
  net.output(x);
}

void recurrent(Net& net, const Brief& brief) {
  const int64_t steps = net.chance(0.1) ? 1 : net.size_between(6, 100);
  Value x = net.transpose(embedded(net, brief.batch, steps, net.channels(net.spread(32, 512))),
                          {1, 0, 2});
  for (int layer = 0; layer < most_layers && (layer < 2 || net.rough_ms() < brief.rough_ms);
       ++layer) {
    const std::string cell = net.pick_word("LSTM LSTM LSTM LSTM GRU GRU GRU GRU RNN");
    const int64_t gates = cell == "LSTM" ? 4 : (cell == "GRU" ? 3 : 1);
    const int64_t hidden = net.channels(net.spread(48, 700));
    const int64_t ways = net.pick({1, 1, 2});
    Attributes attributes = {{"hidden_size", hidden},
                             {"direction", ways == 2 ? "bidirectional" : "forward"}};
    if (cell == "GRU") attributes["linear_before_reset"] = int64_t{1};
    net.spend(2.0 * static_cast<double>(steps * std::max<int64_t>(brief.batch, 3) * ways * gates *
                                        hidden * (hidden + x.shape[2])));
    std::vector<std::string> inputs = {x.name};
    for (const int64_t depth : {x.shape[2], hidden})
      inputs.push_back(net.weight({ways, gates * hidden, depth}));
    inputs.push_back(net.weight({ways, 2 * gates * hidden}));
    const Value y = net.add(cell, inputs, {steps, ways, brief.batch, hidden}, attributes);
    const Shape joined = {steps, brief.batch, ways * hidden};
    x = ways == 1 ? net.add("Squeeze", {y.name, net.ints({1})}, joined)
                  : net.reshape(net.transpose(y, {0, 2, 1, 3}), joined);
  }
  net.output(net.dense(net.transpose(x, {1, 0, 2}), net.size_between(2, 2000)));
}

void signal(Net& net, const Brief& brief) {
  constexpr int most_filters = 14;
  const int64_t length = net.size_between(64, 16000.0 / static_cast<double>(brief.batch));
  const double widest = std::min(512.0, 4e5 / static_cast<double>(length * brief.batch) + 16);
  const std::string activation = net.pick_word("Relu Relu LeakyRelu Gelu Tanh Elu");
  Value x = net.input({brief.batch, length > 2000 ? 1 : net.pick({1, 13, 40, 80}), length});
  for (int layer = 0; layer < most_filters && (layer < 2 || net.rough_ms() < brief.rough_ms);
       ++layer) {
    const bool is_depthwise = layer > 0 && net.chance(0.25);
    Filter filter{is_depthwise ? x.shape[1] : net.channels(net.spread(16, widest)),
                  is_depthwise ? net.pick({3, 5, 15, 31}) : net.pick({1, 1, 3, 3, 5, 7, 10})};
    filter.groups = is_depthwise ? x.shape[1] : 1;
    filter.stride = x.shape[2] > 40 ? net.pick({1, 1, 1, 2}) : 1;
    filter.dilation = filter.stride == 1 ? net.pick({1, 1, 1, 2, 4}) : 1;
    x = net.activation(net.conv(x, filter), activation);
    if (x.shape[2] > 40 && net.chance(0.15))
      x = net.pool(net.pick_word("MaxPool AveragePool"), x, 2, 2, false);
    if (net.chance(0.1)) {
      const Shape shape = {x.shape[0], x.shape[1] / 2 + 1, 2 * x.shape[2]};
      x = net.add("ConvTranspose", {x.name, net.weight({x.shape[1], shape[1], 4})}, shape,
                  {{"strides", Shape{2}}, {"pads", Shape{1, 1}}});
    }
  }
  net.output(x);
}

void perceptron(Net& net, const Brief& brief) {
  const int64_t rows = net.chance(0.7) ? brief.batch : net.size_between(2, 256);
  const double widest = net.spread(200, 5000);
  Value x = net.input({rows, net.size_between(8, widest)});
  for (int layer = 0; layer < 2 * most_layers && (layer < 2 || net.rough_ms() < brief.rough_ms);
       ++layer) {
    x = net.dense(x, net.channels(net.spread(widest / 16, widest)));
    if (net.chance(0.15)) x = net.batch_norm(x);
    x = net.activation(x, net.pick_word("Relu Relu Relu Tanh Sigmoid Elu HardSwish Gelu"));
  }
  net.output(net.chance(0.5) ? net.unary("Softmax", x) : x);
}

}  // namespace

Value attend(Net& net, const Value& x, const Value& context, int64_t heads, int64_t width) {
  const auto [batch, length] = std::array{x.shape[0], x.shape[1]};
  if (width == 0) width = x.shape[2];
  const int64_t depth = width / heads;
  const auto by_head = [&](const Value& value, const Shape& order) {
    return net.transpose(net.reshape(value, {batch, value.shape[1], heads, depth}), order);
  };
  std::vector<Value> parts;
  const int64_t style = x.name == context.name ? net.integer(0, 3) : 0;
  if (style == 1) {
    const Value all = net.reshape(net.dense(x, 3 * width), {batch, length, 3, heads, depth});
    for (const Value& part : net.split(net.transpose(all, {2, 0, 3, 1, 4}), 0, 3)) {
      parts.push_back(
          net.add("Squeeze", {part.name, net.ints({0})}, {batch, heads, length, depth}));
    }
    parts[1] = net.transpose(parts[1], {0, 1, 3, 2});
  } else {
    parts = style == 2 ? net.split(net.dense(x, 3 * width), 2, 3)
                       : std::vector{net.dense(x, width), net.dense(context, width),
                                     net.dense(context, width)};
    parts = {by_head(parts[0], {0, 2, 1, 3}), by_head(parts[1], {0, 2, 3, 1}),
             by_head(parts[2], {0, 2, 1, 3})};
  }
  const float scale = 1 / std::sqrt(static_cast<float>(depth));
  const int64_t scaled = net.integer(0, 2);
  for (int64_t part = 0; part < scaled; ++part) {
    parts[part] =
        net.binary("Mul", parts[part], net.scalar(scaled == 1 ? scale : std::sqrt(scale)));
  }
  Value scores = net.matmul(parts[0], parts[1]);
  if (scaled == 0) scores = net.binary("Mul", scores, net.scalar(scale));
  if (net.chance(0.5)) {
    const int64_t rows = net.pick({1, length});
    scores = net.binary("Add", scores, net.input({batch, 1, rows, context.shape[1]}).name);
  }
  const Value mixed = net.matmul(net.unary("Softmax", scores, {{"axis", int64_t{-1}}}), parts[2]);
  return net.dense(net.reshape(net.transpose(mixed, {0, 2, 1, 3}), {batch, length, width}),
                   x.shape[2]);
}

Value feed_forward(Net& net, const Value& x, const std::string& activation) {
  const int64_t wide = x.shape.back() * net.pick({2, 3, 4, 4, 4, 4});
  Value y = net.activation(net.dense(x, wide), activation);
  if (activation == "Swish" && net.chance(0.5)) y = net.binary("Mul", y, net.dense(x, wide).name);
  return net.dense(y, x.shape.back());
}

std::vector<NetworkFamily> sequence_families() {
  return {
      {"transformer", 3, transformer}, {"tokens", 3, tokens}, {"projections", 2, projections},
      {"recurrent", 3, recurrent},     {"signal", 1, signal}, {"perceptron", 1, perceptron},
  };
}

}  // namespace infermeter
