// Paddle 3 renamed many operators, gives operands by position, and passes as operands much that
// used to be attributes. The facts are those of ops.yaml and op_compat.yaml in Paddle's source.

#include "graph/core/operators.hpp"
#include "sources/paddle/program.hpp"

namespace infermeter::paddle {
namespace {

struct Signature {
  std::string_view inputs = "X Y";
  std::string_view outputs = "Out";
};

// A star stands for the new name.
const auto older_types = by_operator<std::string_view>({
    {"all any max mean min prod sum", "reduce_*"},
    {"bicubic_interp bilinear_interp expand expand_as linear_interp matmul nearest_interp "
     "trilinear_interp",
     "*_v2"},
    {"reshape squeeze transpose unsqueeze", "*2"},
    {"add", "elementwise_add"},
    {"add_n", "sum"},
    {"amax", "reduce_max"},
    {"amin", "reduce_min"},
    {"arange", "range"},
    {"argmax", "arg_max"},
    {"argmin", "arg_min"},
    {"channel_shuffle", "shuffle_channel"},
    {"divide", "elementwise_div"},
    {"embedding", "lookup_table_v2"},
    {"flatten", "flatten_contiguous_range"},
    {"floor_divide", "elementwise_floordiv"},
    {"full", "fill_constant"},
    {"full_batch_size_like", "fill_constant_batch_size_like"},
    {"full_int_array", "assign_value"},
    {"full_like", "fill_any_like"},
    {"gaussian", "gaussian_random"},
    {"grid_sample", "grid_sampler"},
    {"hardsigmoid", "hard_sigmoid"},
    {"hardswish", "hard_swish"},
    {"hardtanh", "brelu"},
    {"matmul_with_flatten", "mul"},
    {"maximum", "elementwise_max"},
    {"minimum", "elementwise_min"},
    {"multiply", "elementwise_mul"},
    {"nonzero", "where_index"},
    {"numel", "size"},
    {"remainder", "elementwise_mod"},
    {"shape64", "shape"},
    {"split_with_num", "split"},
    {"subtract", "elementwise_sub"},
    {"topk", "top_k_v2"},
    {"uniform", "uniform_random"},
});

// By Paddle 3's names. An operand that was an attribute keeps the attribute's name.
const auto signatures = by_operator<Signature>({
    {"conv2d depthwise_conv2d conv3d", {"Input Filter"}},
    {"conv2d_transpose depthwise_conv2d_transpose conv3d_transpose", {"Input Filter output_size"}},
    {"deformable_conv", {"Input Offset Filter Mask"}},
    {"pool2d pool3d", {"X ksize"}},
    {"batch_norm sync_batch_norm", {"X Mean Variance Scale Bias"}},
    {"affine_channel group_norm instance_norm layer_norm", {"X Scale Bias"}},
    {"fc", {"Input W Bias"}},
    {"linear_v2", {"X Y Bias"}},
    {"embedding", {"Ids W"}},
    {"rnn", {"Input PreState WeightList SequenceLength", "Out DropoutState State"}},
    {"prelu", {"X Alpha"}},
    {"dropout", {"X Seed dropout_prob"}},
    {"scale", {"X scale"}},
    {"clip", {"X min max"}},
    {"where", {"Condition X Y"}},
    {"nonzero", {"Condition"}},
    {"argmax argmin concat cumsum max mean min prod split_with_num sum", {"X axis"}},
    {"topk argsort", {"X k", "Out Indices"}},
    {"expand reshape", {"X shape"}},
    {"squeeze unsqueeze", {"X axes"}},
    {"split", {"X sections axis"}},
    {"slice strided_slice", {"Input starts ends strides"}},
    {"gather gather_nd index_sample index_select take_along_axis", {"X Index axis"}},
    {"tile", {"X repeat_times"}},
    {"roll", {"X shifts"}},
    {"pad3d", {"X paddings"}},
    {"bicubic_interp bilinear_interp linear_interp nearest_interp trilinear_interp",
     {"X OutSize SizeTensor Scale"}},
    {"grid_sample", {"X Grid"}},
    {"roi_align", {"X ROIs RoisNum"}},
    {"arange", {"Start End Step"}},
    {"full_like", {"X value"}},
    {"full_with_tensor", {"value shape"}},
    {"gaussian uniform", {"shape"}},
    {"full_batch_size_like numel shape shape64", {"Input"}},
    {"yolo_box", {"X ImgSize"}},
    {"anchor_generator density_prior_box prior_box", {"Input Image"}},
    {"multiclass_nms3 matrix_nms", {"BBoxes Scores RoisNum"}},
    {"generate_proposals", {"Scores BboxDeltas ImShape Anchors Variances"}},
});

void name_each(std::vector<Slot>& slots, std::string_view list) {
  const std::vector<std::string> names = split(list, " ");
  for (size_t i = 0; i < slots.size(); ++i)
    slots[i].name = i < names.size() ? names[i] : std::to_string(i);
}

}  // namespace

void name_slots(Operation& operation) {
  const Signature signature = entry_or(signatures, operation.type, {});
  name_each(operation.inputs, signature.inputs);
  name_each(operation.outputs, signature.outputs);
  operation.type = replace_all(entry_or(older_types, operation.type, "*"), "*", operation.type);
}

}  // namespace infermeter::paddle
