#include <fmt/format.h>
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstdlib>
#include <deque>
#include <map>

#include "base/decode_text.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "inputs/members.hpp"
#include "inputs/number_text.hpp"
#include "inputs/values.hpp"

namespace infermeter {
namespace {

constexpr size_t max_json_bytes = size_t{1} << 30U;
// A digit and a comma would take four times their size in 64 bits, which matters past this count.
constexpr int64_t most_wide_elements = int64_t{1} << 20U;

// What it takes to hold some numbers exactly. A long double holds every 64-bit integer.
class NumberRange {
 public:
  void add(long double number) {
    const auto rounded = static_cast<double>(number);
    least_ = std::min(least_, number);
    most_ = std::max(most_, number);
    are_whole_ = are_whole_ && (std::abs(rounded) < 0x1p53
                                    ? rounded == static_cast<double>(static_cast<int64_t>(rounded))
                                    : number == std::floor(number));
    are_single_ =
        are_single_ && (!std::isfinite(rounded) ||
                        (std::abs(rounded) <= FLT_MAX && static_cast<float>(rounded) == number));
  }

  // Each is less than 2^53 in size.
  void add(std::span<const double> numbers) {
    const auto [least, most] = std::ranges::minmax(numbers);
    add(least);
    add(most);
    are_whole_ = are_whole_ && are_whole(numbers, least, most);
    are_single_ = are_single_ && std::ranges::all_of(numbers, [](double number) {
                    return static_cast<float>(number) == number;
                  });
  }

  ElementType type_for(int64_t count) const {
    const auto within = [&](long double least, long double most) {
      return are_whole_ && least_ >= least && most_ <= most;
    };
    if (count > most_wide_elements && within(INT16_MIN, INT16_MAX)) return ElementType::int16;
    if (count > most_wide_elements && are_single_) return ElementType::float32;
    if (within(INT64_MIN, INT64_MAX)) return ElementType::int64;
    return within(0, UINT64_MAX) ? ElementType::uint64 : ElementType::float64;
  }

 private:
  long double least_ = 0;
  long double most_ = 0;
  bool are_whole_ = true;
  bool are_single_ = true;
};

// Collects one nested array from the parser's events, which it is given twice: first to learn the
// shape and the type, and then to fill just the room that those need. Its first axis counts the
// file's records.
class ArrayBuilder {
 public:
  explicit ArrayBuilder(std::string name) : name_(std::move(name)) { open(); }

  const std::string& name() const { return name_; }
  int64_t records() const { return counts_.front(); }
  bool is_between_records() const { return counts_.size() == 1; }

  void open() {
    if (rank_ && counts_.size() >= *rank_) refuse("is ragged: it has a list among plain values");
    if (counts_.size() > max_rank)
      refuse("nests deeper than the limit of " + std::to_string(max_rank));
    counts_.push_back(0);
    if (tensor_.shape.size() < counts_.size()) tensor_.shape.push_back(-1);
  }

  void close() {
    const int64_t count = counts_.back();
    counts_.pop_back();
    int64_t& size = tensor_.shape[counts_.size()];
    if (size >= 0 && size != count)
      refuse(fmt::format("is ragged: it has a list of {} where the first had {}", count, size));
    size = count;
    ++counts_.back();
  }

  void add(long double number) {
    place(false);
    switch (tensor_.type) {
      case ElementType::undefined:
        return range_.add(number);
      case ElementType::int16:
        return store(static_cast<int16_t>(number));
      case ElementType::int64:
        return store(static_cast<int64_t>(number));
      case ElementType::uint64:
        return store(static_cast<uint64_t>(number));
      case ElementType::float32:
        return store(static_cast<float>(number));
      default:
        // Rounding to a double could bring a number from just below int64's range into it.
        const auto rounded = static_cast<double>(number);
        return store(rounded == -0x1p63 && number < rounded ? std::nextafter(rounded, -0x1p64)
                                                            : rounded);
    }
  }

  void add(std::span<const double> numbers) {
    place(false);
    counts_.back() += std::ssize(numbers) - 1;
    if (tensor_.type == ElementType::undefined) return range_.add(numbers);
    const size_t start = bytes_.size();
    bytes_.resize(start + numbers.size() * traits(tensor_.type).bits / 8);
    store_values(tensor_.type, numbers, &bytes_[start]);
  }

