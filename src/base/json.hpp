#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "base/precision.hpp"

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

/// Indented text in which lists of plain values stay on one line. Broken UTF-8 is replaced.
std::string format_json(const Json& json);

}  // namespace infermeter
