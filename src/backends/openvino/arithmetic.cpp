#include "backends/openvino/arithmetic.hpp"

#include <pugixml.hpp>

#include <algorithm>
#include <array>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr const char* emulated_bf16 = "emulated bf16";
constexpr std::array narrowest_first = {"int8", "bf16", emulated_bf16, "fp16", "fp32"};

const std::map<std::string, std::string> precisions = {
    {"f32", "fp32"},  {"fp32", "fp32"}, {"f16", "fp16"}, {"fp16", "fp16"},
    {"bf16", "bf16"}, {"i8", "int8"},   {"u8", "int8"}};

// A kernel's name ends with the type of its first operand, as in `brgconv_avx2_1x1_f32`. A loop's
// begins with `unknown`, and its operand says nothing of its body.
std::string precision_in(std::string_view exec_type) {
  const std::vector<std::string> words = split(lower(exec_type), "_");
  return words.front() == "unknown" ? "" : entry_or(precisions, words.back(), "");
}

// oneDNN's other kernels have the same names when they emulate bf16.
bool needs_bf16_instructions(std::string_view exec_type) {
  return precision_in(exec_type) == "bf16" &&
         (exec_type.starts_with("brg") || contains(exec_type, "acl"));
}

// The plugin generates one kernel, a Subgraph, for a chain of small products such as a perceptron.
// That quantises its own input, so its name says fp32 though it multiplies integers.
std::set<std::string> find_integer_subgraphs(const std::string& graph) {
  pugi::xml_document document;
  document.load_buffer(graph.data(), graph.size());
  std::set<std::string> names;
  for (const pugi::xpath_node& found :
       document.select_nodes("/net/layers/layer[@type='Subgraph'][body/layers/layer[@type='MatMul']"
                             "/input/port[1][@precision='U8' or @precision='I8']]")) {
    names.emplace(found.node().attribute("name").value());
  }
  return names;
}

}  // namespace

void for_each_node(const OpenVinoApi& api, ov_infer_request_t* request,
                   const std::function<void(const ov_profiling_info_t&)>& visit) {
  ov_profiling_info_list_t list{};
  api.check(api.infer_request_get_profiling_info(request, &list));
  const OpenVinoApi::Handle<ov_profiling_info_list_t> owner(&list, api.profiling_info_list_free);
  std::ranges::for_each(std::span(list.profiling_infos, list.size), visit);
}

Arithmetic::Arithmetic(const OpenVinoApi& api, const CompiledModel& model,
                       ov_infer_request_t* request)
    // Unlike the plugin's capabilities, this names the instructions that oneDNN may use.
    : has_bf16_instructions_(contains(model.property("RUNTIME_REQUIREMENTS"), "bfloat16")) {
  bool has_subgraphs = false;
  for_each_node(api, request, [&](const ov_profiling_info_t& node) {
    has_subgraphs |= std::string_view(node.node_type) == "Subgraph";
    has_bf16_instructions_ |= needs_bf16_instructions(node.exec_type);
  });
  if (has_subgraphs) integer_subgraphs_ = find_integer_subgraphs(model.graph());

  std::set<std::string> seen;
  for_each_node(api, request, [&](const ov_profiling_info_t& node) {
    if (const Kernel kernel = kernel_of(node); is_product(kernel)) seen.insert(kernel.precision);
  });
  const auto* narrowest =
      std::ranges::find_if(narrowest_first, [&](const char* name) { return seen.contains(name); });
  if (narrowest != narrowest_first.end()) of_products_ = *narrowest;
}

Kernel Arithmetic::kernel_of(const ov_profiling_info_t& node) const {
  if (integer_subgraphs_.contains(node.node_name))
    return {node.node_name, "MatMulSubgraph", "int8"};
  Kernel kernel{node.node_name, node.node_type, precision_in(node.exec_type)};
  if (kernel.precision == "bf16" && !has_bf16_instructions_) kernel.precision = emulated_bf16;
  return kernel;
}

bool Arithmetic::is_product(const Kernel& kernel) {
  return contains(kernel.op, "Convolution") || kernel.op.starts_with("FullyConnected") ||
         kernel.op.starts_with("MatMul");
}

}  // namespace infermeter
