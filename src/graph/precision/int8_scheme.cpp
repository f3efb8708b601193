#include "graph/precision/int8_scheme.hpp"

#include <vector>

#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr double speedup_with_avx2 = 1.5;
// Dot-product instructions do four times as much as float32 ones. This has not been measured.
constexpr double speedup_with_dot_products = 3;

}  // namespace

std::string Int8Scheme::describe(bool has_static, bool has_dynamic) const {
  std::vector<std::string> kinds;
  if (has_static) kinds.emplace_back("static Q/DQ");
  if (has_dynamic) kinds.emplace_back("dynamic");
  return join(kinds, " and ") + (is_symmetric ? ", symmetric int8" : ", uint8") +
         " activations, per-channel int8 weights" +
         (avoids_saturation ? " that cannot saturate" : "");
}

Int8Scheme int8_scheme_for(Int8Kernels kernels, std::string_view device,
                           std::string_view instruction_set) {
  if (device != "cpu" || kernels == Int8Kernels::products) return {.is_symmetric = true};
  const bool saturates = instruction_set == "avx2";
  return {.chains = true,
          .is_integer_only = kernels == Int8Kernels::integer_only,
          .avoids_saturation = saturates,
          .allows_dynamic = kernels == Int8Kernels::integer_only,
          .speedup = saturates ? speedup_with_avx2 : speedup_with_dot_products};
}

}  // namespace infermeter
