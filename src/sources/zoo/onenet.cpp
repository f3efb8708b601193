#include <cmath>

#include "sources/zoo/families.hpp"

namespace infermeter {

void build_onenet(GraphBuilder& builder) {
  constexpr int64_t code = 32;
  constexpr int64_t state = 256;
  // The gain is the factor on the signal's power. Below 2, it lets the state forget.
  const auto dense = [&](const std::string& value, int64_t from, int64_t to, double gain) {
    const double deviation = std::sqrt(gain / static_cast<double>(from));
    return builder.add("Gemm",
                       {value, builder.random({to, from}, deviation), builder.random({to}, 0.02)},
                       {{"transB", int64_t{1}}});
  };
  const auto layer = [&](const std::string& value, int64_t from, int64_t to, double gain = 2) {
    return builder.add("Relu", {dense(value, from, to, gain)});
  };
  const std::string packet = builder.input("x", ElementType::float32, {-1, 8});
  const std::string joined =
      builder.add("Concat",
                  {layer(layer(packet, 8, code), code, code),
                   builder.input("state", ElementType::float32, {-1, state})},
                  {{"axis", int64_t{1}}});
  const std::string logits = dense(layer(layer(joined, code + state, 64), 64, 64), 64, 2, 1);
  builder.output(logits, "logits", ElementType::float32, {-1, 2});
  builder.output(layer(layer(joined, code + state, state), state, state, 1), "state_out",
                 ElementType::float32, {-1, state});
}

}  // namespace infermeter
