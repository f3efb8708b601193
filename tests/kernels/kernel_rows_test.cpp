#include "kernels/kernel_rows.hpp"

#include <algorithm>

#include "graph/core/graph.hpp"
#include "kernels/tags.hpp"
#include "report/formats.hpp"
#include "result/kernel_totals.hpp"
#include "support/helpers.hpp"

namespace infermeter {
namespace {

using Names = std::vector<std::string>;
using Kernels = std::vector<Kernel>;

Model with_nodes(std::vector<Node> nodes) {
  return {.opsets = {{"", 17}},
          .graph = {.inputs = {declare("x", ElementType::float32, {2, 4})},
                    .outputs = {declare("y", ElementType::float32, {2, 4})},
                    .nodes = std::move(nodes),
                    .weights = {{"w", noise({4, 4})}, {"scale", floats({}, {1})}}}};
}

// Its nodes have no names, and go by their results.
Model residual() {
  return with_nodes({{"MatMul", {"x", "w"}, {"first"}},
                     {"Relu", {"first"}, {"relu"}},
                     {"MatMul", {"relu", "w"}, {"second"}},
                     {"Add", {"second", "relu"}, {"y"}}});
}

std::vector<KernelRow> rows_for(const Kernels& kernels, const Model& rewritten = residual()) {
  const ProfiledModel model{residual(), rewritten, with_tagged_names(rewritten)};
  return make_kernel_rows(std::vector<Kernels>{kernels}, &model);
}

std::vector<Names> nodes_of(const std::vector<KernelRow>& rows) {
  std::vector<Names> nodes(rows.size());
  std::ranges::transform(rows, nodes.begin(), &KernelRow::nodes);
  return nodes;
}

}  // namespace

TEST(KernelRows, HoldTheNodesThatWereFusedBeforeAndAfterTheNamedOne) {
  const auto rows = rows_for({{"zq1z_out0_nchwc", "Gemm", "fp32", 1},
                              {"zq1z_abcd_aBcd8b_zq2z", "Reorder", "fp32", 1, {{2, 4}}},
                              {"zq2z", "Gemm", "fp32", 1}});
  EXPECT_EQ(nodes_of(rows), (std::vector<Names>{{"first", "relu"}, {}, {"second", "y"}}));
  EXPECT_EQ(rows[0].op, "MatMul");
  EXPECT_EQ(rows[0].flops, 2 * 2 * 4 * 4 + 8);
  EXPECT_EQ(rows[0].bytes, 4 * (8 + 16 + 8));
  EXPECT_EQ(rows[1].op, "Reorder");
  EXPECT_EQ(rows[1].bytes, 4 * (8 + 8));
  // It reads the same value twice.
  EXPECT_EQ(rows[2].bytes, 4 * (8 + 16 + 8));
}

TEST(KernelRows, AKernelWithoutATagTakesTheNextNodeOfItsKind) {
  const auto rows = rows_for({{"Multiply_9", "FullyConnected", "fp32", 1},
                              {"zq1z", "Eltwise", "fp32", 1},
                              {"Multiply_11", "FullyConnected", "fp32", 1},
                              {"y", "Eltwise", "fp32", 1}});
  EXPECT_EQ(nodes_of(rows), (std::vector<Names>{{"first"}, {"relu"}, {"second"}, {"y"}}));
}

TEST(KernelRows, ANodeInSeveralKernelsHasItsWorkCountedOnce) {
  const auto rows = rows_for({{"MatMul_4", "Gemm", "fp32", 1}, {"zq0z", "Gemm", "fp32", 2}});
  EXPECT_EQ(rows[0].nodes, Names{"first"});
  EXPECT_EQ(rows[0].flops, std::nullopt);
  EXPECT_GE(rows[1].flops, 64);
}

TEST(KernelRows, LeadThroughARewriteThatFoldsNodesAndAddsConversions) {
  const Model quantised = with_nodes({{"MatMul", {"x", "w"}, {"relu_0"}},
                                      {"QuantizeLinear", {"relu_0", "scale"}, {"levels"}},
                                      {"DequantizeLinear", {"levels", "scale"}, {"relu"}},
                                      {"Transpose", {"relu"}, {"transpose_1"}},
                                      {"Gemm", {"transpose_1", "w"}, {"second"}},
                                      {"Add", {"second", "relu"}, {"y"}}});
  const auto rows = rows_for({{"zq0z", "QGemm", "int8", 1},
                              {"zq2z", "DequantizeLinear", "int8", 1},
                              {"zq3z", "Transpose", "fp32", 1},
                              {"zq4z", "Gemm", "fp32", 1}},
                             quantised);
  EXPECT_EQ(nodes_of(rows),
            (std::vector<Names>{{"first", "relu"}, {}, {"second"}, {"second", "y"}}));
  EXPECT_EQ(rows[0].bytes, 8 + 16 + 4 / 4 + 8);
}

TEST(KernelRows, PoolProcessesWhoseKernelsDifferInOrderOrShowNoTime) {
  const std::vector<Kernels> processes = {{{"a", "Relu", "", 2}, {"b", "Relu", "", 0.001}},
                                          {{"b", "Relu", "", 0}, {"a", "Relu", "", 2}},
                                          {{"a", "Relu", "", 2}, {"c", "Relu", "", 0}}};
  const auto rows = make_kernel_rows(processes, nullptr);
  ASSERT_EQ(rows.size(), 3);
  EXPECT_DOUBLE_EQ(rows[0].ms, 2);
  EXPECT_GT(rows[1].ms, 0);
  EXPECT_EQ(rows[2].ms, 0);
  for (const KernelRow& row : rows) {
    EXPECT_TRUE(row.interval->low >= 0 && row.interval->low <= row.ms);
    EXPECT_GE(row.interval->high, row.ms + 0.0005);
  }
}

TEST(KernelTotals, LeaveUnknownWorkUnknown) {
  const std::vector<KernelRow> rows = {{.op = "Conv", .ms = 1, .flops = 4e6},
                                       {.op = "Odd", .ms = 5},
                                       {.op = "Conv", .ms = 1, .flops = 6e6}};
  const auto totals = totals_by_operator(rows);
  EXPECT_EQ(totals[0].sum.op, "Odd");
  EXPECT_EQ(arithmetic_share(totals[1].sum, Peaks{10, 1}), 0.5);
  EXPECT_EQ(bandwidth_share(totals[1].sum, Peaks{10, 1}), std::nullopt);
  EXPECT_EQ(total_of(rows).sum.flops, std::nullopt);
}

TEST(SideBySide, ALineHoldsWholeKernelsAndAnActivationChainsNoLinesTogether) {
  const auto row = [](const std::string& backend, std::vector<KernelRow> kernels) {
    Record record = measured({"m", backend, "cpu", Precision::fp32, 1, 1}, {9, 9, 9});
    record.kernels = std::move(kernels);
    return record;
  };
  const Result result{.records = {row("a", {{"Conv", {"c", "relu"}, 1}, {"MatMul", {"p", "q"}, 8}}),
                                  row("b", {{"Conv", {"c"}, 3},
                                            {"Reorder", {}, 2},
                                            {"MatMul", {"p", "relu"}, 1},
                                            {"MatMul", {"q"}, 3}})}};
  const std::string text = write_markdown(result);
  EXPECT_TRUE(contains(text, "| MatMul | 8.00 ms | - | 4.00 ms | - | 0.500 | p, q, relu |"))
      << text;
  EXPECT_TRUE(contains(text, "| Conv | 1.00 ms | - | 3.00 ms | - | 3.00 | c, relu |"));
  EXPECT_TRUE(contains(text, "| Reorder | - | - | 2.00 ms | - | - | - |"));
}

}  // namespace infermeter
