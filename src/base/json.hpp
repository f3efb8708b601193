#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "base/json_text.hpp"
#include "base/precision.hpp"
#include "base/using_file.hpp"

namespace infermeter {

using Json = nlohmann::ordered_json;

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

inline void to_json(Json& json, Precision precision) { json = name_of(precision); }
inline void from_json(const Json& json, Precision& precision) {
  precision = parse_precision(json.get<std::string>());
}

/// The message of one of the library's exceptions, without its tag and safe to print.
std::string json_error_text(const Json::exception& error);

/// What `parse` makes of a file's bytes. Its InputError then names the file, as a `kind`.
template <class Parse>
auto load_document(const Path& path, const std::string& kind, const Parse& parse) {
  const Blob bytes = map_file(path);
  return at_place("cannot use the " + kind + " " + quote(path.string()),
                  [&] { return parse(bytes.view()); });
}

/// One line without spaces. Broken UTF-8 is replaced.
std::string compact_json(const Json& json);
/// The same as indented text, in which lists of plain values stay on one line.
std::string format_json(const Json& json);
/// Writes it as the next value of a text.
void append_json(JsonText& text, const Json& json);

}  // namespace infermeter
