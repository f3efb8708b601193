#include "prepare/workload/input_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "inputs/input_spec.hpp"
#include "inputs/tensor_files.hpp"

namespace infermeter {

std::string path_for_batch(const std::string& path, int64_t batch) {
  if (batch <= 0 && contains(path, batch_placeholder)) {
    throw InputError(quote(path) + " holds {batch}, so it needs --batch with a size");
  }
  return replace_all(path, batch_placeholder, std::to_string(batch));
}

bool InputRequest::depends_on_batch() const {
  return contains(spec_file + join(files, " "), batch_placeholder);
}

InputOptions InputRequest::load(int64_t batch, std::vector<Path>& paths) const {
  InputOptions loaded = options;
  if (!spec_file.empty()) {
    const Path& path = paths.emplace_back(path_for_batch(spec_file, batch));
    loaded.spec = parse_input_spec(map_file(path).view(), path);
  }
  for (const std::string& file : files) {
    GivenFiles given = read_inputs(path_for_batch(file, batch));
    append(loaded.given, std::move(given.tensors));
    append(paths, std::move(given.paths));
  }
  return loaded;
}

std::string fingerprint_of(const InputOptions& options) {
  std::string text = fmt::format("{} {} {}", options.shapes, options.values, options.seed);
  for (const auto& [name, range] : options.ranges)
    text += fmt::format(" {}={}..{}", name, range.low, range.high);
  for (const auto& [name, axis] : options.batch_axes)
    text += fmt::format(" {}@{}", name, axis.value_or(INT64_MIN));
  for (const SpecRow& row : options.spec) text += fmt::format(" {}:{}", row.name, row.shape);
  for (const GivenTensor& given : options.given) {
    text += fmt::format(" {} {} {} {}", given.name, given.tensor.shape, digest(given.tensor.bytes),
                        given.tensor.strings);
  }
  return text;
}

}  // namespace infermeter
