// Convolutions, pools and the other operators that work on the axes of an image.

#include <algorithm>

#include "sources/paddle/rules.hpp"

namespace infermeter::paddle {
namespace {

int64_t spatial_rank(const Call& call) {
  require(call.rank() >= 3);
  return call.rank() - 2;
}

// ONNX's rules of inference divide by some of these, and multiply the rest.
Ints bounded(Ints values, int64_t least) {
  for (const int64_t value : values) require(value >= least && value <= INT32_MAX);
  return values;
}

Ints per_axis(const Call& call, std::string_view names, int64_t otherwise) {
  Ints values = call.ints(names);
  if (values.size() <= 1) values.resize(spatial_rank(call), call.integer(names, otherwise));
  require(std::ssize(values) == spatial_rank(call));
  return bounded(values, otherwise);
}

// Paddle lists each axis's two pads together, where ONNX has all the leading ones first.
Attributes window(const Call& call) {
  Attributes attributes = {{"strides", per_axis(call, "strides", 1)}};
  const std::string algorithm = call.text("padding_algorithm");
  const int64_t axes = spatial_rank(call);
  const Ints given = algorithm == "VALID" ? Ints(2 * axes) : bounded(call.ints("paddings"), 0);
  const bool two_sided = std::ssize(given) == 2 * axes;
  if (algorithm == "SAME") {
    attributes["auto_pad"] = std::string("SAME_UPPER");
    return attributes;
  }
  Ints pads;
  for (const int64_t side : {0, 1}) {
    for (int64_t axis = 0; axis < axes; ++axis)
      pads.push_back(two_sided ? given[2 * axis + side] : per_axis(call, "paddings", 0)[axis]);
  }
  attributes["pads"] = pads;
  return attributes;
}

Attributes filter_window(const Call& call) {
  require(call.rank("Filter") == call.rank());
  const Shape& filter = call.shape("Filter");
  Attributes attributes = window(call);
  const bool same = attributes.contains("auto_pad");
  attributes["dilations"] = same ? Ints(spatial_rank(call), 1) : per_axis(call, "dilations", 1);
  attributes["group"] = bounded({call.integer("groups", 1)}, 1).front();
  if (is_known(filter))
    attributes["kernel_shape"] = bounded(Ints(filter.begin() + 2, filter.end()), 1);
  return attributes;
}

Value convolution(Call& call) {
  const auto [image, filter] = factors(call, "Input", "Filter");
  std::vector<Value> inputs = {channels_first(call, image), filter};
  if (call.has("Bias")) inputs.push_back(call.in("Bias"));
  Attributes attributes = filter_window(call);
  const bool transposed = call.type().ends_with("transpose");
  if (transposed && call.list("output_size").size > 0) {
    attributes["output_shape"] = per_axis(call, "output_size", 1);
    attributes.erase("pads");
  } else if (transposed) {
    attributes["output_padding"] = per_axis(call, "output_padding", 0);
  }
  Value result =
      own_layout(call, call.add(transposed ? "ConvTranspose" : "Conv", inputs, attributes));
  if (call.has("ResidualData")) result = call.add("Add", {result, call.in("ResidualData")});
  return fused_activation(call, result);
}

Value deformable_convolution(Call& call) {
  std::vector<Value> inputs = {call.in("Input"), call.in("Filter"), call.in("Offset")};
  if (call.has("Mask")) inputs.insert(inputs.end(), {"", call.in("Mask")});
  Attributes attributes = filter_window(call);
  attributes["offset_group"] = call.integer("deformable_groups", 1);
  return call.add("DeformConv", inputs, attributes);
}

// The one window that gives an adaptive pool's size. It is exact where the sizes divide.
Attributes adaptive_window(const Call& call, const Ints& target) {
  Ints kernel;
  Ints strides;
  for (size_t axis = 0; axis < target.size(); ++axis) {
    const int64_t size = call.shape().at(axis + (has_channels_last(call) ? 1 : 2));
    require(size >= target[axis]);
    strides.push_back(size / target[axis]);
    kernel.push_back(size - (target[axis] - 1) * strides.back());
  }
  return {{"kernel_shape", kernel}, {"strides", strides}};
}

Value pool(Call& call) {
  const bool averages = call.text("pooling_type") == "avg";
  const std::string op = averages ? "AveragePool" : "MaxPool";
  const Value image = channels_first(call, call.in());
  const auto global = [&] { return own_layout(call, call.add("Global" + op, {image})); };
  if (call.flag("global_pooling")) return global();
  const Ints kernel = per_axis(call, "ksize kernel_size", 1);
  if (call.flag("adaptive")) {
    if (element_count(kernel) == 1) return global();
    return own_layout(call, call.add(op, {image}, adaptive_window(call, kernel)));
  }
  Attributes attributes = window(call);
  attributes["kernel_shape"] = kernel;
  attributes["ceil_mode"] = int64_t{call.flag("ceil_mode")};
  if (averages) attributes["count_include_pad"] = int64_t{call.number("exclusive", 1) == 0};
  return own_layout(call, call.add(op, {image}, attributes));
}

Value interpolate(Call& call) {
  const int64_t count = spatial_rank(call);
  const int64_t first = has_channels_last(call) ? 1 : 2;
  const bool nearest = call.type().starts_with("nearest");
  const bool shifted = !nearest && call.integer("align_mode", 1) == 0;
  const Attributes attributes = {
      {"axes", int_range(first, first + count)},
      {"mode", std::string(nearest                          ? "nearest"
                           : contains(call.type(), "cubic") ? "cubic"
                                                            : "linear")},
      {"coordinate_transformation_mode", std::string(call.flag("align_corners") ? "align_corners"
                                                     : shifted                  ? "half_pixel"
                                                                                : "asymmetric")}};
  const auto resize = [&](const Value& scales, const Value& sizes) {
    std::vector<Value> inputs = {call.in(), "", scales};
    if (!sizes.empty()) inputs.push_back(sizes);
    return call.add("Resize", inputs, attributes);
  };
  if (call.has("SizeTensor OutSize")) return resize("", call.list("SizeTensor OutSize").value);
  if (call.has("Scale")) {
    const Value scales = call.cast(call.in("Scale"), call.in_type("Scale"), ElementType::float32);
    return resize(call.add("Expand", {scales, call.constant(Ints{count})}), "");
  }
  if (const auto scales = call.numbers("scale"); !scales.empty() && scales[0] > 0) {
    const auto scale = [&](int64_t axis) { return scales.at(scales.size() == 1 ? 0 : axis); };
    return resize(call.constant(make_tensor(ElementType::float32, {count}, scale)), "");
  }
  require(count <= 3);
  const Ints sizes = {call.integer("out_d", 0), call.integer("out_h", 0), call.integer("out_w", 0)};
  return resize("", call.constant(bounded(Ints(sizes.end() - count, sizes.end()), 1)));
}

Value shuffle_channels(Call& call) {
  require(call.rank() == 4);
  const Value image = channels_first(call, call.in());
  const Value head = call.constant(Ints{0, call.integer("group groups", 1), -1});
  const Value target = call.concat({head, call.sizes(image, 2, 4)});
  const Value mixed = call.transpose(call.add("Reshape", {image, target}), {0, 2, 1, 3, 4});
  return own_layout(call, call.add("Reshape", {mixed, call.sizes(image, 0, 4)}));
}

Value shuffle_pixels(Call& call) {
  const bool grows = call.type() == "pixel_shuffle";
  Attributes attributes = {
      {"blocksize", bounded({call.integer("upscale_factor downscale_factor", 1)}, 1).front()}};
  if (grows) attributes["mode"] = std::string("CRD");
  return own_layout(call, call.add(grows ? "DepthToSpace" : "SpaceToDepth",
                                   {channels_first(call, call.in())}, attributes));
}

// Which image each box belongs to changes no size and no cost.
Value align_regions(Call& call) {
  const Value boxes = call.in("ROIs");
  const Value images =
      call.add("ConstantOfShape", {call.sizes(boxes, 0, 1)}, {{"value", make_int_list({0})}});
  return call.add("RoiAlign", {call.in(), boxes, images},
                  {{"output_height", call.integer("pooled_height", 1)},
                   {"output_width", call.integer("pooled_width", 1)}});
}

}  // namespace

bool has_channels_last(const Call& call) {
  return call.rank() > 2 && call.text("data_format data_layout").ends_with('C');
}

Value channels_first(Call& call, const Value& value) {
  if (!has_channels_last(call)) return value;
  Ints order = int_range(0, call.rank());
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return call.transpose(value, order);
}

Value own_layout(Call& call, const Value& value) {
  if (!has_channels_last(call)) return value;
  Ints order = int_range(0, call.rank());
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return call.transpose(value, order);
}

Rules image_rules() {
  return by_operator<Rule>({
      {"conv2d conv3d depthwise_conv2d conv2d_transpose conv3d_transpose "
       "depthwise_conv2d_transpose",
       convolution},
      {"deformable_conv deformable_conv_v1", deformable_convolution},
      {"pool2d pool3d max_pool2d_with_index max_pool3d_with_index", pool},
      {"bicubic_interp bicubic_interp_v2 bilinear_interp bilinear_interp_v2 linear_interp "
       "linear_interp_v2 nearest_interp nearest_interp_v2 trilinear_interp trilinear_interp_v2",
       interpolate},
      {"shuffle_channel channel_shuffle", shuffle_channels},
      {"pixel_shuffle pixel_unshuffle", shuffle_pixels},
      {"roi_align", align_regions},
      {"grid_sampler",
       [](Call& call) { return call.add("GridSample", {call.in(), call.in("Grid")}); }},
  });
}

}  // namespace infermeter::paddle
