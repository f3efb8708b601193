#include <array>
#include <cmath>

#include "sources/zoo/families.hpp"

namespace infermeter {
namespace {

using Ints = std::vector<int64_t>;

struct Features {
  std::string value;
  int64_t channels;
};

struct Conv {
  int64_t channels;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t groups = 1;
  /// The factor on the signal's power: 2 makes up for a ReLU, and a residual branch takes less.
  double gain = 2;
};

constexpr double residual_gain = 0.2;

Attributes window(int64_t kernel, int64_t stride, int64_t pad) {
  return {{"kernel_shape", Ints(2, kernel)}, {"strides", Ints(2, stride)}, {"pads", Ints(4, pad)}};
}

Features conv(GraphBuilder& b, const Features& in, const Conv& c) {
  const Shape shape = {c.channels, in.channels / c.groups, c.kernel, c.kernel};
  const auto fan_in = static_cast<double>(shape[1] * c.kernel * c.kernel);
  Attributes attributes = window(c.kernel, c.stride, c.kernel / 2);
  attributes["group"] = c.groups;
  return {
      b.add("Conv",
            {in.value, b.random(shape, std::sqrt(c.gain / fan_in)), b.random({c.channels}, 0.02)},
            attributes),
      c.channels};
}

Features relu(GraphBuilder& b, const Features& in) {
  return {b.add("Relu", {in.value}), in.channels};
}

Features relu6(GraphBuilder& b, const Features& in) {
  return {b.add("Clip", {in.value, b.scalar(0), b.scalar(6)}), in.channels};
}

Features normalise_relu(GraphBuilder& b, const Features& in) {
  const Shape shape = {in.channels};
  return relu(
      b, {b.add("BatchNormalization", {in.value, b.random(shape, 0.05, 1), b.random(shape, 0.02),
                                       b.random(shape, 0.02), b.random(shape, 0.05, 1)}),
          in.channels});
}

Features image(GraphBuilder& b, int64_t channels = 3, int64_t side = 224) {
  return {b.input("input", ElementType::float32, {-1, channels, side, side}), channels};
}

Features stem(GraphBuilder& b, const Features& in) {
  const Features x = relu(b, conv(b, in, {.channels = 64, .kernel = 7, .stride = 2}));
  return {b.add("MaxPool", {x.value}, window(3, 2, 1)), x.channels};
}

void classify(GraphBuilder& b, const Features& in, int64_t classes = 1000) {
  const std::string pooled = b.add("Flatten", {b.add("GlobalAveragePool", {in.value})});
  const double deviation = 1 / std::sqrt(static_cast<double>(in.channels));
  const std::string logits = b.add(
      "Gemm", {pooled, b.random({classes, in.channels}, deviation), b.random({classes}, 0.02)},
      {{"transB", int64_t{1}}});
  b.output(logits, "logits", ElementType::float32, {-1, classes});
}

Features residual_block(GraphBuilder& b, const Features& in, int64_t width, int64_t stride,
                        bool bottleneck) {
  Features x = bottleneck ? relu(b, conv(b, in, {.channels = width})) : in;
  x = relu(b, conv(b, x, {.channels = width, .kernel = 3, .stride = stride}));
  x = conv(b, x,
           {.channels = bottleneck ? 4 * width : width,
            .kernel = bottleneck ? 1 : 3,
            .gain = residual_gain});
  const bool same_size = stride == 1 && in.channels == x.channels;
  const Features shortcut =
      same_size ? in : conv(b, in, {.channels = x.channels, .stride = stride});
  return relu(b, {b.add("Add", {x.value, shortcut.value}), x.channels});
}

void build_resnet(GraphBuilder& b, const std::array<int, 4>& blocks, bool bottleneck) {
  Features x = stem(b, image(b));
  for (size_t stage = 0; stage < blocks.size(); ++stage) {
    for (int block = 0; block < blocks[stage]; ++block) {
      x = residual_block(b, x, int64_t{64} << stage, stage > 0 && block == 0 ? 2 : 1, bottleneck);
    }
  }
  classify(b, x);
}

Features inverted_block(GraphBuilder& b, const Features& in, int64_t expansion, int64_t channels,
                        int64_t stride) {
  const int64_t wide = in.channels * expansion;
  const bool has_shortcut = stride == 1 && in.channels == channels;
  Features x = expansion == 1 ? in : relu6(b, conv(b, in, {.channels = wide}));
  x = relu6(b, conv(b, x, {.channels = wide, .kernel = 3, .stride = stride, .groups = wide}));
  x = conv(b, x, {.channels = channels, .gain = has_shortcut ? residual_gain : 1});
  return has_shortcut ? Features{b.add("Add", {x.value, in.value}), channels} : x;
}

void build_densenet(GraphBuilder& builder, const Features& in, int64_t classes) {
  constexpr int64_t growth = 32;
  constexpr std::array<int, 4> layers = {6, 12, 24, 16};
  Features x = stem(builder, in);
  for (size_t block = 0; block < layers.size(); ++block) {
    if (block > 0) {
      x = conv(builder, normalise_relu(builder, x), {.channels = x.channels / 2});
      x.value = builder.add("AveragePool", {x.value}, window(2, 2, 0));
    }
    for (int layer = 0; layer < layers[block]; ++layer) {
      Features grown = conv(builder, normalise_relu(builder, x), {.channels = 4 * growth});
      grown = conv(builder, relu(builder, grown), {.channels = growth, .kernel = 3});
      x = {builder.add("Concat", {x.value, grown.value}, {{"axis", int64_t{1}}}),
           x.channels + growth};
    }
  }
  classify(builder, normalise_relu(builder, x), classes);
}

}  // namespace

void build_resnet18(GraphBuilder& builder) { build_resnet(builder, {2, 2, 2, 2}, false); }
void build_resnet50(GraphBuilder& builder) { build_resnet(builder, {3, 4, 6, 3}, true); }

void build_mobilenet_v2(GraphBuilder& builder) {
  struct Stage {
    int64_t expansion, channels, blocks, stride;
  };
  constexpr auto stages = std::to_array<Stage>({{1, 16, 1, 1},
                                                {6, 24, 2, 2},
                                                {6, 32, 3, 2},
                                                {6, 64, 4, 2},
                                                {6, 96, 3, 1},
                                                {6, 160, 3, 2},
                                                {6, 320, 1, 1}});
  Features x = conv(builder, image(builder), {.channels = 32, .kernel = 3, .stride = 2});
  x = relu6(builder, x);
  for (const Stage& stage : stages) {
    for (int64_t block = 0; block < stage.blocks; ++block) {
      x = inverted_block(builder, x, stage.expansion, stage.channels,
                         block == 0 ? stage.stride : 1);
    }
  }
  classify(builder, relu6(builder, conv(builder, x, {.channels = 1280})));
}

void build_densenet121(GraphBuilder& builder) { build_densenet(builder, image(builder), 1000); }
void build_densenet121_can(GraphBuilder& builder) {
  build_densenet(builder, image(builder, 1, 32), 2);
}

}  // namespace infermeter
