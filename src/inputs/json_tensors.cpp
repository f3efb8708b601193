#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>

#include "base/decode_text.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "inputs/members.hpp"

namespace infermeter {
namespace {

constexpr size_t max_json_bytes = size_t{1} << 30U;

// Collects one nested array from the parser's events, without building a document.
class ArrayBuilder {
 public:
  explicit ArrayBuilder(std::string name) : name_(std::move(name)) {}

  void open() {
    if (rank_ && counts_.size() >= *rank_) refuse("is ragged: it has a list among plain values");
    if (counts_.size() == max_rank)
      refuse("nests deeper than the limit of " + std::to_string(max_rank));
    counts_.push_back(0);
    if (shape_.size() < counts_.size()) shape_.push_back(-1);
  }

  void close() {
    const int64_t count = counts_.back();
    counts_.pop_back();
    int64_t& size = shape_[counts_.size()];
    if (size >= 0 && size != count) {
      refuse(fmt::format("is ragged: it has a list of {} where the first had {}", count, size));
    }
    size = count;
    if (!counts_.empty()) ++counts_.back();
  }

  void add(long double number) {
    place(strings_.empty());
    numbers_.push_back(number);
  }

  void add(std::string text) {
    place(numbers_.empty());
    strings_.push_back(std::move(text));
  }

  bool is_complete() const { return counts_.empty(); }

  std::pair<std::string, Tensor> finish() {
    if (!strings_.empty()) return {name_, {ElementType::string, shape_, {}, std::move(strings_)}};
    const auto all_whole_in = [&](long double least, long double most) {
      return std::ranges::all_of(
          numbers_, [&](auto x) { return x >= least && x <= most && x == std::floor(x); });
    };
    const bool is_signed = all_whole_in(INT64_MIN, INT64_MAX);
    if (!is_signed && !all_whole_in(0, UINT64_MAX)) {
      // Rounding to a double could bring a number from just below int64's range into it.
      const auto value = [&](int64_t i) {
        const auto rounded = static_cast<double>(numbers_[i]);
        return rounded == -0x1p63 && numbers_[i] < rounded ? std::nextafter(rounded, -0x1p64)
                                                           : rounded;
      };
      return {name_, make_tensor(ElementType::float64, shape_, value)};
    }
    std::vector<int64_t> bits(numbers_.size());
    std::ranges::transform(numbers_, bits.begin(), [&](long double x) {
      return is_signed ? static_cast<int64_t>(x) : static_cast<int64_t>(static_cast<uint64_t>(x));
    });
    return {name_,
            make_int_tensor(is_signed ? ElementType::int64 : ElementType::uint64, shape_, bits)};
  }

  [[noreturn]] void refuse(const std::string& fault) const {
    std::string where;
    for (const int64_t index : counts_) where += fmt::format("[{}]", index);
    throw InputError(fmt::format("{} {}{}", name_.empty() ? "the array" : quote(name_), fault,
                                 where.empty() ? "" : ", at " + where));
  }

 private:
  void place(bool same_kind) {
    if (!same_kind) refuse("mixes numbers and text");
    if (counts_.size() != shape_.size()) refuse("is ragged: it has a plain value among lists");
    rank_ = counts_.size();
    if (!counts_.empty()) ++counts_.back();
  }

  std::string name_;
  Shape shape_;
  std::vector<int64_t> counts_;  // of the items so far in each open list
  std::optional<size_t> rank_;
  std::vector<long double> numbers_;  // exact for every 64-bit integer
  std::vector<std::string> strings_;
};

class Reader final : public nlohmann::json_sax<Json> {
 public:
  explicit Reader(std::string_view text) : text_(text) {}

  std::vector<std::pair<std::string, Tensor>> tensors;

  bool null() override { array().refuse("holds a null"); }
  bool boolean(bool value) override { return add(value ? 1.0L : 0.0L); }
  bool number_integer(int64_t value) override { return add(static_cast<long double>(value)); }
  bool number_unsigned(uint64_t value) override { return add(static_cast<long double>(value)); }
  bool number_float(double value, const std::string& text) override {
    return add(std::abs(value) < 0x1p53 ? value : std::strtold(text.c_str(), nullptr));
  }
  bool string(std::string& text) override { return add(std::move(text)); }
  bool binary(binary_t& /*bytes*/) override { return false; }

  bool start_array(size_t /*size*/) override {
    array().open();
    return true;
  }
  bool end_array() override {
    array().close();
    return settle();
  }
  bool start_object(size_t /*size*/) override {
    if (array_)
      array_->refuse("holds an object; the file must map each input's name to a nested array");
    return true;
  }
  bool key(std::string& name) override {
    if (!names_.insert(name).second) throw InputError("it names " + quote(name) + " twice");
    array_.emplace(name);
    return true;
  }
  bool end_object() override { return true; }

  bool parse_error(size_t /*at*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    check_utf8_lines(text_);
    throw InputError("it is cut off or not JSON: " + json_error_text(error));
  }

 private:
  ArrayBuilder& array() { return array_ ? *array_ : array_.emplace(""); }

  template <class Value>
  bool add(Value value) {
    array().add(std::move(value));
    return settle();
  }

  bool settle() {
    if (!array_->is_complete()) return true;
    tensors.push_back(array_->finish());
    array_.reset();
    return true;
  }

  std::string_view text_;
  std::optional<ArrayBuilder> array_;
  std::set<std::string> names_;
};

}  // namespace

std::vector<std::pair<std::string, Tensor>> parse_json_tensors(std::string_view bytes) {
  if (bytes.size() > max_json_bytes)
    throw InputError("it is past the limit of 1 GB for JSON; save it as .npz");
  const std::string text = decode_text(bytes);
  Reader reader(text);
  Json::sax_parse(text, &reader, Json::input_format_t::json, true, true);
  return std::move(reader.tensors);
}

}  // namespace infermeter
