#include "result/json_reader.hpp"

#ifdef __SSE2__
#define RAPIDJSON_SSE2
#endif

#include <fmt/format.h>
#include <rapidjson/document.h>
#include <rapidjson/error/en.h>

#include <charconv>
#include <cmath>
#include <utility>

#include "base/decode_text.hpp"

namespace infermeter {
namespace {

// RapidJSON looks at 16 bytes at a time, also at the end of a text.
constexpr size_t json_padding = 32;

std::string padded_text(std::string_view bytes) {
  if (is_utf16(bytes)) return decode_text(bytes).append(json_padding, '\0');
  std::string text;
  text.reserve(bytes.size() + json_padding);
  text.append(without_byte_order_mark(bytes)).append(json_padding, '\0');
  return text;
}

std::string_view view_of_string(const rapidjson::Value& string) {
  return {string.GetString(), string.GetStringLength()};
}

}  // namespace

// RapidJSON finds the handlers of its events by name, in the class that it is given.
// NOLINTBEGIN(readability-identifier-naming,bugprone-derived-method-shadowing-base-method)
class JsonDocument::Tree : public rapidjson::Document {
 public:
  explicit Tree(int max_nesting) : max_nesting_(max_nesting) {}

  // RapidJSON's own doubles are either inexact or slow.
  bool RawNumber(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    const auto reads_as = [&](auto& number) {
      const auto [end, error] = std::from_chars(text, text + length, number);
      return error == std::errc{} && end == text + length;
    };
    if (int64_t whole = 0; reads_as(whole)) return Int64(whole);
    double real = 0;
    return reads_as(real) && Double(real);
  }
  bool StartObject() { return descend() && rapidjson::Document::StartObject(); }
  bool StartArray() { return descend() && rapidjson::Document::StartArray(); }
  bool EndObject(rapidjson::SizeType size) { return ascend() && GenericDocument::EndObject(size); }
  bool EndArray(rapidjson::SizeType size) { return ascend() && GenericDocument::EndArray(size); }

 private:
  bool descend() {
    if (++depth_ <= max_nesting_) return true;
    throw InputError(fmt::format("it nests deeper than the limit of {}", max_nesting_));
  }
  bool ascend() { return depth_-- > 0; }

