#pragma once

// A reader and a writer with the same methods, so that one function, `list_fields(io, value)`, says
// how a struct is both saved and read. A `size_t` is the index of a measured row.

#include <span>
#include <string>
#include <string_view>

#include "base/json.hpp"
#include "result/record.hpp"

namespace infermeter {

template <class Value>
concept Optional = std::same_as<Value, std::optional<typename Value::value_type>>;
template <class Value>
concept List = std::same_as<Value, std::vector<typename Value::value_type>>;

class JsonWriter {
 public:
  /// `row_indices` gives each row's place among those that are written.
  explicit JsonWriter(std::span<const size_t> row_indices = {}) : row_indices_(row_indices) {}

  /// A field that a file must have.
  void need(std::string_view key, const auto& value) { json_[key] = convert(value); }
  /// One that a file may lack, which leaves the member as it is.
  void field(std::string_view key, const auto& value) { need(key, value); }
  /// The same, for one that is left out when it is empty.
  template <class Value>
  void sparse(std::string_view key, const Value& value) {
    if constexpr (Optional<Value>) {
      if (value) need(key, value);
    } else if (!value.empty()) {
      need(key, value);
    }
  }
  /// The same, for text that is null when it is empty.
  void nullable(std::string_view key, const std::string& text) {
    json_[key] = text.empty() ? Json() : Json(text);
  }
  /// One that is not read back with the others.
  void derived(std::string_view key, const auto& value) { need(key, value); }
  /// A sparse one whose own fields `list(io, *value)` gives.
  void object(std::string_view key, const Optional auto& value, const auto& list) {
    if (!value) return;
    JsonWriter io;
    list(io, *value);
    json_[key] = std::move(io.json_);
  }
  void interval(const std::optional<Interval>& ends) {
    json_["ci_low"] = ends ? Json(ends->low) : Json();
    json_["ci_high"] = ends ? Json(ends->high) : Json();
  }
  /// What must hold of the fields that were read.
  void check(bool /*holds*/, std::string_view /*fault*/) {}

  Json& json() { return json_; }

  template <class Value>
  Json convert(const Value& value) const {
    if constexpr (Optional<Value>) {
      return value ? convert(*value) : Json();
    } else if constexpr (List<Value>) {
      Json list = Json::array();
      for (const auto& item : value) list.push_back(convert(item));
      return list;
    } else if constexpr (requires(JsonWriter io) { list_fields(io, value); }) {
      JsonWriter io(row_indices_);
      list_fields(io, value);
      return std::move(io.json_);
    } else if constexpr (std::is_enum_v<Value>) {
      return name_of(value);
    } else if constexpr (std::same_as<Value, size_t>) {
      return row_indices_[value];
    } else {
      return value;
    }
  }

 private:
  Json json_;
  std::span<const size_t> row_indices_;
};

/// A place in a document. Its methods throw InputError, with the path of the field at fault.
class JsonReader {
 public:
  /// `rows` are those that indices point into.
  explicit JsonReader(const Json& json, const std::vector<Record>* rows = nullptr)
      : json_(&json), rows_(rows) {}

  bool has(std::string_view key) const { return json_->contains(key) && !json_->at(key).is_null(); }
  /// It must not outlive this reader.
  JsonReader operator[](std::string_view key) const {
    const JsonReader child = inside(has(key) ? &json_->at(key) : nullptr, key, 0);
    child.check(child.json_ != nullptr, "is missing");
    return child;
  }

  void need(std::string_view key, auto& value) const { (*this)[key].read(value); }
  void field(std::string_view key, auto& value) const {
    if (has(key)) need(key, value);
  }
  void sparse(std::string_view key, auto& value) const { field(key, value); }
  void nullable(std::string_view key, std::string& text) const { field(key, text); }
  void derived(std::string_view /*key*/, const auto& /*value*/) const {}
  void object(std::string_view key, Optional auto& value, const auto& list) const {
    if (!has(key)) return;
    const JsonReader io = (*this)[key];
    list(io, value.emplace());
  }
  void interval(std::optional<Interval>& ends) const {
    if (!has("ci_low") && !has("ci_high")) return;
    need("ci_low", ends.emplace().low);
    need("ci_high", ends->high);
  }
  void check(bool holds, std::string_view fault) const {
    if (!holds) throw InputError(path() + " " + std::string(fault));
  }

  template <class Value>
  void read(Value& value) const {
    if constexpr (Optional<Value>) {
      read(value.emplace());
    } else if constexpr (List<Value>) {
      check(json_->is_array(), "is not a list");
      for (const Json& item : *json_) {
        const JsonReader child = inside(&item, "", value.size());
        child.read(value.emplace_back());
      }
    } else if constexpr (requires { list_fields(*this, value); }) {
      check(json_->is_object(), "is not an object");
      list_fields(*this, value);
    } else if constexpr (std::same_as<Value, Status>) {
      value = known(parse_status(as<std::string>()), "is not a known status");
    } else if constexpr (std::same_as<Value, GateOutcome>) {
      value = known(parse_gate_outcome(as<std::string>()), "is not a known outcome");
    } else if constexpr (std::same_as<Value, size_t>) {
      const auto number = as<double>();
      const bool is_row = number >= 0 && number < static_cast<double>(rows_->size());
      value = is_row ? static_cast<size_t>(number) : 0;
      check(is_row && (*rows_)[value].summary, "is not the index of a measured row");
    } else {
      value = as<Value>();
    }
  }

  template <class Value>
  Value as() const {
    try {
      return json_->get<Value>();
    } catch (const Json::exception& error) {
      throw InputError(path() + " is not valid: " + json_error_text(error));
    }
  }

 private:
  JsonReader inside(const Json* json, std::string_view key, size_t index) const {
    JsonReader child = *this;
    child.json_ = json;
    child.parent_ = this;
    child.key_ = key;
    child.index_ = index;
    return child;
  }

  template <class Value>
  Value known(std::optional<Value> value, std::string_view fault) const {
    check(value.has_value(), fault);
    return *value;
  }

  std::string path() const {
    if (parent_ == nullptr) return "";
    const std::string above = parent_->path();
    if (key_.empty()) return above + "[" + std::to_string(index_) + "]";
    return above + (above.empty() ? "" : ".") + std::string(key_);
  }

  const Json* json_;
  const std::vector<Record>* rows_;
  const JsonReader* parent_ = nullptr;
  std::string_view key_;  // empty for an item of a list
  size_t index_ = 0;
};

}  // namespace infermeter
