#include "inputs/dataset/array.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/signals.hpp"
#include "inputs/unpack.hpp"
#include "inputs/values.hpp"

namespace infermeter {
namespace {

// Linux may map this much around a page that is read.
constexpr size_t window_bytes = size_t{2} << 20U;
constexpr size_t most_windows = 2;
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
      bytes += source.view((column * rows + first) * array.width, count * array.width);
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

std::string_view Pager::mapped(size_t offset, size_t size) const {
  if (resident_windows_.size() > most_windows) release();
  for (size_t window = offset / window_bytes; window * window_bytes < offset + size; ++window)
    add_new(resident_windows_, window);
  return bytes_.view().substr(offset, size);
}

// A window for each of many places would be much memory, so those are read through small copies.
std::string_view Pager::view(size_t offset, size_t size, size_t places) const {
  if (places <= most_windows) return mapped(offset, size);
  const size_t piece = std::bit_floor(std::clamp<size_t>(4 * block_bytes / places, 4096, 65536));
  if (size > piece / 4) return mapped(offset, size);
  if (copies_.size() > 2 * places) copies_.clear();
  const size_t index = offset / piece;
  Copy& copy = copies_[index];
  if (offset < copy.offset || offset + size > copy.offset + copy.bytes.size()) {
    copy = {index * piece, std::string(mapped(index * piece, piece + size))};
    const auto before = copies_.find(index - 1);
    if (before != copies_.end() && before->second.last_end == offset) copies_.erase(before);
  }
  copy.last_end = offset + size;
  return std::string_view(copy.bytes).substr(offset - copy.offset, size);
}

void Pager::release() const {
  if (resident_windows_.empty()) return;
  // The bytes need not start where a window of their file does.
  const auto [first, last] = std::ranges::minmax(resident_windows_);
  const size_t start = first - std::min<size_t>(first, 1);
  bytes_.slice(start * window_bytes, (last + 2 - start) * window_bytes).release_pages();
  resident_windows_.clear();
}

Array::Array(StoredArray stored, Scratch& scratch)
    : stored_(in_row_major_order(std::move(stored), scratch)), pager_(stored_.bytes) {}

Array::Array(const Tensor& tensor) : stored_(stored_form(tensor)), pager_(stored_.bytes) {}

std::string_view Array::stored_rows(int64_t first, int64_t count, int64_t length,
                                    size_t places) const {
  const size_t row_bytes = stored_.width * length;
  if (first < 0 || (first + count) * row_bytes > stored_.bytes.size())
    throw RunError("index outside a data set");
  return pager_.view(first * row_bytes, count * row_bytes, places);
}

Tensor Array::rows(std::span<const int64_t> indices, int64_t length) const {
  size_t stretches = 0;
  for_each_stretch(indices, [&](size_t, int64_t) { ++stretches; });
  std::string bytes;
  bytes.reserve(indices.size() * stored_.width * length);
  for_each_stretch(indices, [&](size_t at, int64_t count) {
    bytes += stored_rows(indices[at], count, length, stretches);
  });
  StoredArray part = stored_;
  part.shape = {std::ssize(indices), length};
  part.bytes = Blob(std::move(bytes));
  return decode_array(part);
}

std::vector<int64_t> Array::integers(std::span<const int64_t> indices) const {
  const Tensor list = rows(indices, 1);
  if (list.type == ElementType::int64) {
    std::vector<int64_t> numbers(indices.size());
    std::ranges::copy(list.bytes.view(), reinterpret_cast<char*>(numbers.data()));
    return numbers;
  }
  std::vector<double> numbers(indices.size());
  load_values(list.type, list.bytes.data(), numbers);
  return {numbers.begin(), numbers.end()};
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
