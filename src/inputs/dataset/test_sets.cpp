#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "inputs/dataset/reading.hpp"

namespace infermeter {
namespace {

Shape sample_shape(const Tensor& tensor, bool is_batch) {
  return {tensor.shape.begin() + (is_batch && !tensor.shape.empty() ? 1 : 0), tensor.shape.end()};
}

StoredArray joined(std::vector<Tensor> parts, bool are_batches, Scratch& scratch) {
  if (parts.size() == 1) return stored_form(parts.front());
  int64_t count = 0;
  for (Tensor& part : parts) {
    if (!are_batches) part.shape.insert(part.shape.begin(), 1);
    count += part.shape.front();
  }
  if (parts.front().type == ElementType::string) return stored_form(concatenate(parts, 0));
  Spool spool(scratch);
  for (const Tensor& part : parts) {
    spool.write(part.bytes.view());
    part.bytes.release_pages();
  }
  Tensor all{parts.front().type, parts.front().shape, spool.finish(), {}};
  all.shape.front() = count;
  return stored_form(all);
}

}  // namespace

bool is_onnx_test_data(const Path& path) {
  std::error_code error;
  if (!std::filesystem::is_directory(path, error)) return lower(path.extension().string()) == ".pb";
  for (std::filesystem::directory_iterator at(path, error), end; !error && at != end;
       at.increment(error)) {
    const std::string name = at->path().filename();
    if (name.starts_with("test_data_set_") || (name.starts_with("input_") && name.ends_with(".pb")))
      return true;
  }
  return false;
}

StoredSamples join_test_sets(const std::vector<GivenTensor>& tensors, Reading& reading) {
  const auto width =
      static_cast<size_t>(std::ranges::count(tensors, false, &GivenTensor::continues));
  std::vector<bool> are_batches(width);
  for (size_t at = 0; at < width; ++at) {
    const size_t input = reading.find(tensors[at].name).value_or(tensors[at].position.value_or(0));
    are_batches[at] = input < reading.inputs.size() &&
                      tensors[at].tensor.shape.size() > reading.inputs[input].shape.size();
  }
  std::vector<std::vector<Tensor>> parts(width);
  int64_t left_out = 0;
  for (size_t set = 0; set < tensors.size(); set += width) {
    bool is_like_the_first = true;
    for (size_t at = 0; at < width; ++at) {
      if (set + at >= tensors.size() || tensors[set + at].position != tensors[at].position)
        throw InputError("its sets do not all hold the same input files");
      const Tensor& first = tensors[at].tensor;
      const Tensor& tensor = tensors[set + at].tensor;
      is_like_the_first &=
          tensor.type == first.type && tensor.shape.size() == first.shape.size() &&
          sample_shape(tensor, are_batches[at]) == sample_shape(first, are_batches[at]);
    }
    left_out += is_like_the_first ? 0 : 1;
    for (size_t at = 0; is_like_the_first && at < width; ++at)
      parts[at].push_back(tensors[set + at].tensor);
  }
  if (left_out > 0) {
    reading.doubts.push_back(
        fmt::format("{} cannot be used, since the sizes differ from the first one's; pad the sets "
                    "to one size, or give each size a folder and a run of its own",
                    plural(left_out, "test data set")));
  }
  StoredSamples source;
  for (size_t at = 0; at < width; ++at) {
    source.members.push_back(
        {tensors[at].name, tensors[at].position,
         [array = joined(parts[at], are_batches[at], reading.scratch)] { return array; }});
  }
  return source;
}

}  // namespace infermeter
