#include "prepare/scoring/output_tally.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "graph/core/graph.hpp"

namespace infermeter {

void check_output_names(const Model& model, const OutputNames& names) {
  const std::vector<std::string> outputs = names_of(model.graph.outputs);
  for (const std::string& name : names) {
    if (has(outputs, name)) continue;
    throw InputError("--output-names has " + quote(name) + ", but the model's outputs are " +
                     quote_list(outputs));
  }
}

std::string why_nothing_shows(const Checks& checks, const OutputNames& names) {
  const std::set<std::string> telling = checks.telling();
  const auto tells = [&](const std::string& name) { return telling.contains(name); };
  if (names.empty() ? !telling.empty() : std::ranges::any_of(names, tells)) return "";
  return (telling.empty() ? checks.why_idle() : "the outputs in --output-names showed nothing") +
         " on the inputs that were tried; pass real ones with --inputs";
}

OutputTally::OutputTally(const Model& model, const StateLinks& state, OutputNames names,
                         const Likeness& limits)
    : names_(std::move(names)),
      judges_boxes_(limits.boxes.has_value()),
      given_(model, state, false),
      generated_(model, state, true) {}

double OutputTally::add(const Checks& checks, size_t call, const TensorMap& outputs) {
  TensorMap wanted = checks.expected(call);
  if (!names_.empty())
    std::erase_if(wanted, [&](const auto& output) { return !names_.contains(output.first); });
  const CallGroup& group = checks.group_of(call);
  if (group.guess.empty()) {
    has_given_ = has_given_ || group.is_given;
    (group.is_given ? given_ : generated_)
        .add(given_.reads_inputs() ? checks.inputs(call) : TensorMap{}, outputs, wanted,
             group.batch, checks.samples_in(call));
  }
  return errors_.add(outputs, wanted, checks.scales_for(call), group.batch);
}

OutputCheck OutputTally::result() const {
  OutputCheck check = errors_.result();
  check.error.likeness = (has_given_ ? given_ : generated_).result();
  // A list of finds that has another length is for the budget on boxes to judge.
  if (judges_boxes_ && check.misshapen && !check.non_finite)
    check.error.rel_l2 = check.worst_in_shape.first;
  return check;
}

}  // namespace infermeter
