#include "runtime/steps.hpp"

#include "base/tensor_pack.hpp"
#include "base/text.hpp"

namespace infermeter {

void write_steps(const Path& path, std::span<const TensorMap> steps) {
  TensorMap all;
  for (size_t step = 0; step < steps.size(); ++step) {
    const std::string prefix = std::to_string(step) + "/";
    for (const auto& [name, tensor] : steps[step]) all[prefix + name] = tensor;
  }
  write_pack(path, all);
}

std::vector<TensorMap> read_steps(const Path& path, size_t count) {
  std::vector<TensorMap> steps(count);
  for (auto& [key, tensor] : read_pack(path)) {
    const size_t slash = key.find('/');
    steps.at(parse_int(key.substr(0, slash)).value())[key.substr(slash + 1)] = std::move(tensor);
  }
  return steps;
}

}  // namespace infermeter
