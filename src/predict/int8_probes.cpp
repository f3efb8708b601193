#include "predict/int8_probes.hpp"

#include "base/lists.hpp"
#include "graph/core/builder.hpp"
#include "graph/core/tensor_ops.hpp"
#include "predict/fit.hpp"
#include "predict/predictor.hpp"
#include "predict/regression.hpp"
#include "predict/sketch.hpp"

namespace infermeter {
namespace {

// What stands between two products of a probe.
enum class Link { nothing, float_step, pool, resize, sum };

// A chain of equal products. They are convolutions if the input is an image.
struct Chain {
  int products;
  Shape input;
  int64_t window = 1;
  bool is_depthwise = false;
  Link link = Link::nothing;
  bool is_also_dynamic = false;
};

std::vector<Chain> chains() {
  return {{.products = 3, .input = {1, 256, 12, 12}},
          {.products = 6, .input = {1, 32, 40, 40}},
          {.products = 16, .input = {1, 16, 2, 2}},
          {.products = 2, .input = {1, 16, 2, 2}},
          {.products = 8, .input = {1, 256, 1, 1}, .is_also_dynamic = true},
          {.products = 2, .input = {1, 64, 20, 20}, .window = 3, .is_also_dynamic = true},
          {.products = 4, .input = {1, 16, 32, 32}, .window = 3},
          {.products = 6, .input = {1, 96, 28, 28}, .window = 3, .is_depthwise = true},
          {.products = 4, .input = {1, 16, 64, 64}, .window = 3, .is_depthwise = true},
          {.products = 2, .input = {1, 32, 12, 12}, .link = Link::resize},
          {.products = 4, .input = {1, 96, 14, 14}, .window = 5, .is_depthwise = true},
          {.products = 6, .input = {1, 32, 40, 40}, .link = Link::float_step},
          {.products = 12, .input = {1, 16, 2, 2}, .link = Link::float_step},
          {.products = 1, .input = {1, 32, 56, 56}, .link = Link::pool},
          {.products = 6, .input = {1, 32, 40, 40}, .link = Link::sum},
          {.products = 2, .input = {64, 384}, .is_also_dynamic = true},
          {.products = 3, .input = {1, 640}, .is_also_dynamic = true},
          {.products = 16, .input = {1, 32}, .is_also_dynamic = true},
          {.products = 4, .input = {1024, 32}, .is_also_dynamic = true},
          {.products = 4, .input = {1024, 32}, .link = Link::float_step}};
}

Model network_of(const Chain& chain) {
  GraphBuilder graph("probe");
  Shape shape = chain.input;
  const int64_t width = shape[1];
  const int64_t groups = chain.is_depthwise ? width : 1;
  const auto weight = [&](const Shape& sizes) {
    return graph.constant(hollow_tensor(ElementType::float32, sizes));
  };
  std::string x = graph.input("x", ElementType::float32, shape);
  for (int i = 0; i < chain.products; ++i) {
    if (chain.link == Link::float_step) x = graph.add("Abs", {x});
    if (chain.link == Link::pool) {
      x = graph.add("MaxPool", {x}, {{"kernel_shape", Shape{2, 2}}, {"strides", Shape{2, 2}}});
      shape = {shape[0], width, shape[2] / 2, shape[3] / 2};
    }
    if (chain.link == Link::resize && i > 0) {
      shape = {shape[0], width, 4 * shape[2], 4 * shape[3]};
      x = graph.add("Resize", {x, "", "", graph.ints(shape)},
                    {{"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}});
    }
    const std::string y =
        shape.size() == 2
            ? graph.add("MatMul", {x, weight({width, width})})
            : graph.add("Conv", {x, weight({width, width / groups, chain.window, chain.window})},
                        {{"pads", Shape(4, chain.window / 2)}, {"group", groups}});
    x = chain.link == Link::sum ? graph.add("Add", {x, y}) : y;
  }
  graph.output(x, "y", ElementType::float32, shape);
  return graph.finish();
}

}  // namespace

std::vector<Int8Probe> int8_probes(const Int8Scheme& scheme) {
  std::vector<Int8Probe> probes;
  for (const Chain& chain : chains()) {
    const ObservedModel observed = with_assumed_ranges(network_of(chain), {});
    probes.push_back({observed.model, int8_work(observed, scheme, {})});
    for (const std::string_view kind : {"static", "dynamic"}) {
      if (kind == "dynamic" && !(chain.is_also_dynamic && scheme.allows_dynamic)) continue;
      const Int8Choice choice = choose_int8(observed, scheme, kind, true);
      probes.push_back(
          {write_int8(observed, scheme, choice, {}).model, int8_work(observed, scheme, choice)});
    }
  }
  return probes;
}

Int8Costs fit_int8_costs(std::span<const Int8Probe> probes, std::span<const double> times_ms) {
  const std::vector<double> weights = map_list(times_ms, [](double ms) { return 1 / (ms * ms); });
  const std::vector<double> prices =
      fit_non_negative(map_list(probes, &Int8Probe::work), times_ms, weights);
  Int8Costs costs;
  for (const std::string& kind : int8_work_kinds()) {
    const double ns = 1e6 * prices[costs.size()];
    costs[kind] = ns;
  }
  return costs;
}

Int8Costs int8_costs_of(const Setting& setting) {
  const Int8Scheme scheme = setting.int8_scheme();
  if (!setting.int8_costs.empty() || setting.precision != Precision::int8 ||
      setting.conversion != Conversion::own || !scheme.chains)
    return setting.int8_costs;
  const std::vector<Int8Probe> probes = int8_probes(scheme);
  return fit_int8_costs(probes, map_list(probes, [&](const Int8Probe& probe) {
                          const SizedModel sized = size_model(probe.model, {});
                          CallWork work;
                          for (const PlannedKernel& kernel :
                               plan_kernels(operations_for(sized, setting), setting.rules)) {
                            work.kernels_ms +=
                                fitted_time(setting.fit, setting.as_in_table(kernel.spec)).ms;
                            ++work.kernels;
                          }
                          return std::max(setting.fit.whole.ms(work), resolution_ms);
                        }));
}

}  // namespace infermeter
