#include "base/json.hpp"

#include <algorithm>

#include "base/decode_text.hpp"

namespace infermeter {
namespace {

void append(std::string& out, const Json& json, size_t depth) {
  const auto is_number_or_word = [](const Json& item) {
    return item.is_number() || (item.is_string() && item.get<std::string>().size() < 20);
  };
  if (json.is_primitive() || json.empty() ||
      (json.is_array() && std::ranges::all_of(json, is_number_or_word))) {
    out += compact_json(json);
    return;
  }
  const char* lead = json.is_array() ? "[\n" : "{\n";
  for (const auto& item : json.items()) {
    out.append(std::exchange(lead, ",\n")).append(2 * depth + 2, ' ');
    if (json.is_object()) out.append(compact_json(item.key())).append(": ");
    append(out, item.value(), depth + 1);
  }
  out.append("\n").append(2 * depth, ' ').append(json.is_array() ? "]" : "}");
}

}  // namespace

std::string json_error_text(const Json::exception& error) {
  const std::string_view message = error.what();
  return shorten(printable(trim(message.substr(message.find(']') + 1))), 200);
}

Json parse_json(std::string_view text, int max_nesting) {
  check_json_nesting(text, max_nesting);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    check_utf8_lines(text);
    throw InputError("it is cut off or not JSON: " + json_error_text(error));
  }
}

std::string compact_json(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string format_json(const Json& json) {
  std::string out;
  append(out, json, 0);
  return out + "\n";
}

}  // namespace infermeter
