// In both lists, an operator that the data never had is taken to be as slow, by the byte, as the
// slow ones in it.

#include "predict/built_in/price_list.hpp"

namespace infermeter {

const PriceList& phone_prices() {
  const std::string dense = "Conv Dense Pointwise StemConv ";
  const std::string products = dense + "Depthwise GroupedConv ";
  const std::string arithmetic = "Add BatchNormalization HardSwish Mul Sigmoid ";
  const std::string copies = "Concat Pad Slice ";
  const std::string streaming =
      arithmetic + copies + "AveragePool Depthwise GroupedConv MaxPool ReduceMean * ";
  static const PriceList list(
      {
          {"kernel", "call", dense + streaming},
          {"flop", "flops", products + "*"},
          {"stem_flop", "flops", "StemConv"},
          {"gathered", "gathered", "Conv StemConv"},
          {"product_read", "read_bytes", dense + "*"},
          {"product_written", "written_bytes", dense + "Sigmoid *"},
          {"weight", "weight_bytes", products},
          {"weight", "weight_bytes_by_line", "*"},  // a recurrent layer reads them at every step
          {"reused_weight", "weight_bytes_reused", dense},
          {"grouped_flop", "flops", "GroupedConv"},
          {"grouped_written", "written_bytes", "GroupedConv"},
          {"depthwise_kernel", "call", "Depthwise"},
          {"depthwise_flop", "flops", "Depthwise"},
          {"irregular_flop", "flops_irregular", "Depthwise"},
          {"streamed", "read_bytes", streaming},
          {"streamed", "written_bytes", streaming},
          {"streamed", "side_inputs", dense + streaming, sizeof(float)},
          {"mean_read", "read_bytes", "ReduceMean"},
          {"pooled", "gathered", "AveragePool MaxPool"},
          {"copied", "written_bytes", copies + "*"},
          {"computed", "written_bytes", arithmetic + "*"},
          {"computed", "written_bytes", "BatchNormalization"},  // it is a product and then a sum
          {"gpu_direct_flop", "flops_without_winograd", "Conv"},
          {"gpu_depth", "depth", dense},
      },
      {
          {"GlobalAveragePool", "ReduceMean", true},
          {"Clip", "Mul", true},
          {"Div", "Mul", true},
          {"HardSigmoid", "Mul", true},
          {"Relu", "Mul", true},
          {"Resize", "Slice", false},
          {"Split", "Slice", false},
          {"Gather", "Slice", false},
          {"Reshape", "Slice", false},
          {"LeakyRelu", "HardSwish", false},
          {"PRelu", "HardSwish", false},
          {"MatMul", "Dense", false},
          {"ConvTranspose", "Conv", false},
      });
  return list;
}

const PriceList& board_prices() {
  const std::string products = "Conv Dense GroupedConv Pointwise StemConv ";
  const std::string costly = "ConvTranspose LRN Sigmoid Softmax Swish * ";
  const std::string pools = "AveragePool MaxPool ";
  const std::string streaming =
      costly + pools + "Add BatchNormalization GlobalAveragePool HardSigmoid HardSwish Mul Relu " +
      "Transpose ";
  const std::string copies = "Concat LinearResize Pad Resize Slice ";
  const std::string all = products + streaming + copies + "Depthwise ";
  static const PriceList list(
      {
          {"kernel", "call", all},
          {"flop", "direct_flops", products},
          {"flop", "flops", "ConvTranspose *"},
          {"winograd_flop", "winograd_flops", products},
          {"winograd_moved", "winograd_bytes", products},
          {"unaligned_flop", "unaligned_flops", products},
          {"unaligned_flop", "unaligned_flops", "Depthwise", 2},
          {"gathered", "direct_gathered_bytes", products},
          {"product_moved", "direct_moved_bytes", products},
          {"reused_weight", "weight_bytes_reused", products},
          {"streamed_weight", "weight_bytes_used_once", products},
          {"streamed_weight", "weight_bytes_by_line", "*"},  // a recurrent layer's, at every step
          {"group", "groups", "GroupedConv"},
          {"depthwise_flop", "flops", "Depthwise"},
          {"depthwise_moved", "read_bytes", "Depthwise"},
          {"depthwise_moved", "written_bytes", "Depthwise"},
          {"streamed", "read_bytes", streaming},
          {"streamed", "written_bytes", streaming},
          {"streamed", "gathered", pools},
          {"copied", "read_bytes", copies},
          {"copied", "written_bytes", copies},
          {"turned", "written_bytes", "Transpose"},
          {"exponential", "written_bytes", costly},
          {"exponential", "written_bytes", "ConvTranspose LRN", 2},
          {"spilt", "bytes_past_4mb", all},
      },
      {
          {"Clip", "Relu", true},
          {"Div", "Mul", true},
          {"ReduceMean", "GlobalAveragePool", true},
          {"Split", "Slice", true},
          {"Gather", "Slice", false},
          {"Reshape", "Slice", false},
          {"LeakyRelu", "Relu", false},
          {"PRelu", "Mul", false},
          {"MatMul", "Dense", false},
      });
  return list;
}

}  // namespace infermeter
