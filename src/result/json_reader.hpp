#pragma once

// Reads the documents that can be large, such as results. nlohmann/json's tree takes ten times as
// long.

#include <rapidjson/fwd.h>

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>

#include "base/json.hpp"
#include "result/record.hpp"

namespace infermeter {

template <class Value>
concept Optional = std::same_as<Value, std::optional<typename Value::value_type>>;
template <class Value>
concept Map = requires { typename Value::mapped_type; };
/// A vector or a set.
template <class Value>
concept List = requires { typename Value::allocator_type; } && !Map<Value> &&
               !std::same_as<Value, std::string>;
/// For the second argument of `list_fields`, which is const when it is written.
template <class Value, class Struct>
concept Is = std::same_as<std::remove_const_t<Value>, Struct>;

class JsonDocument {
 public:
  /// Takes a text file's bytes. Throws InputError unless they are JSON that nests at most so deep.
  JsonDocument(std::string_view bytes, int max_nesting);
  JsonDocument(const JsonDocument&) = delete;
  JsonDocument& operator=(const JsonDocument&) = delete;
  ~JsonDocument();

  const rapidjson::Value& root() const;

 private:
  class Tree;
  std::string text_;  // the tree's strings lie in it
  std::unique_ptr<Tree> tree_;
};

/// A place in a document. Its methods throw InputError, with the path of the field at fault.
/// JsonWriter says what the methods that list a field mean.
class JsonReader {
 public:
  /// `rows` are those that indices point into.
  explicit JsonReader(const JsonDocument& document, const std::vector<Record>* rows = nullptr)
      : json_(&document.root()), rows_(rows) {}

  /// False for a field that is null.
  bool has(std::string_view key) const { return find(key) != nullptr; }
  /// It must not outlive this reader.
  JsonReader operator[](std::string_view key) const;

  void need(std::string_view key, auto& value) const { (*this)[key].read(value); }
  void field(std::string_view key, auto& value) const {
    if (const auto* found = find(key)) inside(found, key, 0).read(value);
  }
  void sparse(std::string_view key, auto& value) const { field(key, value); }
  void nullable(std::string_view key, std::string& text) const { field(key, text); }
  void derived(std::string_view /*key*/, const auto& /*value*/) const {}
  void object(std::string_view key, Optional auto& value, const auto& list) const {
    if (!has(key)) return;
    const JsonReader io = (*this)[key];
    list(io, value.emplace());
  }
  void interval(std::optional<Interval>& ends) const;
  void check(bool holds, std::string_view fault) const {
    if (!holds) refuse(fault);
  }

  bool is_object() const;
  bool is_list() const;
  bool is_text() const;
  bool is_number() const;
  bool is_boolean() const;

  size_t item_count() const;
  /// It must not outlive this reader, as a member must not.
  JsonReader item(size_t index) const;
  /// Calls `visit` for each item of the list under `key`, if there is one.
  void for_each_in(std::string_view key, const auto& visit) const {
    if (!has(key)) return;
    const JsonReader list = (*this)[key];
    for (size_t index = 0; index < list.item_count(); ++index) visit(list.item(index));
  }
  /// What `make` gives for each item of a list.
  auto map_items(const auto& make) const {
    // A short text can list many items, of which the first is already refused.
    constexpr size_t most_reserved = size_t{1} << 16U;
    const size_t count = item_count();
    std::vector<decltype(make(*this))> items;
    items.reserve(std::min(count, most_reserved));
    for (size_t index = 0; index < count; ++index) items.push_back(make(item(index)));
    return items;
  }
  size_t member_count() const;
  JsonReader member(size_t index) const;
  /// Of a member.
  std::string_view key() const { return key_; }
  /// It lasts as long as the document.
  std::string_view text() const;

  template <class Value>
  void read(Value& value) const {
    if constexpr (Optional<Value>) {
      read(value.emplace());
    } else if constexpr (requires { list_fields(*this, value); }) {
      check(is_object(), "is not an object");
      list_fields(*this, value);
    } else if constexpr (Map<Value>) {
      for (size_t index = 0; index < member_count(); ++index) {
        const JsonReader each = member(index);
        value.insert_or_assign(std::string(each.key()), each.as<typename Value::mapped_type>());
      }
    } else if constexpr (std::same_as<Value, Warnings>) {
      value = Warnings(as<std::vector<std::string>>());
    } else if constexpr (List<Value>) {
      auto items =
          map_items([](const JsonReader& each) { return each.as<typename Value::value_type>(); });
      if constexpr (std::same_as<Value, decltype(items)>) {
        value = std::move(items);
      } else {
        value.insert(items.begin(), items.end());
      }
    } else {
      read_plain(value);
    }
  }

  template <class Value>
  Value as() const {
    Value value{};
    read(value);
    return value;
  }

 private:
  void read_plain(std::string& value) const { value = text(); }
  void read_plain(bool& value) const;
  void read_plain(double& value) const;
  void read_plain(int64_t& value) const;
  void read_plain(int& value) const;
  void read_plain(size_t& row) const;
  void read_plain(Status& value) const;
  void read_plain(GateOutcome& value) const;
  void read_plain(Precision& value) const { value = parse_precision(text()); }
  /// Another enumeration has its names from NLOHMANN_JSON_SERIALIZE_ENUM.
  template <class Enum>
  void read_plain(Enum& value) const {
    Json(text()).get_to(value);
  }

  const rapidjson::Value* find(std::string_view key) const;
  JsonReader inside(const rapidjson::Value* json, std::string_view key, size_t index) const;
  std::string path() const;
  [[noreturn]] void refuse(std::string_view fault) const;

  const rapidjson::Value* json_;
  const std::vector<Record>* rows_;
  const JsonReader* parent_ = nullptr;
  std::string_view key_;  // empty for an item of a list
  size_t index_ = 0;
};

}  // namespace infermeter
