#include "report/wording.hpp"

#include <fmt/format.h>

#include <cctype>

#include "base/text.hpp"

namespace infermeter {

std::string as_sentence(std::string text) {
  if (text.empty()) return text;
  text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
  return text + ".";
}

std::string and_list(std::vector<std::string> parts) {
  if (parts.size() < 2) return join(parts, "");
  const std::string last = std::move(parts.back());
  parts.pop_back();
  return join(parts, ", ") + " and " + last;
}

std::string describe_interval(const Estimate& estimate, const FigureText& text) {
  if (!estimate.interval) return "no interval";
  return fmt::format("95% interval {} to {}", text(estimate.interval->low),
                     text(estimate.interval->high));
}

std::string with_interval(const Estimate& estimate, const FigureText& text) {
  return fmt::format("{} ({})", text(estimate.value), describe_interval(estimate, text));
}

}  // namespace infermeter
