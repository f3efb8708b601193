// The libFuzzer target for every reader of users' files. The first byte picks the reader, which may
// only succeed or throw InputError.

#include <array>
#include <cstdint>

#include "base/error.hpp"
#include "base/writing.hpp"
#include "graph/onnx/onnx_file.hpp"
#include "inputs/cast.hpp"
#include "inputs/dataset/data_set.hpp"
#include "inputs/dataset/image.hpp"
#include "inputs/input_spec.hpp"
#include "inputs/members.hpp"
#include "predict/imports/slim_table.hpp"
#include "predict/imports/timing_csv.hpp"
#include "predict/profile_file.hpp"
#include "result/result_json.hpp"
#include "sources/paddle/paddle_file.hpp"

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

// Opens the bytes as a data set of any format, or as the labels of three samples.
void use_data_set(const Blob& bytes, bool as_labels) {
  static Scratch scratch;
  const auto save = [](std::string_view name, std::string_view content) {
    std::filesystem::remove(scratch.folder() / name);
    AtomicFile file(scratch.folder() / name);
    file.write(content);
    file.commit(Durability::scratch);
    return (scratch.folder() / name).string();
  };
  static const std::string samples = save("samples", "1,2,3\n4,5,6\n7,8,9\n");
  const std::string path = save("data", bytes.view());
  const DataSet data(as_labels ? DataRequest{samples, path} : DataRequest{path},
                     {{"x", ElementType::float32, {3}}, {"ids", ElementType::int8, {2, -1, 4}}},
                     scratch);
  use_all(data.read(std::array{int64_t{0}, data.size() - 1}));
  data.check_labels(3);
}

void use_image(const Blob& bytes) {
  // Larger ones are sound, but too slow to fuzz.
  const auto [height, width] = decode_image(bytes.view(), Decode::header).size;
  if (height * width > 1'000'000) return;
  resize(with_channels(decode_image(bytes.view(), Decode::pixels), 1), {3, 5});
}

constexpr auto readers = std::to_array<void (*)(const Blob&)>({
    [](const Blob& bytes) { use(decode_array(locate_npy(bytes, ArraySize::one_input))); },
    [](const Blob& bytes) {
      for (const Member& member : list_archive(bytes, nullptr)) use(decode_array(member.load()));
    },
    [](const Blob& bytes) { use_all(parse_json_tensors(bytes.view())); },
    [](const Blob& bytes) { parse_input_spec(bytes.view(), "spec.csv"); },
    [](const Blob& bytes) { use(parse_onnx_tensor(bytes, nowhere).second); },
    [](const Blob& bytes) { use_all(parse_onnx(bytes, nowhere).model.graph.weights); },
    [](const Blob& bytes) { write_result_json(parse_result_json(bytes.view())); },
    [](const Blob& bytes) { use(decode_array(locate_idx(bytes))); },
    [](const Blob& bytes) { use_data_set(bytes, false); },
    [](const Blob& bytes) { use_data_set(bytes, true); },
    use_image,
    [](const Blob& bytes) { write_profile(parse_profile(bytes.view())); },
    [](const Blob& bytes) { parse_timing_csv(bytes.view()); },
    [](const Blob& bytes) { parse_paddle(bytes.view()); },
    [](const Blob& bytes) { parse_slim_table(bytes.view(), "a_threads_4.pkl"); },
    [](const Blob& bytes) { parse_slim_key(bytes.view()); },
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
