#include "inputs/dataset/array.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/signals.hpp"
#include "inputs/unpack.hpp"

namespace infermeter {
namespace {

// Linux maps this much around a page that is read.
constexpr size_t window_bytes = size_t{64} << 10U;
constexpr size_t most_windows = 64;
constexpr size_t block_bytes = size_t{4} << 20U;

// The same rows of every column make a smaller column-major array, which fits in memory.
StoredArray in_row_major_order(StoredArray array, Scratch& scratch) {
  const bool differs = array.column_major && array.shape.size() > 1 && array.bytes.size() > 0;
  array.column_major = false;
  if (!differs) return array;
  const auto rows = static_cast<size_t>(array.shape.front());
  const size_t row_bytes = array.bytes.size() / rows;
  const size_t step = std::max<size_t>(block_bytes / row_bytes, 1);
  const Pager source(array.bytes);
  Spool spool(scratch);
  for (size_t first = 0; first < rows; first += step) {
    const size_t count = std::min(step, rows - first);
    std::string bytes;
    for (size_t column = 0; column < row_bytes / array.width; ++column)
      source.append_to(bytes, (column * rows + first) * array.width, count * array.width);
    StoredArray block{.type = ElementType::uint8,
                      .shape = array.shape,
                      .width = array.width,
                      .column_major = true,
                      .bytes = Blob(std::move(bytes))};
    block.shape.front() = static_cast<int64_t>(count);
    spool.write(decode_array(block).bytes.view());
  }
  array.bytes = spool.finish();
  return array;
}

}  // namespace

void Pager::append_to(std::string& out, size_t offset, size_t size, size_t places) const {
  out += bytes_.view().substr(offset, size);
  for (size_t window = offset / window_bytes; window * window_bytes < offset + size; ++window)
    resident_windows_.insert(window);
  if (resident_windows_.size() <= most_windows + 2 * places) return;
  bytes_.release_pages();
  resident_windows_.clear();
}

Array::Array(StoredArray stored, Scratch& scratch)
    : stored_(in_row_major_order(std::move(stored), scratch)), pager_(stored_.bytes) {}

Array::Array(const Tensor& tensor) : stored_(stored_form(tensor)), pager_(stored_.bytes) {}

Tensor Array::rows(std::span<const int64_t> indices, int64_t length) const {
  const size_t row_bytes = stored_.width * length;
  const auto count = static_cast<int64_t>(stored_.bytes.size() / row_bytes);
  std::vector<std::pair<int64_t, int64_t>> runs;
  for (const int64_t index : indices) {
    if (index < 0 || index >= count) throw RunError("index outside a data set");
    if (runs.empty() || runs.back().second != index) runs.emplace_back(index, index);
    ++runs.back().second;
  }
  std::string bytes;
  bytes.reserve(indices.size() * row_bytes);
  for (const auto& [first, end] : runs)
    pager_.append_to(bytes, first * row_bytes, (end - first) * row_bytes, runs.size());
  StoredArray part = stored_;
  part.shape = {std::ssize(indices), length};
  part.bytes = Blob(std::move(bytes));
  return decode_array(part);
}

std::string Array::digest() const {
  return fmt::format("{} {} {} {}", name_of(type()), format_shape(shape()), stored_.big_endian,
                     infermeter::digest(stored_.bytes));
}

void for_each_run(int64_t count, int64_t length,
                  const std::function<void(std::span<const int64_t>)>& action) {
  constexpr int64_t run_elements = int64_t{1} << 15;
  const int64_t step = std::max<int64_t>(run_elements / length, 1);
  std::vector<int64_t> indices;
  for (int64_t first = 0; first < count; first += step) {
    throw_if_interrupted();
    indices.resize(std::min(step, count - first));
    std::iota(indices.begin(), indices.end(), first);
    action(indices);
  }
}

}  // namespace infermeter
