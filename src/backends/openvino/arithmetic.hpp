#pragma once

#include <set>

#include "backends/openvino/compiled_model.hpp"

namespace infermeter {

/// Calls `visit` with each node of a request. It need not have run, nor have counters.
void for_each_node(const OpenVinoApi& api, ov_infer_request_t* request,
                   const std::function<void(const ov_profiling_info_t&)>& visit);

/// What the kernels of a compiled model compute in, whatever precision was asked for.
class Arithmetic {
 public:
  Arithmetic(const OpenVinoApi& api, const CompiledModel& model, ov_infer_request_t* request);

  /// A node as a kernel, with no time.
  Kernel kernel_of(const ov_profiling_info_t& node) const;
  /// The narrowest precision among the convolutions and matrix products; empty when none shows one.
  const std::string& of_products() const { return of_products_; }
  static bool is_product(const Kernel& kernel);

 private:
  std::set<std::string> integer_subgraphs_;
  bool has_bf16_instructions_ = false;
  std::string of_products_;
};

}  // namespace infermeter