  int max_nesting_;
  int depth_ = 0;
};
// NOLINTEND(readability-identifier-naming,bugprone-derived-method-shadowing-base-method)

JsonDocument::JsonDocument(std::string_view bytes, int max_nesting)
    : text_(padded_text(bytes)), tree_(std::make_unique<Tree>(max_nesting)) {
  check_utf8_lines(text_);
  rapidjson::ParseResult parsed;
  const auto parse = [&](rapidjson::Document& /*tree*/) {
    constexpr unsigned flags = rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag;
    rapidjson::InsituStringStream stream(text_.data());
    parsed = rapidjson::Reader().Parse<flags>(stream, *tree_);
    // The parser takes a zero byte for the end.
    if (parsed && stream.Tell() != text_.size() - json_padding)
      parsed.Set(rapidjson::kParseErrorDocumentRootNotSingular, stream.Tell());
    return !parsed.IsError();
  };
  tree_->Populate(parse);
  if (parsed) return;
  if (parsed.Offset() >= text_.size() - json_padding) {
    throw InputError(
        fmt::format("it is cut off after {} bytes; download or copy it again", bytes.size()));
  }
  // The parser has written into the first copy.
  const std::string before = decode_text(bytes).substr(0, parsed.Offset());
  const std::string fault = parsed.Code() == rapidjson::kParseErrorTermination
                                ? "a number is out of range."
                                : lower(rapidjson::GetParseError_En(parsed.Code()));
  throw InputError(fmt::format("it is cut off or not JSON: line {}: {}",
                               std::ranges::count(before, '\n') + 1,
                               fault.substr(0, fault.size() - 1)));
}

JsonDocument::~JsonDocument() = default;

const rapidjson::Value& JsonDocument::root() const { return *tree_; }

bool JsonReader::is_object() const { return json_->IsObject(); }
bool JsonReader::is_list() const { return json_->IsArray(); }
bool JsonReader::is_text() const { return json_->IsString(); }
bool JsonReader::is_number() const { return json_->IsNumber(); }
bool JsonReader::is_boolean() const { return json_->IsBool(); }

// Of two fields with one name the last counts, as it does in Python and in JavaScript.
const rapidjson::Value* JsonReader::find(std::string_view key) const {
  if (!is_object()) return nullptr;
  for (auto each = json_->MemberEnd(); each != json_->MemberBegin();) {
    --each;
    const std::string_view name = view_of_string(each->name);
    // Many names have one length, and most comparisons end at the first letter.
    if (name.size() == key.size() && name.starts_with(key.front()) && name == key)
      return each->value.IsNull() ? nullptr : &each->value;
  }
  return nullptr;
}

JsonReader JsonReader::inside(const rapidjson::Value* json, std::string_view key,
                              size_t index) const {
  JsonReader child = *this;
  child.json_ = json;
  child.parent_ = this;
  child.key_ = key;
  child.index_ = index;
  return child;
}

JsonReader JsonReader::operator[](std::string_view key) const {
  const JsonReader child = inside(find(key), key, 0);
  child.check(child.json_ != nullptr, "is missing");
  return child;
}

void JsonReader::interval(std::optional<Interval>& ends) const {
  if (!has("ci_low") && !has("ci_high")) return;
  need("ci_low", ends.emplace().low);
  need("ci_high", ends->high);
}

size_t JsonReader::item_count() const {
  check(json_->IsArray(), "is not a list");
  return json_->Size();
}

JsonReader JsonReader::item(size_t index) const {
  check(index < item_count(), "is too short");
  return inside(json_->Begin() + index, "", index);
}

size_t JsonReader::member_count() const {
  check(is_object(), "is not an object");
  return json_->MemberCount();
}

JsonReader JsonReader::member(size_t index) const {
  const auto& [name, value] = json_->MemberBegin()[static_cast<ptrdiff_t>(index)];
  return inside(&value, view_of_string(name), index);
}

std::string_view JsonReader::text() const {
  check(json_->IsString(), "is not valid: it must be text");
  return view_of_string(*json_);
}

void JsonReader::read_plain(bool& value) const {
  check(json_->IsBool(), "is not valid: it must be true or false");
  value = json_->GetBool();
}

void JsonReader::read_plain(double& value) const {
  check(json_->IsNumber(), "is not valid: it must be a number");
  value = json_->GetDouble();
}

// Some tools write every number with a point.
void JsonReader::read_plain(int64_t& value) const {
  if (json_->IsInt64()) {
    value = json_->GetInt64();
    return;
  }
  const auto real = as<double>();
  check(real == std::trunc(real) && std::abs(real) < 0x1p63,
        "is not valid: it must be a whole number");
  value = static_cast<int64_t>(real);
}

void JsonReader::read_plain(int& value) const {
  const auto whole = as<int64_t>();
  check(std::in_range<int>(whole), "is not valid: it is out of range");
  value = static_cast<int>(whole);
}

void JsonReader::read_plain(size_t& row) const {
  row = static_cast<size_t>(as<int64_t>());
  check(row < rows_->size() && (*rows_)[row].summary, "is not the index of a measured row");
}

void JsonReader::read_plain(Status& value) const {
  const auto known = parse_status(text());
  if (!known) refuse("is not a known status");
  value = *known;
}

void JsonReader::read_plain(GateOutcome& value) const {
  const auto known = parse_gate_outcome(text());
  if (!known) refuse("is not a known outcome");
  value = *known;
}

std::string JsonReader::path() const {
  if (parent_ == nullptr) return "";
  const std::string above = parent_->path();
  if (key_.empty()) return fmt::format("{}[{}]", above, index_);
  return above + (above.empty() ? "" : ".") + shorten(printable(key_), 60);
}

void JsonReader::refuse(std::string_view fault) const {
  throw InputError(fmt::format("{} {}", path(), fault));
}

}  // namespace infermeter
