#include "base/json.hpp"

#include <algorithm>

namespace infermeter {

std::string json_error_text(const Json::exception& error) {
  const std::string_view message = error.what();
  return shorten(printable(trim(message.substr(message.find(']') + 1))), 200);
}

std::string compact_json(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void append_json(JsonText& text, const Json& json) {
  const auto is_word = [](const Json& item) {
    return item.is_number() ||
           (item.is_string() && JsonText::is_word(item.get_ref<const std::string&>()));
  };
  if (json.is_object()) {
    text.begin_object();
    for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
      text.key(key);
      append_json(text, value);
    }
    text.end();
  } else if (json.is_array()) {
    text.begin_list(std::ranges::all_of(json, is_word));
    for (const Json& item : json) append_json(text, item);
    text.end();
  } else if (json.is_string()) {
    text.string(json.get_ref<const std::string&>());
  } else if (json.is_number_float()) {
    text.real(json);
  } else {
    text.literal(json.dump());
  }
}

std::string format_json(const Json& json) {
  JsonText text(JsonText::Layout::indented);
  append_json(text, json);
  return text.take() + "\n";
}

}  // namespace infermeter
