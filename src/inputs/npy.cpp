#include "inputs/npy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "base/decode_text.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr int64_t max_strings = int64_t{1} << 24;

const std::map<std::string, ElementType> numeric_types = {
    {"b1", ElementType::boolean}, {"f2", ElementType::float16}, {"f4", ElementType::float32},
    {"f8", ElementType::float64}, {"i1", ElementType::int8},    {"i2", ElementType::int16},
    {"i4", ElementType::int32},   {"i8", ElementType::int64},   {"u1", ElementType::uint8},
    {"u2", ElementType::uint16},  {"u4", ElementType::uint32},  {"u8", ElementType::uint64}};

struct Header {
  std::string code;  // such as f4 or U12
  bool big_endian = false;
  bool column_major = false;
  Shape shape;
  size_t data_offset = 0;
};

// The text of a value in the header's dictionary, without its quotes.
std::string field(const std::string& dictionary, const std::string& key) {
  const size_t colon = dictionary.find(':', dictionary.find("'" + key + "'"));
  const std::string_view value =
      colon == std::string::npos ? "" : trim(std::string_view(dictionary).substr(colon + 1));
  if (value.empty()) throw InputError("its header has no " + key);
  if (value.front() == '\'') return std::string(value.substr(1, value.find('\'', 1) - 1));
  return std::string(value.front() == '(' ? value.substr(0, value.find(')') + 1)
                                          : value.substr(0, value.find_first_of(",}")));
}

Header parse_header(std::string_view bytes) {
  if (!bytes.starts_with(npy_magic)) throw InputError("it is not a NumPy array");
  if (bytes.size() < 12) throw InputError("it is cut off");
  if (bytes[6] < 1 || bytes[6] > 3)
    throw InputError("it has a NumPy format version other than 1 to 3");
  const size_t width = bytes[6] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &bytes[8], width);
  if (length > bytes.size() - 8 - width) throw InputError("it is cut off");
  const std::string dictionary = replace_all(bytes.substr(8 + width, length), "\"", "'");

  const std::string descr = field(dictionary, "descr");
  Header header{.code = descr,
                .big_endian = descr.starts_with('>'),
                .column_major = field(dictionary, "fortran_order").starts_with("True"),
                .data_offset = 8 + width + length};
  if (header.code.find_first_of("<>|=") == 0) header.code.erase(0, 1);
  // Python 2 wrote an L after each size.
  const auto shape = parse_shape(replace_all(field(dictionary, "shape"), "L", ""));
  if (!shape || !is_known(*shape)) throw InputError("its header has no valid shape");
  header.shape = *shape;
  return header;
}

std::string to_row_major(std::string_view bytes, const Shape& shape, size_t width) {
  std::string result;
  result.reserve(bytes.size());
  for (int64_t index = 0; result.size() < bytes.size(); ++index) {
    // The last axis has the largest stride in the source, and is the first to come out of the
    // index.
    int64_t offset = 0;
    int64_t rest = index;
    for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis])
      offset = offset * shape[axis] + rest % shape[axis];
    result += bytes.substr(offset * width, width);
  }
  return result;
}

std::string swap_bytes(std::string_view bytes, size_t unit) {
  std::string result(bytes);
  for (auto at = result.begin(); at != result.end(); at += static_cast<ptrdiff_t>(unit)) {
    std::reverse(at, at + static_cast<ptrdiff_t>(unit));
  }
  return result;
}

// Strings have a fixed width, in bytes or UTF-32 characters, and are padded with zeros.
std::vector<std::string> to_strings(std::string_view bytes, size_t width, size_t unit) {
  std::vector<std::string> strings;
  for (; !bytes.empty(); bytes.remove_prefix(width)) {
    std::string& text = strings.emplace_back();
    for (size_t at = 0; at < width; at += unit) {
      uint32_t code = 0;
      std::memcpy(&code, &bytes[at], unit);
      if (unit == 1) text += bytes[at];
      if (unit == 4) append_utf8(text, code);
    }
    text.erase(text.find_last_not_of('\0') + 1);
  }
  return strings;
}

StoredArray locate(const Header& header, const Blob& bytes) {
  if (header.code.starts_with('O')) {
    throw InputError(
        "it holds pickled Python objects, which can run code and are never read; save plain "
        "arrays");
  }
  const bool is_text = header.code.starts_with('U') || header.code.starts_with('S');
  const int64_t digits = header.code.empty() ? 0 : parse_int(header.code.substr(1)).value_or(0);
  if (is_text ? digits <= 0 || digits > max_strings : !numeric_types.contains(header.code)) {
    throw InputError("its type " + quote(header.code) +
                     " is not one of NumPy's plain numbers or strings");
  }
  const size_t unit = is_text ? (header.code.starts_with('U') ? 4 : 1) : digits;
  const size_t width = is_text ? unit * digits : unit;
  return {.type = is_text ? ElementType::string : numeric_types.at(header.code),
          .shape = header.shape,
          .width = width,
          .unit = unit,
          .big_endian = header.big_endian && unit > 1,
          .column_major = header.column_major,
          .bytes = elements_at(bytes, header.data_offset, header.shape, width)};
}

}  // namespace

Blob elements_at(const Blob& bytes, size_t offset, const Shape& shape, size_t width) {
  if (shape.size() > max_rank) check_shape_limits(shape, "the array");
  const auto count = static_cast<size_t>(element_count(shape));
  if (count > (bytes.size() - offset) / width) {
    throw InputError(fmt::format("it is cut off: its shape needs {:.0f} bytes, and it has {}",
                                 static_cast<double>(count) * static_cast<double>(width),
                                 bytes.size() - offset));
  }
  return bytes.slice(offset, count * width);
}

StoredArray locate_npy(const Blob& bytes) { return locate(parse_header(bytes.view()), bytes); }

Tensor decode_array(const StoredArray& array) {
  Blob data = array.bytes;
  if (array.big_endian) data = Blob(swap_bytes(data.view(), array.unit));
  if (array.column_major) data = Blob(to_row_major(data.view(), array.shape, array.width));
  if (array.type != ElementType::string) return {array.type, array.shape, data, {}};
  return {array.type, array.shape, {}, to_strings(data.view(), array.width, array.unit)};
}

Tensor parse_npy(const Blob& bytes) {
  const Header header = parse_header(bytes.view());
  check_shape_limits(header.shape, "the array");
  const StoredArray array = locate(header, bytes);
  if (array.type == ElementType::string && element_count(array.shape) > max_strings)
    throw InputError("it holds over 16 million strings");
  return decode_array(array);
}

}  // namespace infermeter
