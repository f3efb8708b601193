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

PlateauWords describe_plateau(const Plateau& plateau, std::span<const Record> records) {
  const auto [knee, peak, last, course] = plateau;
  const size_t row = course == Course::levels ? knee : peak;
  const auto rate = [&](size_t of) { return format_count(records[of].samples_per_s()); };
  const auto batch = [&](size_t of) { return fmt::format("at batch {}", records[of].point.batch); };
  PlateauWords words{row, "throughput ", rate(row) + " samples/s"};
  switch (course) {
    case Course::rises:
      words.finding += "is still rising " + batch(row);
      break;
    case Course::levels:
      words.finding += "levels off " + batch(row);
      if (row != peak)
        words.figures += fmt::format(", within 10% of the {} {}", rate(peak), batch(peak));
      break;
    case Course::falls:
      words.finding += "peaks " + batch(row);
      words.figures += fmt::format(", and falls to {} {}", rate(last), batch(last));
      break;
    case Course::unclear:
      words.finding += "was highest " + batch(row);
      words.figures += ", but the times are too uncertain to show where it levels off";
      break;
  }
  return words;
}

}  // namespace infermeter
