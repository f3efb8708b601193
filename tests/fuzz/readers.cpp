// The libFuzzer target for every reader of users' files. The first byte picks the reader, which may
// only succeed or throw InputError.

#include <array>
#include <cstdint>

#include "base/error.hpp"
#include "data/cast.hpp"
#include "data/input_spec.hpp"
#include "data/json_tensors.hpp"
#include "data/npy.hpp"
#include "model/onnx_file.hpp"
#include "record/result_json.hpp"

namespace infermeter {
namespace {

// Reads every element, so that a tensor whose shape and bytes disagree is caught.
void use(const Tensor& tensor) { cast_tensor(tensor, ElementType::float64, "it"); }

template <class Named>
void use_all(const Named& tensors) {
  for (const auto& entry : tensors) use(entry.second);
}

// External data would be looked for beside this path, where nothing can be.
const Path nowhere = "/dev/null/model.onnx";

constexpr auto readers = std::to_array<void (*)(const Blob&)>({
    [](const Blob& bytes) { use(parse_npy(bytes)); },
    [](const Blob& bytes) { use_all(parse_npz(bytes)); },
    [](const Blob& bytes) { use_all(parse_json_tensors(bytes.view())); },
    [](const Blob& bytes) { parse_input_spec(bytes.view(), "spec.csv"); },
    [](const Blob& bytes) { use(parse_onnx_tensor(bytes, nowhere).second); },
    [](const Blob& bytes) { use_all(parse_onnx(bytes, nowhere).model.graph.weights); },
    [](const Blob& bytes) { write_result_json(parse_result_json(bytes.view())); },
});

}  // namespace
}  // namespace infermeter

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls this name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace infermeter;
  if (size == 0) return 0;
  try {
    readers.at(data[0] % readers.size())(Blob(std::string(data + 1, data + size)));
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
