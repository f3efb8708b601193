#include "cli/change_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

std::string count_kept(const std::vector<KeptNode>& kept) {
  constexpr size_t most_operators = 3;
  std::map<std::string, int64_t> by_operator;
  for (const KeptNode& each : kept) ++by_operator[each.op];
  std::vector<std::pair<std::string, int64_t>> counts(by_operator.begin(), by_operator.end());
  std::ranges::stable_sort(counts, std::greater(), [](const auto& count) { return count.second; });
  std::vector<std::string> parts;
  for (const auto& [op, count] : counts | std::views::take(most_operators))
    parts.push_back(fmt::format("{} {}", count, op));
  return fmt::format("kept in fp32: {} ({}{}); -v says which and why",
                     plural(std::ssize(kept), "node"), join(parts, ", "),
                     counts.size() > most_operators ? " and others" : "");
}

std::vector<std::string> list_kept(const std::vector<KeptNode>& kept) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const KeptNode& each : kept) by_reason[each.reason].push_back(each.node);
  return map_list(by_reason, [](const auto& group) {
    return fmt::format("kept in fp32 ({}): {}", group.first, quote_list(group.second, SIZE_MAX));
  });
}

}  // namespace

std::string describe_error(double error, std::optional<double> limit) {
  std::string text = fmt::format("error against the original: up to {:.2g}", error);
  if (!limit) return text;
  return fmt::format("{}, {} the limit of {:g}", text, error <= *limit ? "within" : "over", *limit);
}

void add_changes(Screenful& screen, std::vector<std::string> changes,
                 const std::optional<PrecisionChange>& precision) {
  std::vector<std::string> texts;
  if (precision) {
    for (const std::string& note : precision->notes()) std::erase(changes, note);
    PrecisionChange converted = *precision;
    converted.kept.clear();
    texts = converted.notes();
    if (screen.is_verbose()) {
      append(texts, list_kept(precision->kept));
    } else if (!precision->kept.empty()) {
      texts.push_back(count_kept(precision->kept));
    }
  }
  append(texts, std::move(changes));
  constexpr size_t head_start = 12;
  screen.add_paragraphs("change", texts, 3, head_start);
}

}  // namespace infermeter
