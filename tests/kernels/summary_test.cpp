#include "kernels/summary.hpp"

#include <gtest/gtest.h>

namespace infermeter {
namespace {

TEST(KernelSummary, NamesWhatMakesInt8Slow) {
  const KernelSummary summary = summarise_kernels({{"", "QuantizeLinear", "int8", 1},
                                                   {"", "QLinearConv", "int8", 2},
                                                   {"", "DequantizeLinear", "int8", 2},
                                                   {"", "Softplus", "fp32", 1},
                                                   {"", "FusedConv", "fp32", 4}},
                                                  "int8");
  EXPECT_EQ(summary.precision, "int8");
  EXPECT_EQ(summary.cause_of_slowness("int8"),
            "30% of its time goes to 2 conversions of type or layout, and 1 product ran in fp32");
}

TEST(KernelSummary, ConversionsAloneAreNoNarrowArithmetic) {
  EXPECT_EQ(
      summarise_kernels({{"", "Convert", "fp16", 9}, {"", "FullyConnected", "fp32", 1}}, "fp16")
          .precision,
      "fp32");
  EXPECT_EQ(summarise_kernels({{"", "Cast", "fp16", 9}, {"", "Relu", "fp32", 1}}, "fp16").precision,
            "fp32");
  EXPECT_EQ(summarise_kernels({}, "fp16").precision, "");
}

}  // namespace
}  // namespace infermeter
