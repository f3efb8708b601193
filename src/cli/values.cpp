#include "cli/values.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"

namespace infermeter {

int64_t read_count(Text text, int64_t least, int64_t most) {
  const auto count = parse_int(text);
  if (!count || *count < least || *count > most) {
    throw BadValue(fmt::format("give a whole number from {} to {}", least, most));
  }
  return *count;
}

Seconds read_seconds(Text text) {
  constexpr double most = 1e6;
  const double seconds = parse_double(text).value_or(0);
  if (!(seconds > 0) || seconds > most) throw BadValue("give seconds, above 0 and up to 1000000");
  return Seconds(seconds);
}

double read_latency_ms(Text text) {
  std::string number = lower(text);
  double unit = 1;
  for (const auto& [suffix, ms] : {std::pair("us", 1e-3), {"ms", 1.0}, {"s", 1e3}}) {
    if (!number.ends_with(suffix)) continue;
    number.resize(number.size() - std::string_view(suffix).size());
    unit = ms;
    break;
  }
  const double ms = unit * parse_double(number).value_or(0);
  if (!std::isfinite(ms) || ms <= 0) {
    throw BadValue("give milliseconds, or a time such as 500us, 5ms or 0.2s");
  }
  return ms;
}

double read_share(Text text) {
  const bool percent = text.ends_with('%');
  const double number = parse_double(percent ? text.substr(0, text.size() - 1) : text).value_or(-1);
  // A bare 5 is far more likely a forgotten sign than 500%.
  if (!std::isfinite(number) || number < 0 || (!percent && number >= 1)) {
    throw BadValue("give a percentage such as 5%, or a share below 1 such as 0.05");
  }
  return percent ? number / 100 : number;
}

double read_bytes(Text text) {
  std::string size = lower(text);
  if (size.ends_with('b')) size.pop_back();
  const double unit = size.ends_with('g') ? 1024 * bytes_per_mb : bytes_per_mb;
  const bool has_unit = size.ends_with('g') || size.ends_with('m');
  const double number = has_unit ? parse_double(size.substr(0, size.size() - 1)).value_or(0) : 0;
  if (!std::isfinite(number) || number <= 0) throw BadValue("give a size such as 512M or 4G");
  return number * unit;
}

std::string read_choice(Text what, Text text, std::string_view choices) {
  const auto words = split(choices, ",");
  if (!has(words, lower(text))) {
    throw InputError(
        fmt::format("{} {} is not known; choose from {}", what, quote(text), join(words, ", ")));
  }
  return lower(text);
}

std::pair<std::string, std::string> read_named(Text text, Text example) {
  const size_t sign = text.rfind('=');
  if (sign == std::string::npos || sign == 0) throw BadValue("give it as in " + example);
  return {text.substr(0, sign), text.substr(sign + 1)};
}

}  // namespace infermeter
