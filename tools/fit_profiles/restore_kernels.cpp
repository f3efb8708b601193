#include "restore_kernels.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/shape.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

using Words = std::vector<std::string>;

constexpr int64_t float_bytes = 4;
constexpr int64_t most_omitted = 16;

struct Image {
  int64_t channels = 1;
  int64_t size = 1;

  int64_t elements() const { return channels * size * size; }
};

KernelSpec spec_between(std::string type, Image in, Image out) {
  return {.type = std::move(type),
          .in_channels = in.channels,
          .out_channels = out.channels,
          .in_height = in.size,
          .in_width = in.size,
          .out_height = out.size,
          .out_width = out.size,
          .read_bytes = in.elements() * float_bytes,
          .written_bytes = out.elements() * float_bytes};
}

KernelSpec windowed(std::string type, const ListedKernel& row, Image in, Image out) {
  KernelSpec spec = spec_between(std::move(type), in, out);
  spec.window_height = spec.window_width = row.window;
  spec.stride = row.stride;
  return spec;
}

KernelSpec product(std::string type, const ListedKernel& row, Image in, Image out, int64_t groups) {
  KernelSpec spec = windowed(std::move(type), row, in, out);
  const int64_t depth = row.window * row.window * in.channels / groups;
  spec.groups = groups;
  spec.weight_bytes = element_count(Shape{depth, out.channels, float_bytes});
  spec.flops = element_count(Shape{2, depth, out.elements()});
  return spec;
}

KernelSpec listed_spec(const ListedKernel& row, Image in) {
  const std::string& op = row.operation;
  const Image out{row.filters, row.out_size};
  if (op == "CONV_2D") {
    return product(row.window == 1 ? "Pointwise" : (in.channels < 8 ? "StemConv" : "Conv"), row, in,
                   out, 1);
  }
  if (op == "CONV_2D_GROUP") return product("GroupedConv", row, in, out, row.groups);
  if (op == "DEPTHWISE_CONV_2D") {
    return product("Depthwise", row, in, {in.channels * row.filters, out.size}, in.channels);
  }
  if (op == "FULLY_CONNECTED") return product("Dense", row, in, out, 1);
  if (op == "MEAN") return spec_between("ReduceMean", in, {in.channels, 1});
  if (op == "MAX_POOL_2D") return windowed("MaxPool", row, in, {in.channels, out.size});
  if (op == "AVERAGE_POOL_2D") return windowed("AveragePool", row, in, {in.channels, out.size});
  if (op == "CONCATENATION") return spec_between("Concat", out, out);
  throw InputError("the kernel file has the operation " + quote(op) +
                   ", which is not known; use the file as it was published");
}

class Restorer {
 public:
  explicit Restorer(bool is_gpu) : is_gpu_(is_gpu) {}

  void add(const ListedKernel& row) {
    int64_t omitted = std::min(row.node - next_node_, most_omitted);
    Image in{row.in_channels, row.in_size};
    // An input of a size that nothing has made comes from a Pad.
    const bool is_padded = omitted > 0 && in.size > 1 && !sizes_.contains(in.size);
    if (is_padded) {
      --omitted;
      const auto above = sizes_.lower_bound(in.size);
      in.size = above == sizes_.begin() ? std::min(in.size, row.out_size * row.stride)
                                        : *std::prev(above);
    }
    if (omitted > 0 && !kernels_.empty()) add_omitted(omitted);
    // Every depthwise convolution of the data has one, so their own prices hold it.
    if (is_padded && row.operation != "DEPTHWISE_CONV_2D") {
      kernels_.push_back(spec_between("Pad", in, {in.channels, row.in_size}));
    }
    kernels_.push_back(listed_spec(row, in));
    value_ = {kernels_.back().out_channels, kernels_.back().out_width};
    if (row.operation == "MEAN") averaged_ = in;
    is_gate_ = row.operation == "CONV_2D" && value_.size == 1 && !row.linked.empty() &&
               value_.channels == averaged_.channels;
    is_open_ = row.linked.empty() ? row.operation.ends_with("POOL_2D") : row.linked.back() == "add";
    sizes_.insert({in.size, value_.size});
    add_steps(row.linked, false);
    next_node_ = row.node + 1 + std::ssize(row.linked);
  }

  std::vector<KernelSpec> finish() { return std::move(kernels_); }

 private:
  // The number of omitted nodes, and what came before them, tell what they were.
  void add_omitted(int64_t count) {
    const Words sum = {"add", "relu"};
    const Words normalisation = {"mul", "add", "relu"};
    if (is_gate_) {
      // Squeeze and excitation scales what it averaged. A residual sum may follow.
      value_ = averaged_;
      add_steps({"mul"}, true);
      if (count >= 3) add_steps(sum, false);
      if (count >= 5) add_steps(normalisation, false);
    } else if (is_open_ && count == 3) {
      add_steps(normalisation, true);
    } else {
      // These resize or crop a branch, which may then join another.
      kernels_.insert(kernels_.end(), count >= 3 ? count - 2 : count,
                      spec_between("Slice", value_, value_));
      if (count >= 3) add_steps(sum, true);
    }
  }

  void add_steps(const Words& steps, bool starts_kernel) {
    for (size_t i = 0; i < steps.size(); ++i, starts_kernel = false) {
      std::string type = type_of(steps[i]);
      if (type == "Mul" && i + 1 < steps.size() && steps[i + 1] == "add") {
        type = "BatchNormalization";
        ++i;
      }
      if (!type.empty() && (starts_kernel || !is_gpu_)) {
        kernels_.push_back(spec_between(type, value_, value_));
        if (type == "Add") kernels_.back().read_bytes *= 2;
      } else if (type == "Add") {
        ++kernels_.back().side_inputs;
      }
    }
  }

  // Empty for a clamp, which is part of the operator before it.
  static std::string type_of(const std::string& step) {
    if (step == "add") return "Add";
    if (step == "mul") return "Mul";
    if (step == "sigmoid") return "Sigmoid";
    return step == "hard_swish" ? "HardSwish" : "";
  }

  bool is_gpu_;
  std::vector<KernelSpec> kernels_;
  int64_t next_node_ = 0;
  std::set<int64_t> sizes_;
  Image value_;           // the last result
  Image averaged_;        // the input of the last mean
  bool is_gate_ = false;  // whether the last result has a factor for each channel of that
  bool is_open_ = false;  // whether it is a sum or a pooling with no activation yet
};

}  // namespace

std::vector<KernelSpec> restore_kernels(const PublishedNetwork& network, bool is_gpu) {
  Restorer restorer(is_gpu);
  for (const ListedKernel& row : network.kernels) restorer.add(row);
  return restorer.finish();
}

}  // namespace infermeter
