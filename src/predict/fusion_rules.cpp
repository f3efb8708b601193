#include "predict/fusion_rules.hpp"

namespace infermeter {
namespace {

// With the last word gone; empty after the first.
std::string_view broader(std::string_view question) {
  const size_t space = question.rfind(' ');
  return question.substr(0, space == std::string_view::npos ? 0 : space);
}

}  // namespace

bool answer(const FusionRules& rules, std::string_view question) {
  for (; !question.empty(); question = broader(question)) {
    if (const auto rule = rules.find(question); rule != rules.end()) return rule->second;
  }
  return false;
}

FusionRules usual_fusion_rules() {
  return {{"whole", true},
          {"whole Attention", false},
          {"absorbed nothing", true},
          {"absorbed view", true},
          {"absorbed linear sole product", true},
          {"absorbed clamp sole product", true},
          {"absorbed quantise sole product int8", true},
          {"absorbed quantise sole other int8", true}};
}

FusionRules majority_rules(const RuleVotes& votes) {
  std::map<std::string_view, int> totals;
  for (const auto& [question, lead] : votes) {
    for (std::string_view start = question; !start.empty(); start = broader(start))
      totals[start] += lead;
  }
  // A question sorts before all that continue it, so each meets the broader rules already made.
  FusionRules rules;
  for (const auto& [question, lead] : totals) {
    // One word alone names a kind of question, which has no typical answer.
    if (broader(question).empty() || lead == 0) continue;
    const bool majority = lead > 0;
    if (majority != answer(rules, question)) rules.emplace(question, majority);
  }
  return rules;
}

}  // namespace infermeter
