#include "graph/core/operators.hpp"

namespace infermeter {
namespace {

enum class Family { none, elementwise, reshaping, movement, data_dependent, random, container };

const auto families = by_operator<Family>({
    {"Abs Acos Acosh Add Affine And Asin Asinh Atan Atanh BiasGelu BitShift BitwiseAnd BitwiseNot "
     "BitwiseOr BitwiseXor Cast Ceil Celu Clip Cos Cosh Div Dropout Elu Equal Erf Exp FastGelu "
     "Floor Gelu Greater GreaterOrEqual HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu Less "
     "LessOrEqual Log Max Mean Min Mish Mod Mul Neg Not Or ParametricSoftplus Pow PRelu QLinearAdd "
     "QLinearLeakyRelu QLinearMul QLinearSigmoid QuickGelu Reciprocal Relu Round Scale ScaledTanh "
     "Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Sub Sum Swish Tan Tanh "
     "ThresholdedRelu Where Xor",
     Family::elementwise},
    {"Flatten Reshape Squeeze Unsqueeze", Family::reshaping},
    {"Concat Constant ConstantOfShape Crop DepthToSpace Expand Gather GatherElements GatherND Pad "
     "Range Scatter ScatterElements ScatterND Shape Size Slice SpaceToDepth Split Tile Transpose",
     Family::movement},
    {"Compress NonMaxSuppression NonZero StringNormalizer StringSplit Unique",
     Family::data_dependent},
    {"Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike",
     Family::random},
    {"DictVectorizer Optional SequenceConstruct SequenceEmpty SequenceErase SequenceInsert "
     "SequenceMap SplitToSequence ZipMap",
     Family::container},
});

// The first such operand; those after it count too.
const auto shape_operands = by_operator<size_t>({
    {"ConstantOfShape Range", 0},
    {"Expand OneHot Pad ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean "
     "ReduceMin ReduceProd ReduceSum ReduceSumSquare Reshape Resize Slice Split Squeeze Tile TopK "
     "Unsqueeze Upsample",
     1},
});

struct ProductTraits {
  ProductKind kind = ProductKind::none;
  bool is_plain = false;
};

const auto product_traits = by_operator<ProductTraits>({
    {"Conv ConvTranspose", {ProductKind::convolution, true}},
    {"ConvInteger FusedConv QLinearConv", {ProductKind::convolution, false}},
    {"Einsum Gemm MatMul", {ProductKind::matrix, true}},
    {"FusedGemm FusedMatMul MatMulBnb4 MatMulInteger MatMulNBits QGemm QLinearMatMul",
     {ProductKind::matrix, false}},
    {"GRU LSTM RNN", {ProductKind::recurrent, true}},
    {"Attention", {ProductKind::attention, true}},
});

bool is_of(const Node& node, Family family) {
  return entry_or(families, node.op, Family::none) == family;
}

}  // namespace

bool is_elementwise(const Node& node) { return is_of(node, Family::elementwise); }
bool is_reshaping(const Node& node) { return is_of(node, Family::reshaping); }
bool is_movement(const Node& node) { return is_of(node, Family::movement); }
bool is_data_dependent(const Node& node) { return is_of(node, Family::data_dependent); }
bool has_data_dependent_work(const Node& node) {
  return is_data_dependent(node) || node.op == "MaxRoiPool" ||
         (node.op == "RoiAlign" && !node.flag("sampling_ratio"));
}
bool is_random(const Node& node) {
  return is_of(node, Family::random) ||
         (node.op == "Dropout" && node.has_input(2) && !node.is_switched_off);
}
bool makes_container(const Node& node) { return is_of(node, Family::container); }
bool reads_shape(const Node& node) { return node.op == "Shape" || node.op == "Size"; }

bool sets_shape(const Node& node, size_t operand) {
  // Pad's third operand is the value to pad with.
  return operand >= entry_or(shape_operands, node.op, SIZE_MAX) &&
         (node.op != "Pad" || operand != 2);
}

ProductKind product_kind(std::string_view op) { return entry_or(product_traits, op, {}).kind; }

bool is_plain_product(std::string_view op) { return entry_or(product_traits, op, {}).is_plain; }

std::set<std::string, std::less<>> operator_set(std::string_view names) {
  const std::vector<std::string> list = split(names, " ");
  return {list.begin(), list.end()};
}

}  // namespace infermeter
