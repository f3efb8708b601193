// Networks on images: a few stages of one kind of block, from somewhere along a backbone.

#include <algorithm>
#include <array>
#include <cmath>

#include "predict/networks/networks.hpp"

namespace infermeter {
namespace {

// What a block is asked for.
struct Stage {
  Net& net;
  int64_t channels;
  int64_t stride;
  std::string activation;

  Value act(const Value& x) const { return net.activation(x, activation); }
  Value unit(const Value& x, const Filter& filter) const { return act(net.conv(x, filter)); }
  int64_t part(double share) const { return net.channels(share * static_cast<double>(channels)); }
  Value depthwise(const Value& x, int64_t size) const {
    return net.conv(
        x, {x.shape[1], size, stride, x.shape[1], stride == 1 && net.chance(0.06) ? 2 : 1});
  }
  // Brings the input to the stage's size, for blocks that keep theirs.
  Value entered(const Value& x) const {
    if (stride == 1 && x.shape[1] == channels) return x;
    const int64_t size = stride == 1 ? 1 : net.pick({2, 3});
    return net.conv(x,
                    {.channels = channels, .size = size, .stride = stride, .is_padded = size != 2});
  }
  Value plus_shortcut(const Value& y, const Value& x) const {
    const Value shortcut = x.shape == y.shape ? x : net.conv(x, {y.shape[1], 1, stride});
    return net.binary("Add", y, shortcut.name);
  }
};

Value global_pool(Net& net, const Value& x) {
  if (net.chance(0.3)) return net.reduce("ReduceMean", x, {2, 3});
  return net.add("GlobalAveragePool", {x.name}, {x.shape[0], x.shape[1], 1, 1});
}

Value excite(const Stage& s, const Value& x) {
  const double squeezed =
      static_cast<double>(x.shape[1]) / static_cast<double>(s.net.pick({4, 4, 16, 24}));
  const int64_t width = s.net.chance(0.5) ? s.net.channels(squeezed) : 1 + std::llround(squeezed);
  const Value inner = s.net.conv(global_pool(s.net, x), {width});
  const Value gate =
      s.net.conv(s.net.chance(0.5) ? s.act(inner) : s.net.unary("Relu", inner), {x.shape[1]});
  return s.net.binary("Mul", x,
                      s.net.activation(gate, s.net.pick_word("Sigmoid HardSigmoid")).name);
}

Value plain(const Stage& s, const Value& x) {
  const bool pools = s.stride > 1 && s.net.chance(0.6);
  const Value y = pools ? s.net.pool("MaxPool", x, s.net.pick({2, 3}), 2, s.net.chance(0.4)) : x;
  return s.unit(y, {.channels = s.part(s.net.spread(0.7, 1.5)),
                    .size = s.net.pick({3, 3, 3, 3, 3, 1, 5}),
                    .stride = pools ? 1 : s.stride,
                    .dilation = s.net.chance(0.1) ? s.net.pick({2, 4, 6}) : 1,
                    .is_padded = s.net.chance(0.85)});
}

Value residual(const Stage& s, const Value& x) {
  const bool is_preactivated = s.net.chance(0.2);
  const Value y =
      s.unit(is_preactivated ? s.act(s.net.batch_norm(x)) : x, {s.channels, 3, s.stride});
  const Value sum = s.plus_shortcut(s.net.conv(y, {s.channels, 3}), x);
  return is_preactivated ? sum : s.act(sum);
}

Value bottleneck(const Stage& s, const Value& x) {
  const Value narrow = s.unit(x, {s.channels});
  const Value y = s.unit(narrow, {s.channels, 3, s.stride});
  return s.act(s.plus_shortcut(s.net.conv(y, {4 * s.channels}), x));
}

Value grouped(const Stage& s, const Value& x) {
  const int64_t each = s.net.pick({4, 8, 8, 16, 16, 24, 32, 48});
  const int64_t groups = std::max<int64_t>(s.channels * s.net.pick({1, 2}) / each, 2);
  Value y = s.unit(x, {each * groups});
  y = s.unit(y, {each * groups, 3, s.stride, groups});
  if (s.net.chance(0.3)) y = excite(s, y);
  const int64_t last_groups = s.channels % 4 == 0 && s.net.chance(0.2) ? s.net.pick({2, 4}) : 1;
  return s.act(s.plus_shortcut(s.net.conv(y, {s.channels, 1, 1, last_groups}), x));
}

Value separable(const Stage& s, const Value& x) {
  return s.unit(s.act(s.depthwise(x, s.net.pick({3, 3, 3, 5}))), {s.channels});
}

Value inverted(const Stage& s, const Value& x) {
  const int64_t wide =
      s.net.channels(static_cast<double>(x.shape[1] * s.net.pick({2, 3, 4, 6, 6})));
  Value y = s.unit(x, {wide});
  if (s.stride > 1 && s.net.chance(0.2)) {
    y = s.net.add("Pad", {y.name, s.net.ints({0, 0, 0, 0, 0, 0, 1, 1})},
                  {y.shape[0], wide, y.shape[2] + 1, y.shape[3] + 1});
  }
  y = s.act(s.depthwise(y, s.net.pick({3, 3, 3, 5, 5, 7})));
  if (s.net.chance(0.4)) y = excite(s, y);
  y = s.net.conv(y, {s.channels});
  return y.shape == x.shape ? s.net.binary("Add", y, x.name) : y;
}

Value shuffled(const Stage& s, const Value& x) {
  const int64_t half = s.channels;
  std::vector<Value> sides = {x, x};
  if (s.stride == 1 && x.shape[1] == 2 * half) {
    sides = s.net.split(x, 1, 2);
  } else {
    sides[0] = s.unit(s.depthwise(x, 3), {half});
  }
  sides[1] = s.unit(s.depthwise(s.unit(sides[1], {half}), s.net.pick({3, 3, 5})), {half});
  const Value y = s.net.concat(sides, 1);
  const Value pairs = s.net.reshape(y, {y.shape[0], 2, half, y.shape[2], y.shape[3]});
  return s.net.reshape(s.net.transpose(pairs, {0, 2, 1, 3, 4}), y.shape);
}

// Each layer adds its channels to those before it.
Value growing(const Stage& s, const Value& x) {
  const auto opened = [&](const Value& value) { return s.act(s.net.batch_norm(value)); };
  if (s.stride > 1) {
    return s.net.pool("AveragePool", s.net.conv(opened(x), {s.part(2)}), 2, 2, false);
  }
  const int64_t growth = s.net.channels(s.net.spread(12, 48));
  if (s.net.chance(0.3)) {
    const Value first = s.unit(x, {s.part(0.5)});
    const int64_t groups = s.net.chance(0.6) ? first.shape[1] : 1;
    return s.net.concat({first, s.unit(first, {first.shape[1], 3, 1, groups})}, 1);
  }
  return s.net.concat({x, s.net.conv(s.unit(opened(x), {4 * growth}), {growth, 3})}, 1);
}

Value branching(const Stage& s, const Value& given) {
  Net& net = s.net;
  const Value x = s.stride > 1 ? net.pool("MaxPool", given, 3, 2, net.chance(0.5)) : given;
  const auto some = [&] { return s.part(net.spread(0.12, 0.9)); };
  const Value trunk = net.chance(0.4) ? s.unit(x, {some()}) : x;
  std::vector<Value> branches = {s.unit(trunk, {some()})};
  for (int64_t left = net.integer(1, 3); left > 0; --left) {
    const int64_t kind = net.integer(0, 4);
    if (kind == 0) {
      const std::string op = net.pick_word("MaxPool MaxPool AveragePool");
      const Value pooled = net.pool(op, x, net.pick({3, 3, 3, 5, 9}), 1, true);
      branches.push_back(s.unit(pooled, {some()}));
      continue;
    }
    Value y = trunk.name == x.name ? s.unit(x, {some()}) : trunk;
    const int64_t size = kind == 1 ? net.pick({3, 7}) : net.pick({3, 3, 3, 5});
    if (kind == 1) y = s.unit(y, {.channels = y.shape[1], .width = size});
    branches.push_back(s.unit(y, {.channels = some(), .size = size, .width = kind == 1 ? 1 : 0}));
  }
  return net.concat(branches, 1);
}

Value normalised(Net& net, const Value& x) {
  const int64_t channels = x.shape[1];
  const int64_t groups = channels % 8 == 0 ? net.pick({1, 8, channels}) : net.pick({1, channels});
  const auto by_plane = [&](const Value& value) {
    const std::string scale = net.near_one({groups});
    return net.add("InstanceNormalization", {value.name, scale, net.weight({groups})}, value.shape);
  };
  if (groups == channels) return by_plane(x);
  const Value flat = net.reshape(x, {x.shape[0], groups, x.size() / x.shape[0] / groups});
  const Value restored = net.reshape(by_plane(flat), x.shape);
  const Value scaled = net.binary("Mul", restored, net.near_one({channels, 1, 1}));
  return net.binary("Add", scaled, net.weight({channels, 1, 1}));
}

// A wide spatial filter, then a perceptron over the channels.
Value mixing(const Stage& s, const Value& given) {
  Net& net = s.net;
  const Value x = s.entered(given);
  const int64_t channels = x.shape[1];
  Value y = net.chance(0.8) ? net.conv(x, {channels, net.pick({3, 5, 7, 7, 9}), 1, channels})
                            : net.pool("AveragePool", x, 3, 1, true);
  const int64_t style = net.integer(0, 2);
  if (style == 0) {
    y = net.transpose(
        feed_forward(net, net.layer_norm(net.transpose(y, {0, 2, 3, 1})), s.activation),
        {0, 3, 1, 2});
  } else {
    y = style == 1 ? normalised(net, y)
                   : net.transpose(net.layer_norm(net.transpose(y, {0, 2, 3, 1})), {0, 3, 1, 2});
    y = net.conv(s.unit(y, {channels * net.pick({2, 4, 4})}), {channels});
  }
  if (net.chance(0.5)) y = net.binary("Mul", y, net.near_one({1, channels, 1, 1}));
  return net.binary("Add", y, x.name);
}

Value enlarged(Net& net, const Value& x, int64_t factor) {
  const Shape shape = {x.shape[0], x.shape[1], x.shape[2] * factor, x.shape[3] * factor};
  const std::string mode = net.pick_word("nearest linear");
  Attributes attributes = {{"mode", mode}};
  if (mode == "nearest") {
    attributes.insert(
        {{"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}});
  }
  if (net.chance(0.5))
    return net.add("Resize", {x.name, "", "", net.ints(shape)}, shape, attributes);
  const std::array scales = {1.0F, 1.0F, static_cast<float>(factor), static_cast<float>(factor)};
  return net.add("Resize", {x.name, "", net.constant(make_float_tensor({4}, scales))}, shape,
                 attributes);
}

// Down and up again, as in decoders and feature pyramids.
Value hourglass(const Stage& s, const Value& given) {
  Net& net = s.net;
  const Value x = s.entered(given);
  const int64_t factor = net.pick({2, 2, 2, 4});
  Value y = s.unit(x, {s.part(net.spread(0.5, 2)), 3, factor});
  if (net.chance(0.25)) y = s.act(normalised(net, y));
  const Shape shape = {x.shape[0], x.shape[1], y.shape[2] * factor, y.shape[3] * factor};
  if (net.chance(0.3)) {
    const int64_t size = factor * net.pick({1, 2});
    net.spend(2.0 * static_cast<double>(y.size() * x.shape[1] * size * size));
    const std::string weights = net.weight({y.shape[1], x.shape[1], size, size});
    y = s.act(net.add("ConvTranspose", {y.name, weights, net.weight({x.shape[1]})}, shape,
                      {{"strides", Shape(2, factor)}, {"pads", Shape(4, (size - factor) / 2)}}));
  } else if (net.chance(0.15)) {
    y = net.add("DepthToSpace", {net.conv(y, {x.shape[1] * factor * factor}).name}, shape,
                {{"blocksize", factor}, {"mode", "CRD"}});
  } else {
    y = enlarged(net, net.conv(y, {x.shape[1]}), factor);
  }
  if (net.chance(0.3)) {
    const Value head = net.conv(y, {net.size_between(4, 400), net.pick({1, 1, 3})});
    const Value last = net.transpose(head, {0, 2, 3, 1});
    net.output(net.reshape(last, {shape[0], shape[2] * shape[3], head.shape[1]}));
  }
  if (y.shape != x.shape) return y;
  return net.chance(0.5) ? s.act(net.binary("Add", y, x.name))
                         : s.unit(net.concat({y, x}, 1), {x.shape[1], net.pick({1, 3})});
}

// Attention over all the places of an image, or in windows where they are many.
Value attending(const Stage& s, const Value& given) {
  Net& net = s.net;
  const int64_t heads = std::max<int64_t>(s.channels / 32, 1);
  const int64_t width = s.channels / heads * heads;
  const Value x = Stage{net, width, s.stride, s.activation}.entered(given);
  const auto [batch, rows, columns] = std::array{x.shape[0], x.shape[2], x.shape[3]};
  const auto tokens_of = [&](const Value& image) {
    return net.transpose(net.reshape(image, {batch, width, image.shape[2] * image.shape[3]}),
                         {0, 2, 1});
  };
  const int64_t side = rows % 7 == 0 ? 7 : net.pick({4, 8});
  const bool has_windows =
      rows > side && rows % side == 0 && columns % side == 0 && net.chance(0.6);
  Value tokens = tokens_of(x);
  Value y = net.layer_norm(tokens);
  if (has_windows) {
    const Shape order = {0, 1, 3, 2, 4, 5};
    const Value tiles = net.transpose(
        net.reshape(y, {batch, rows / side, side, columns / side, side, width}), order);
    y = net.reshape(tiles, {tiles.size() / (side * side * width), side * side, width});
    y = net.reshape(net.transpose(net.reshape(attend(net, y, y, heads), tiles.shape), order),
                    tokens.shape);
  } else {
    const int64_t step = std::min(rows, columns) / net.pick({7, 8, 14});
    y = attend(net, y, step > 1 ? tokens_of(net.pool("AveragePool", x, step, step, false)) : y,
               heads);
  }
  tokens = net.binary("Add", tokens, y.name);
  tokens = net.binary("Add", tokens, feed_forward(net, net.layer_norm(tokens), s.activation).name);
  return net.reshape(net.transpose(tokens, {0, 2, 1}), x.shape);
}

struct Backbone {
  Value (*block)(const Stage&, const Value&);
  double least_width;  // at half the image's size
  double most_width;
  std::string_view activations;
};

Value stem(Net& net, const Shape& image, int64_t channels) {
  const int64_t size = net.pick({3, 3, 3, 3, 5, 7, 7, 4, 11});
  return net.conv(net.input(image), {.channels = channels,
                                     .size = size,
                                     .stride = size == 4 || size == 11 ? 4 : 2,
                                     .is_padded = size != 4 && net.chance(0.9)});
}

void classify(Net& net, Value x) {
  if (net.chance(0.5))
    x = net.unary(
        "Relu", net.conv(x, {net.channels(net.spread(1, 4) * static_cast<double>(std::min<int64_t>(
                                                                 x.shape[1], 512)))}));
  const Value pooled = global_pool(net, x);
  const Value row = net.add("Flatten", {pooled.name}, {x.shape[0], x.shape[1]});
  const Value scores = net.dense(row, net.pick({2, 10, 100, 1000, 1000}));
  net.output(net.chance(0.3) ? net.unary("Softmax", scores) : scores);
}

void build_backbone(Net& net, const Brief& brief, const Backbone& kind) {
  constexpr int most_blocks = 10;
  const double most_elements = brief.most_elements;
  int64_t rows = net.pick({224, 224, 224, 224, 224, 224, 256, 256, 32,  64, 96,
                           128, 160, 192, 240, 299, 320, 384, 416, 512, 640});
  int64_t columns = net.chance(0.85) ? rows : rows * net.pick({3, 5, 6}) / 4;
  double width = net.spread(kind.least_width, kind.most_width);
  const double growth = net.spread(1.6, 2.1);
  const bool has_stem =
      net.chance(0.3) &&
      static_cast<double>(brief.batch * rows * columns) * width < 4 * most_elements;
  const Shape image = {brief.batch, net.pick({3, 3, 3, 3, 3, 1}), rows, columns};
  for (int64_t level = has_stem ? 0 : net.pick({1, 2, 2, 3, 3, 3, 4, 4});
       level >= 0 || static_cast<double>(brief.batch * rows * columns) * width > most_elements;
       --level) {
    if (rows < 8) break;
    rows = (rows + 1) / 2;
    columns = (columns + 1) / 2;
    if (level != 0) width *= growth;
  }
  Stage stage{net, net.channels(width), 1, net.pick_word(kind.activations)};
  Value x = has_stem
                ? stem(net, image,
                       net.channels(net.spread(std::max(width, 16.0), std::max(2.5 * width, 32.0))))
                : net.conv(net.input({brief.batch, 8, rows, columns}), {stage.channels});
  x = stage.act(x);
  if (has_stem && net.chance(0.4)) x = net.pool("MaxPool", x, 3, 2, true);
  for (int block = 0; block < most_blocks && (block == 0 || net.rough_ms() < brief.rough_ms);
       ++block) {
    stage.stride =
        std::min(x.shape[2], x.shape[3]) > 9 && net.chance(x.shape[2] > 60 ? 0.6 : 0.3) ? 2 : 1;
    if (stage.stride > 1 || net.chance(0.35)) {
      width *= stage.stride > 1 ? growth : net.spread(0.9, 1.4);
      stage.channels = net.channels(std::min(width, 1024.0));
    }
    x = kind.block(stage, x);
  }
  net.chance(0.6) ? classify(net, x) : net.output(x);
}

auto backbone(const Backbone& kind) {
  return [kind](Net& net, const Brief& brief) { build_backbone(net, brief, kind); };
}

constexpr std::string_view usual =
    "Relu Relu Relu Relu Relu Relu Relu LeakyRelu Swish Swish PRelu Mish";
constexpr std::string_view mobile = "Relu Relu Relu6 Relu6 HardSwish HardSwish Swish Swish";
constexpr std::string_view smooth = "Gelu Gelu Gelu Gelu Swish Relu FastGelu";

}  // namespace

std::vector<NetworkFamily> image_families() {
  return {
      {"plain", 2, backbone({plain, 12, 64, usual})},
      {"residual", 2, backbone({residual, 8, 40, usual})},
      {"bottleneck", 2, backbone({bottleneck, 12, 40, usual})},
      {"grouped", 2, backbone({grouped, 12, 48, usual})},
      {"separable", 1.5, backbone({separable, 12, 64, mobile})},
      {"inverted", 5, backbone({inverted, 6, 22, mobile})},
      {"shuffled", 1.5, backbone({shuffled, 6, 28, mobile})},
      {"growing", 1.5, backbone({growing, 16, 80, usual})},
      {"branching", 2, backbone({branching, 16, 64, usual})},
      {"mixing", 2, backbone({mixing, 14, 48, smooth})},
      {"hourglass", 2, backbone({hourglass, 8, 40, usual})},
      {"attending", 1.5, backbone({attending, 12, 40, smooth})},
  };
}

}  // namespace infermeter
