#include "backends/openvino/counters.hpp"

#include <algorithm>
#include <numeric>

#include "base/text.hpp"

namespace infermeter {
namespace {

// A median resists a disturbed run, but past these limits rounding would cost more than that gains.
constexpr int64_t most_single_runs = 16;
constexpr double least_single_ms = 0.05;

const std::map<std::string, std::string> precisions = {
    {"f32", "fp32"},  {"fp32", "fp32"}, {"f16", "fp16"}, {"fp16", "fp16"},
    {"bf16", "bf16"}, {"i8", "int8"},   {"u8", "int8"}};

// A kernel's name ends with the type of its first operand, as in `brgconv_avx2_1x1_f32`. A loop's
// begins with `unknown`, and its operand says nothing of its body.
std::string precision_in(std::string_view exec_type) {
  const std::vector<std::string> words = split(lower(exec_type), "_");
  const auto found = precisions.find(words.back());
  return found == precisions.end() || words.front() == "unknown" ? "" : found->second;
}

template <class Visit>
void for_each_node(const OpenVinoApi& api, ov_infer_request_t* request, const Visit& visit) {
  ov_profiling_info_list_t list{};
  api.check(api.infer_request_get_profiling_info(request, &list));
  const OpenVinoApi::Handle<ov_profiling_info_list_t> owner(&list, api.profiling_info_list_free);
  std::ranges::for_each(std::span(list.profiling_infos, list.size), visit);
}

}  // namespace

void Counters::count_run() {
  if (++runs_ > most_single_runs) return;
  for (const Kernel& kernel : read_means()) {
    std::vector<double>& totals = totals_ms_[kernel.name];
    totals.resize(runs_, 0);
    totals.back() = kernel.ms * static_cast<double>(runs_);
  }
}

std::vector<Kernel> Counters::kernels() const {
  std::vector<Kernel> kernels = read_means();
  if (runs_ < 2) return kernels;
  const auto runs = static_cast<double>(runs_);
  for (Kernel& kernel : kernels) {
    const auto found = totals_ms_.find(kernel.name);
    const std::vector<double> totals = found == totals_ms_.end() ? std::vector{0.0} : found->second;
    kernel.ms = std::max(0.0, (kernel.ms * runs - totals.front()) / (runs - 1));
    if (kernel.ms < least_single_ms || totals.size() < 2) continue;
    std::vector<double> singles(totals.size());
    std::adjacent_difference(totals.begin(), totals.end(), singles.begin());
    kernel.ms = std::max(0.0, median({singles.begin() + 1, singles.end()}));
  }
  return kernels;
}

std::vector<Kernel> Counters::read_means() const {
  std::vector<Kernel> kernels;
  for_each_node(api_, request_, [&](const ov_profiling_info_t& node) {
    // The nodes that were fused into a kernel follow it, and have no implementation of their own.
    if (!kernels.empty() && node.status != ov_profiling_info_t::EXECUTED &&
        std::string_view(node.exec_type) == "undef") {
      kernels.back().name.append(" + ").append(node.node_name);
      return;
    }
    kernels.push_back({node.node_name, node.node_type, precision_in(node.exec_type),
                       static_cast<double>(node.real_time) / 1000});
  });
  // A node whose mean falls below a microsecond is said not to have run.
  std::erase_if(kernels, [&](const Kernel& kernel) {
    return kernel.ms == 0 && !totals_ms_.contains(kernel.name);
  });
  return kernels;
}

std::string precision_of_kernels(const OpenVinoApi& api, ov_infer_request_t* request) {
  std::map<std::string, int64_t> counts;
  for_each_node(api, request, [&](const ov_profiling_info_t& node) {
    const std::string op = lower(node.node_type);
    if (contains(op, "convolution") || op == "fullyconnected" || op == "matmul") {
      ++counts[precision_in(node.exec_type)];
    }
  });
  counts.erase("");
  if (counts.contains("int8")) return "int8";
  const auto most =
      std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; });
  return most == counts.end() ? "" : most->first;
}

}  // namespace infermeter
