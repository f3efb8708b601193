#include "result/likeness.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr auto measure_table = std::to_array<LikenessMeasure>({
    {"cosine", &Likeness::cosine, false, "an output with several numbers for each sample"},
    {"agreement", &Likeness::agreement, false, "real samples, and an output of classes or scores"},
    {"kl", &Likeness::kl, true, "real samples, and an output of scores for classes"},
    {"neighbours", &Likeness::neighbours, false, "20 real samples, and an output of embeddings"},
    {"boxes", &Likeness::boxes, false, "real samples in which the reference finds boxes"},
});

}  // namespace

std::string LikenessMeasure::flag() const {
  return fmt::format("--{}-{}", is_loss ? "max" : "min", name);
}

std::span<const LikenessMeasure> likeness_measures() { return measure_table; }

Likeness worse_of(const Likeness& a, const Likeness& b) {
  Likeness worse = a;
  for (const LikenessMeasure& measure : measure_table) {
    std::optional<double>& own = worse.*measure.member;
    const std::optional<double>& other = b.*measure.member;
    if (other && (!own || (measure.is_loss ? *other > *own : *other < *own))) own = other;
  }
  return worse;
}

std::string describe(const Likeness& likeness) {
  std::vector<std::string> parts;
  for (const LikenessMeasure& measure : measure_table) {
    if (const auto& value = likeness.*measure.member)
      parts.push_back(fmt::format("{} {:.{}g}", measure.name, *value, measure.is_loss ? 3 : 6));
  }
  return join(parts, ", ");
}

std::optional<std::string> find_shortfall(const Likeness& found, const Likeness& limits) {
  // A share is a quotient of counts, and its limit was a decimal.
  constexpr double rounding = 1e-12;
  for (const LikenessMeasure& measure : measure_table) {
    const auto& value = found.*measure.member;
    const auto& limit = limits.*measure.member;
    if (!value || !limit || (measure.is_loss ? *value - *limit : *limit - *value) <= rounding)
      continue;
    return fmt::format("its {} is {:.6g}, and {} is {:g}", measure.name, *value, measure.flag(),
                       *limit);
  }
  return std::nullopt;
}

std::optional<std::string> find_unchecked_limit(const Likeness& found, const Likeness& limits) {
  for (const LikenessMeasure& measure : measure_table) {
    if (limits.*measure.member && !(found.*measure.member))
      return fmt::format("{} cannot be checked, as it needs {}", measure.flag(), measure.needs);
  }
  return std::nullopt;
}

}  // namespace infermeter
