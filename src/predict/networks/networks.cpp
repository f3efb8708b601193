#include "predict/networks/networks.hpp"

#include "graph/core/graph.hpp"
#include "graph/core/tensor_ops.hpp"

namespace infermeter {
namespace {

// Some classifiers end in a layer that is far larger than any in the families.
void add_ballast(Net& net, int64_t batch) {
  const int64_t depth = net.channels(net.spread(1500, 6000));
  const int64_t width = net.channels(net.spread(3e6, 3e7) / static_cast<double>(depth));
  net.output(net.dense(net.input({batch, depth}), width));
}

}  // namespace

std::vector<NetworkFamily> all_families() {
  std::vector<NetworkFamily> families;
  for (const auto& some : {image_families(), sequence_families(), operator_families()}) {
    families.insert(families.end(), some.begin(), some.end());
  }
  return families;
}

Model generate_network(const NetworkFamily& family, uint64_t seed, bool is_for_gpu) {
  constexpr uint64_t tries = 16;
  // One long block can take the time of a hundred networks.
  constexpr double most_rough_ms = 24;
  for (uint64_t attempt = 0;; ++attempt) {
    Net net(seed * tries + attempt);
    if (is_for_gpu && net.chance(0.5)) {
      family.build(net, {net.pick({8, 16, 32, 64, 64}), net.spread(100, 3000), 5e7});
      return net.finish();
    }
    const int64_t batch = net.chance(0.65) ? 1 : net.pick({2, 3, 4, 4, 8, 8, 8, 8, 8, 16});
    family.build(net, {batch, net.spread(3, 12) * (batch > 1 ? 1.5 : 1)});
    if (net.rough_ms() > most_rough_ms * (batch > 1 ? 1.5 : 1) && attempt + 1 < tries) continue;
    if (net.chance(0.02)) add_ballast(net, batch);
    return net.finish();
  }
}

// Profiles hold its time, so it must stay as it is.
Model reference_network() {
  GraphBuilder graph("reference");
  const Shape image = {1, 32, 28, 28};
  std::string x = graph.input("x", ElementType::float32, image);
  const auto conv = [&](const std::string& input, const Shape& weights, int64_t groups) {
    const std::string filter = graph.constant(hollow_tensor(ElementType::float32, weights));
    return graph.add("Relu", {graph.add("Conv", {input, filter},
                                        {{"pads", Shape(4, weights[2] / 2)}, {"group", groups}})});
  };
  for (int block = 0; block < 4; ++block) {
    const std::string wide = conv(conv(x, {192, 32, 1, 1}, 1), {192, 1, 3, 3}, 192);
    x = graph.add("Add", {x, conv(conv(wide, {32, 192, 1, 1}, 1), {32, 32, 3, 3}, 1)});
  }
  graph.output(x, "y", ElementType::float32, image);
  return graph.finish();
}

// The profiler takes longer where kernels of several kinds have used the caches in between.
Model idle_network(int64_t kernels) {
  constexpr int64_t kernels_in_block = 5;
  Net net(0);
  Value x = net.input({1, 32, 14, 14});
  for (int64_t made = 0; made < kernels; made += kernels_in_block) {
    const std::vector<Value> halves = net.split(net.conv(x, {32}), 1, 2);
    x = net.concat({net.unary("Abs", halves[0]), net.conv(halves[1], {16, 3, 1, 16})}, 1);
  }
  net.output(x);
  return net.finish();
}

Model empty_network(int64_t inputs) {
  Net net(0);
  for (int64_t i = 0; i < inputs; ++i) net.output(net.unary("Abs", net.input({1, 8})));
  return net.finish();
}

TensorMap network_inputs(const Model& model) {
  Model holder;
  TensorMap indices;
  for (const ValueInfo& input : model.graph.inputs) {
    (is_floating(input.type) ? holder.graph.weights : indices)[input.name] =
        hollow_tensor(input.type, {element_count(declared_shape(input))});
  }
  fill_weights(holder, 0);
  indices.merge(holder.graph.weights);
  for (const ValueInfo& input : model.graph.inputs)
    indices[input.name].shape = declared_shape(input);
  return indices;
}

}  // namespace infermeter