  void add(std::string_view text) {
    place(true);
    if (tensor_.type == ElementType::string) tensor_.strings.emplace_back(text);
  }

  void start_filling() {
    tensor_.shape.front() = std::exchange(counts_.front(), 0);
    tensor_.type = holds_text_ ? ElementType::string : range_.type_for(tensor_.size());
    bytes_.reserve(byte_size(tensor_.type, tensor_.shape));
    tensor_.strings.reserve(holds_text_ ? tensor_.size() : 0);
  }

  Tensor finish() {
    tensor_.bytes = Blob(std::move(bytes_));
    return std::move(tensor_);
  }

  [[noreturn]] void refuse(const std::string& fault) const {
    std::string where;
    for (const int64_t index : std::span(counts_).subspan(1)) where += fmt::format("[{}]", index);
    throw InputError(fmt::format("{} {}{}{}", name_.empty() ? "the array" : quote(name_), fault,
                                 where.empty() ? "" : ", at " + where,
                                 records() > 0 ? fmt::format(", in sample {}", records()) : ""));
  }

 private:
  void place(bool is_text) {
    if (rank_ && holds_text_ != is_text) refuse("mixes numbers and text");
    if (counts_.size() != tensor_.shape.size())
      refuse("is ragged: it has a plain value among lists");
    holds_text_ = is_text;
    rank_ = counts_.size();
    ++counts_.back();
  }

  template <class Number>
  void store(Number number) {
    bytes_.append(reinterpret_cast<const char*>(&number), sizeof number);
  }

  std::string name_;
  Tensor tensor_;                // which has no type until it is being filled
  std::vector<int64_t> counts_;  // of the items so far in each open list
  std::optional<size_t> rank_;
  bool holds_text_ = false;
  NumberRange range_;
  std::string bytes_;
};

// A record is an object of arrays, or a bare array. A file has one, or one on each line, or a list
// of objects.
class RecordReader : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, RecordReader> {
 public:
  explicit RecordReader(std::string_view text)
      : text_(trim(text)),
        whole_(text),
        is_list_(text_.starts_with('[') && trim(text_.substr(1)).starts_with('{')) {}

  std::vector<std::pair<std::string, Tensor>> read() {
    parse();
    for (ArrayBuilder& array : arrays_) array.start_filling();
    parse();
    std::vector<std::pair<std::string, Tensor>> tensors;
    for (ArrayBuilder& array : arrays_) {
      Shape& shape = tensors.emplace_back(array.name(), array.finish()).second.shape;
      if (records_ == 1 && !is_list_) shape.erase(shape.begin());
    }
    return tensors;
  }

  // NOLINTBEGIN(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)
  bool Null() { array().refuse("holds a null"); }
  bool Bool(bool value) { return add(value ? 1.0L : 0.0L); }
  bool RawNumber(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    const auto value = parse_double({text, length});
    if (value && (std::abs(*value) < 0x1p53 || !std::isfinite(*value))) return add(*value);
    const long double exact = std::strtold(std::string(text, length).c_str(), nullptr);
    if (std::abs(exact) > DBL_MAX) array().refuse("holds a number that is too large");
    return add(exact);
  }
  bool String(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    return add(std::string_view(text, length));
  }

  bool StartArray() {
    if (std::exchange(awaits_list_, false)) return true;
    array().open();
    take_plain_numbers();
    return true;
  }
  bool EndArray(rapidjson::SizeType /*size*/) {
    if (array_ == nullptr) return true;
    array_->close();
    return settle();
  }
  bool StartObject() {
    if (array_ != nullptr)
      array_->refuse("holds an object; the file must map each input's name to a nested array");
    is_in_object_ = true;
    return true;
  }
  bool Key(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    start({text, length});
    return true;
  }
  bool EndObject(rapidjson::SizeType /*size*/) {
    is_in_object_ = false;
    return settle();
  }
  // NOLINTEND(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)

