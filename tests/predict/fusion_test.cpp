#include "predict/fusion.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "commands/calibrate/network_sampler.hpp"
#include "commands/calibrate/timed_models.hpp"
#include "graph/core/graph.hpp"
#include "kernels/tags.hpp"
#include "predict/composites.hpp"

namespace infermeter {
namespace {

using Names = std::vector<std::string>;

Names ops_of(const std::vector<PlannedKernel>& kernels) {
  Names ops(kernels.size());
  std::ranges::transform(kernels, ops.begin(), &PlannedKernel::op);
  return ops;
}

// Conv, Relu, Conv, Add, Softmax.
SizedModel small_network() {
  GraphBuilder graph("small");
  const Shape shape = {1, 8, 4, 4};
  const std::string x = graph.input("x", ElementType::float32, shape);
  const std::string first =
      graph.add("Relu", {graph.add("Conv", {x, graph.random({8, 8, 1, 1}, 1)})});
  const std::string second = graph.add("Conv", {first, graph.random({8, 8, 1, 1}, 1)});
  graph.output(graph.add("Softmax", {graph.add("Add", {second, first})}), "y", ElementType::float32,
               shape);
  return size_model(with_tagged_names(graph.finish()), {});
}

// What a runtime with a blocked layout would show of it. It names a kernel after its last node.
Timing blocked_timing(double slowness, double overhead_ms) {
  Timing timing{.kernels = {{"ReorderInput", "ReorderInput", "", 0.5, {{1, 8, 4, 4}}},
                            {"zq1z_out0_nchwc", "Conv", "", 2},
                            {"zq2z_out0_nchwc", "Conv", "", 3},
                            {"ReorderOutput", "ReorderOutput", "", 0.25, {{1, 8, 4, 4}}},
                            {"zq4z", "Softmax", "", 1}},
                .kernels_speed = {slowness, slowness},
                .whole_ms = 6.75 * slowness,
                .whole_speed = {slowness, slowness}};
  for (Kernel& kernel : timing.kernels) kernel.ms = (kernel.ms + overhead_ms) * slowness;
  return timing;
}

TEST(FusionRules, TheLongestRuleAnswersAndVotesMakeNoMoreRulesThanAreNeeded) {
  const FusionRules rules = majority_rules({{"fuse relu conv", 1},
                                            {"fuse relu dense", 2},
                                            {"fuse relu pool", -1},
                                            {"fuse exp conv", -1}});
  EXPECT_EQ(rules, (FusionRules{{"fuse relu", true}, {"fuse relu pool", false}}));
  EXPECT_TRUE(answer(rules, "fuse relu unseen"));
  EXPECT_FALSE(answer(rules, "fuse relu pool large"));
  EXPECT_FALSE(answer(rules, "fuse reluctant"));
}

TEST(Fusion, FollowsTheRulesThatItIsGiven) {
  const SizedModel sized = small_network();
  const auto plan = [&](const FusionRules& rules) {
    return ops_of(plan_kernels(operations_for(sized, {}), rules));
  };
  EXPECT_EQ(plan({}), (Names{"Conv", "Relu", "Conv", "Add", "Softmax"}));
  EXPECT_EQ(plan(usual_fusion_rules()), (Names{"Conv", "Conv", "Add", "Softmax"}));
}

TEST(Fusion, IsLearntFromARuntimesKernels) {
  TimedModels timed_models;
  timed_models.emplace_back("small", small_network(), blocked_timing(1, 0), Setting{});
  const auto kernels =
      plan_kernels(timed_models[0].operations, learn_rules({&timed_models.front()}));
  ASSERT_EQ(ops_of(kernels), (Names{"Reorder", "Conv", "Conv", "Reorder", "Softmax"}));
  EXPECT_EQ(kernels[2].spec.side_inputs, 1);
  EXPECT_EQ(timed_models[0].evidence->times_ms(kernels, 0),
            (std::vector<std::optional<double>>{0.5, 2, 3, 0.25, 1}));
}

TEST(Calibration, NeitherDriftNorTheProfilersOverheadGoesIntoTheTable) {
  TimedModels timed_models;
  for (const double slowness : {1.0, 1.0, 1.7}) {
    timed_models.emplace_back("small", small_network(), blocked_timing(slowness, 0.125), Setting{});
  }
  Setting setting{.reference_ms = undisturbed_reference_ms(timed_models),
                  .rules = learn_rules({&timed_models.front()})};
  setting.profiler_ms = profiler_overhead_ms({blocked_timing(1.3, 0.125)}, setting.reference_ms);
  EXPECT_NEAR(setting.profiler_ms, 0.125, 1e-9);
  const Sample slow = sample_of(timed_models.back(), setting);
  EXPECT_EQ(slow.ms, 6.75);
  EXPECT_EQ(slow.rows.at(1).ms, 2);
}

TEST(Composites, EverySpellingOfAFunctionIsFoundWhole) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    for (const std::string kind :
         {"Gelu", "FastGelu", "Swish", "Mish", "HardSwish", "Normalization"}) {
      Net net(seed);
      const Value x = net.unary("Abs", net.input({1, 5, 8}));
      net.output(kind == "Normalization" ? net.layer_norm(x) : net.activation(x, kind));
      const SizedModel sized = size_model(net.finish(), {});
      Operations operations = operations_for(sized, {});
      merge_composites(operations, find_composites(operations));
      ASSERT_EQ(operations.list.size(), 2) << kind << " " << seed;
      EXPECT_TRUE(operations.list.back().op.ends_with(kind)) << kind << " " << seed;
    }
  }
}

