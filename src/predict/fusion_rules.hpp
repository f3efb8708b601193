#pragma once

#include <map>
#include <string>
#include <string_view>

namespace infermeter {

/// What a runtime does with a graph, as answers to yes-or-no questions. A question is words between
/// spaces, from the general to the particular. The rule that is its longest run of first words
/// answers it, and with none the answer is no. predict/fusion.hpp lists the questions.
using FusionRules = std::map<std::string, bool, std::less<>>;

bool answer(const FusionRules& rules, std::string_view question);

/// What nearly every runtime does: a product takes in the normalisation, the bias and the simple
/// activation after it, and a change of shape is free.
FusionRules usual_fusion_rules();

/// For each question, how much more often a runtime was seen to do it than not to.
using RuleVotes = std::map<std::string, int>;
/// The fewest rules that give each question the answer of the majority.
FusionRules majority_rules(const RuleVotes& votes);

}  // namespace infermeter