 private:
  // Nearly all of a large file is lists of bare numbers, which the parser is slow to hand over one
  // by one. It has just read a `[`, and is left at the `]` or at a number that starts an item.
  void take_plain_numbers() {
    const char* const end = text_.data() + text_.size();
    const auto after_space = [&](const char* at) {
      while (at != end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')) ++at;
      return at;
    };
    const fast_float::parse_options style(fast_float::chars_format::json);
    std::array<double, values_in_a_block> numbers;
    size_t count = 0;
    for (const char* at = after_space(stream_.src_); at != end && *at != ']';) {
      at = read_number(at, end, style, numbers[count]);
      if (at == nullptr || std::abs(numbers[count]) >= 0x1p53) break;
      at = after_space(at);
      if (at == end) break;
      if (*at == ',') {
        at = after_space(at + 1);
        if (at == end || (*at != '-' && (*at < '0' || *at > '9'))) break;
      } else if (*at != ']') {
        break;
      }
      stream_.src_ = at;
      if (++count == numbers.size()) array_->add(std::span(numbers).first(std::exchange(count, 0)));
    }
    if (count > 0) array_->add(std::span(numbers).first(count));
  }

  void parse() {
    constexpr unsigned flags = rapidjson::kParseNanAndInfFlag | rapidjson::kParseCommentsFlag |
                               rapidjson::kParseStopWhenDoneFlag |
                               rapidjson::kParseValidateEncodingFlag |
                               rapidjson::kParseNumbersAsStringsFlag;
    records_ = 0;
    awaits_list_ = is_list_;
    rapidjson::Reader reader;
    stream_ = rapidjson::MemoryStream(text_.data(), text_.size());
    while (reader.Parse<flags>(stream_, *this)) {
    }
    const bool is_at_end = reader.GetParseErrorCode() == rapidjson::kParseErrorDocumentEmpty &&
                           stream_.Tell() == text_.size();
    if (is_at_end && records_ > 0) return;
    check_utf8_lines(whole_);
    const auto before = whole_.substr(0, text_.data() - whole_.data() + reader.GetErrorOffset());
    throw InputError(fmt::format("it is cut off or not JSON: on line {}, {}",
                                 std::ranges::count(before, '\n') + 1,
                                 lower(rapidjson::GetParseError_En(reader.GetParseErrorCode()))));
  }

  void start(const std::string& name) {
    const auto [entry, is_new] = by_name_.try_emplace(name);
    if (is_new) entry->second = &arrays_.emplace_back(name);
    array_ = entry->second;
    if (array_->records() > records_) throw InputError("it names " + quote(name) + " twice");
    check_records(*array_);
  }

  void check_records(const ArrayBuilder& array) const {
    if (array.records() == records_) return;
    throw InputError(fmt::format("sample {} has no {}; give each of its JSON lines the same keys",
                                 array.records(), quote(array.name())));
  }

  ArrayBuilder& array() {
    if (array_ == nullptr) start("");
    return *array_;
  }

  template <class Value>
  bool add(Value value) {
    array().add(value);
    return settle();
  }

  bool settle() {
    if (array_ != nullptr && !array_->is_between_records()) return true;
    array_ = nullptr;
    if (is_in_object_) return true;
    ++records_;
    for (const ArrayBuilder& array : arrays_) check_records(array);
    return true;
  }

  std::string_view text_;
  std::string_view whole_;  // with the blank lines around it
  rapidjson::MemoryStream stream_{nullptr, 0};
  bool is_list_;
  bool awaits_list_ = false;
  bool is_in_object_ = false;
  int64_t records_ = 0;
  std::deque<ArrayBuilder> arrays_;
  std::map<std::string, ArrayBuilder*> by_name_;
  ArrayBuilder* array_ = nullptr;
};

}  // namespace

std::vector<std::pair<std::string, Tensor>> parse_json_tensors(std::string_view bytes) {
  if (bytes.size() > max_json_bytes)
    throw InputError("it is past the limit of 1 GB for JSON; save it as .npz");
  if (is_utf16(bytes)) return RecordReader(decode_text(bytes)).read();
  return RecordReader(without_byte_order_mark(bytes)).read();
}

}  // namespace infermeter