TEST(Networks, AreSoundAndEachOfTheirNodesIsInOneKernel) {
  for (uint64_t seed = 0; seed < all_families().size(); ++seed) {
    const NetworkFamily& family = family_for(seed);
    for (const Precision precision : {Precision::fp32, Precision::int8}) {
      const Setting setting{.backend = "ort", .precision = precision, .instruction_set = "avx2"};
      const SizedModel sized = network_for(seed, setting);
      for (const ValueInfo& output : sized.model.graph.outputs) {
        EXPECT_EQ(sized.facts[output.name].shape, declared_shape(output))
            << family.name << " " << seed;
      }
      const Operations operations = operations_for(sized, setting);
      std::map<const Node*, int> counts;
      for (const PlannedKernel& kernel : plan_kernels(operations, usual_fusion_rules())) {
        for (const Node* node : kernel.nodes) ++counts[node];
        EXPECT_EQ(key_of(parse_key(key_of(kernel.spec)).value()), key_of(kernel.spec));
      }
      for (const Operation& operation : operations.list) EXPECT_EQ(counts[operation.node], 1);
    }
  }
}

TEST(NetworkSampler, EachFamilyComesOnceAndThenHasItsShare) {
  const std::vector<NetworkFamily> families = all_families();
  std::map<std::string_view, int> counts;
  double total = 0;
  for (const NetworkFamily& family : families) total += family.weight;
  uint64_t seed = 0;
  while (seed < families.size()) ++counts[family_for(seed++).name];
  EXPECT_EQ(counts.size(), families.size());
  while (seed < families.size() + 300) ++counts[family_for(seed++).name];
  for (const NetworkFamily& family : families)
    EXPECT_NEAR(counts[family.name] - 1, 300 * family.weight / total, 2.5) << family.name;
}

TEST(Calibration, StandsForTheFastSpeedWhetherItHeldForMoreOrLessThanHalfTheTime) {
  for (const int fast : {6, 11, 19}) {
    TimedModels timed;
    for (int i = 0; i < 20; ++i)
      timed.emplace_back("small", small_network(), blocked_timing(i < fast ? 2 : 2.7, 0),
                         Setting{});
    EXPECT_EQ(undisturbed_reference_ms(timed), 2) << fast;
  }
}

TEST(Fusion, TellsARelusStepFromAClipsAndSeesTheSumBeforeANormalisation) {
  Net net(0);
  const Value x = net.input({1, 8, 16});
  const Value clipped =
      net.activation(net.dense(net.activation(net.dense(x, 16), "Relu"), 16), "Relu6");
  const Value sum = net.binary("Add", net.dense(clipped, 16), x.name);
  net.output(net.add("LayerNormalization", {sum.name, net.near_one({16})}, sum.shape));
  const SizedModel sized = size_model(net.finish(), {});
  FusionRules rules = usual_fusion_rules();
  rules["absorbed binary"] = true;
  const auto kernels = plan_kernels(operations_for(sized, {}), rules);
  ASSERT_EQ(kernels.size(), 4);
  EXPECT_EQ(kernels[0].spec.relus, 1);
  EXPECT_TRUE(key_of(kernels[0].spec).ends_with(" 1 0"));  // as stored profiles have it
  EXPECT_EQ(kernels[1].spec.relus, 0);
  EXPECT_EQ(parse_key(key_of(kernels[3].spec)).value().summed_inputs, 1);
  EXPECT_EQ(Setting().as_in_table(kernels[3].spec).summed_inputs, 0);
}

TEST(Fusion, TellsATanhsStepFromASigmoids) {
  Net net(0);
  const Value x = net.activation(net.dense(net.input({1, 8, 16}), 16), "Tanh");
  net.output(net.activation(net.dense(x, 16), "Sigmoid"));
  const SizedModel sized = size_model(net.finish(), {});
  FusionRules rules = usual_fusion_rules();
  rules["absorbed"] = true;
  const auto kernels = plan_kernels(operations_for(sized, {}), rules);
  ASSERT_EQ(kernels.size(), 2);
  EXPECT_EQ(parse_key(key_of(kernels[0].spec)).value().tanhs, 1);
  EXPECT_EQ(kernels[1].spec.heavy_steps, 1);
  EXPECT_EQ(kernels[1].spec.tanhs, 0);
}

}  // namespace
}  // namespace infermeter
