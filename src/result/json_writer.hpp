#pragma once

// A writer with the methods of JsonReader, so that one function, `list_fields(io, value)`, says how
// a struct is both saved and read. A `size_t` is the index of a measured row.

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "base/json.hpp"
#include "result/json_reader.hpp"

namespace infermeter {

/// Writes each field as it is listed, so none may be listed twice.
class JsonWriter {
 public:
  /// `row_indices` gives each row's place among those that are written.
  explicit JsonWriter(JsonText::Layout layout, std::span<const size_t> row_indices = {})
      : text_(layout), row_indices_(row_indices) {}

  /// A field that a file must have.
  void need(std::string_view key, const auto& value) {
    text_.key(key);
    write(value);
  }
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
  void nullable(std::string_view key, std::string_view text) {
    text.empty() ? need(key, nullptr) : need(key, text);
  }
  /// One that is not read back with the others.
  void derived(std::string_view key, const auto& value) { need(key, value); }
  /// A sparse one whose own fields `list(io, *value)` gives.
  void object(std::string_view key, const Optional auto& value, const auto& list) {
    if (value) need(key, [&] { list(*this, *value); });
  }
  /// A list of objects, whose fields `list(item)` gives.
  void objects(std::string_view key, const auto& items, const auto& list) {
    text_.key(key);
    text_.begin_list(false);
    for (const auto& item : items) write([&] { list(item); });
    text_.end();
  }
  void interval(const std::optional<Interval>& ends) {
    need("ci_low", ends ? std::optional(ends->low) : std::nullopt);
    need("ci_high", ends ? std::optional(ends->high) : std::nullopt);
  }
  /// What must hold of the fields that were read.
  void check(bool /*holds*/, std::string_view /*fault*/) {}

  /// A function stands for the object whose fields it lists.
  template <class Value>
  void write(const Value& value) {
    if constexpr (Optional<Value>) {
      value ? write(*value) : text_.null();
    } else if constexpr (std::same_as<Value, Json>) {
      append_json(text_, value);
    } else if constexpr (std::invocable<Value>) {
      text_.begin_object();
      value();
      text_.end();
    } else if constexpr (requires { list_fields(*this, value); }) {
      write([&] { list_fields(*this, value); });
    } else if constexpr (Map<Value>) {
      write([&] {
        for (const auto& [key, each] : value) need(key, each);
      });
    } else if constexpr (std::same_as<Value, Warnings>) {
      write(value.texts());
    } else if constexpr (List<Value>) {
      text_.begin_list(std::ranges::all_of(value, [](const auto& item) { return is_word(item); }));
      for (const auto& item : value) write(item);
      text_.end();
    } else {
      write_plain(value);
    }
  }

  bool is_one_line() const { return text_.layout() == JsonText::Layout::one_line; }
  /// All that was written, with a line end.
  std::string take() { return text_.take() + "\n"; }

 private:
  template <class Value>
  static bool is_word(const Value& value) {
    if constexpr (std::same_as<Value, std::string>) return JsonText::is_word(value);
    return std::is_arithmetic_v<Value>;
  }

  template <class Value>
  void write_plain(const Value& value) {
    if constexpr (std::is_null_pointer_v<Value>) {
      text_.null();
    } else if constexpr (std::is_enum_v<Value>) {
      text_.string(name_of(value));
    } else if constexpr (std::same_as<Value, bool>) {
      text_.boolean(value);
    } else if constexpr (std::same_as<Value, size_t>) {
      text_.integer(static_cast<int64_t>(row_indices_[value]));
    } else if constexpr (std::integral<Value>) {
      text_.integer(value);
    } else if constexpr (std::floating_point<Value>) {
      text_.real(value);
    } else {
      text_.string(value);
    }
  }

  JsonText text_;
  std::span<const size_t> row_indices_;
};

}  // namespace infermeter
