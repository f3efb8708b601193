#include "inputs/stored_array.hpp"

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

const std::map<char, ElementType> idx_types = {
    {0x08, ElementType::uint8}, {0x09, ElementType::int8},    {0x0B, ElementType::int16},
    {0x0C, ElementType::int32}, {0x0D, ElementType::float32}, {0x0E, ElementType::float64}};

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

// The header follows its length, and ends where the elements start.
std::string_view npy_header(std::string_view bytes) {
  if (!bytes.starts_with(npy_magic)) throw InputError("it is not a NumPy array");
  if (bytes.size() < 12) throw InputError("it is cut off");
  if (bytes[6] < 1 || bytes[6] > 3)
    throw InputError("it has a NumPy format version other than 1 to 3");
  const size_t width = bytes[6] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &bytes[8], width);
  if (length > bytes.size() - 8 - width) throw InputError("it is cut off");
  return bytes.substr(8 + width, length);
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
    const std::string_view padded = bytes.substr(0, width);
    std::string& text = strings.emplace_back(unit == 1 ? std::string(padded) : from_utf32(padded));
    text.erase(text.find_last_not_of('\0') + 1);
  }
  return strings;
}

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

// `descr` is such as <f4 or |U12.
StoredArray array_of_type(const std::string& descr) {
  const std::string code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  if (code.starts_with('O')) {
    throw InputError(
        "it holds pickled Python objects, which can run code and are never read; save plain "
        "arrays");
  }
  const bool is_text = code.starts_with('U') || code.starts_with('S');
  const int64_t digits = code.empty() ? 0 : parse_int(code.substr(1)).value_or(0);
  if (is_text ? digits <= 0 || digits > max_strings : !numeric_types.contains(code))
    throw InputError("its type " + quote(code) + " is not one of NumPy's plain numbers or strings");
  const size_t unit = is_text ? (code.starts_with('U') ? 4 : 1) : digits;
  return {.type = is_text ? ElementType::string : numeric_types.at(code),
          .width = is_text ? unit * digits : unit,
          .unit = unit,
          .big_endian = descr.starts_with('>') && unit > 1};
}

}  // namespace

StoredArray locate_npy(const Blob& bytes, ArraySize size) {
  const std::string_view header = npy_header(bytes.view());
  const std::string dictionary = replace_all(header, "\"", "'");
  const std::string descr = field(dictionary, "descr");
  const bool column_major = field(dictionary, "fortran_order").starts_with("True");
  // Python 2 wrote an L after each size.
  const auto shape = parse_shape(replace_all(field(dictionary, "shape"), "L", ""));
  if (!shape || !is_known(*shape)) throw InputError("its header has no valid shape");
  if (size == ArraySize::one_input) check_shape_limits(*shape, "the array");
  StoredArray array = array_of_type(descr);
  array.shape = *shape;
  array.column_major = column_major;
  array.bytes =
      elements_at(bytes, header.data() - bytes.data() + header.size(), *shape, array.width);
  if (size == ArraySize::one_input && array.type == ElementType::string &&
      element_count(*shape) > max_strings)
    throw InputError("it holds over 16 million strings");
  return array;
}

bool is_idx(std::string_view bytes) {
  return bytes.size() >= 4 && bytes[0] == 0 && bytes[1] == 0 && idx_types.contains(bytes[2]);
}

StoredArray locate_idx(const Blob& bytes) {
  if (!is_idx(bytes.view())) throw InputError("it is not an IDX file");
  const int64_t rank = static_cast<unsigned char>(bytes.view()[3]);
  const Shape shape = to_ints(decode_array({.type = ElementType::uint32,
                                            .shape = {rank},
                                            .width = 4,
                                            .unit = 4,
                                            .big_endian = true,
                                            .bytes = elements_at(bytes, 4, {rank}, 4)}));
  const ElementType type = idx_types.at(bytes.view()[2]);
  const size_t width = traits(type).bits / 8;
  const size_t offset = 4 + 4 * shape.size();
  const Blob elements = elements_at(bytes, offset, shape, width);
  if (const size_t spare = bytes.size() - offset - elements.size(); spare > 0) {
    throw InputError(fmt::format("it is damaged: it has {} more than its shape, {}, needs",
                                 plural(static_cast<int64_t>(spare), "byte"), format_shape(shape)));
  }
  return {.type = type,
          .shape = shape,
          .width = width,
          .unit = width,
          .big_endian = width > 1,
          .bytes = elements};
}

Tensor decode_array(const StoredArray& array) {
  Blob data = array.bytes;
  if (array.big_endian) data = Blob(swap_bytes(data.view(), array.unit));
  if (array.column_major) data = Blob(to_row_major(data.view(), array.shape, array.width));
  if (array.type != ElementType::string) return {array.type, array.shape, data, {}};
  return {array.type, array.shape, {}, to_strings(data.view(), array.width, array.unit)};
}

StoredArray stored_form(const Tensor& tensor) {
  if (traits(tensor.type).kind == ElementKind::other)
    throw InputError(fmt::format("it holds {} values, which cannot be fed", name_of(tensor.type)));
  size_t width = std::max(traits(tensor.type).bits / 8, 1);
  if (tensor.type != ElementType::string)
    return {.type = tensor.type, .shape = tensor.shape, .width = width, .bytes = tensor.bytes};
  for (const std::string& text : tensor.strings) width = std::max(width, text.size());
  if (width * tensor.strings.size() > max_unpacked_bytes)
    throw InputError("its strings take more than the limit of 4 GB");
  std::string bytes;
  for (const std::string& text : tensor.strings)
    bytes.append(text).append(width - text.size(), '\0');
  return {
      .type = tensor.type, .shape = tensor.shape, .width = width, .bytes = Blob(std::move(bytes))};
}

}  // namespace infermeter
