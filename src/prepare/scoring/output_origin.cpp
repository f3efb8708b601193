#include "prepare/scoring/output_origin.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include "base/text.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/operators.hpp"
#include "inputs/dataset/names.hpp"

namespace infermeter {
namespace {

using OriginKind = OutputOrigin::Kind;

const auto deciders = by_operator<OriginKind>({
    {"Greater GreaterOrEqual Less LessOrEqual Sign Binarizer", OriginKind::comparison},
    {"ArgMax ArgMin TopK Round", OriginKind::choice},
    {"LinearClassifier SVMClassifier TreeEnsembleClassifier", OriginKind::classifier},
});
const auto lookups = operator_set("Gather GatherElements ArrayFeatureExtractor");
const auto class_carriers = operator_set(
    "Identity Cast Slice Split Concat Where Not Add Sub Mul Normalizer Softmax ZipMap LabelEncoder "
    "CategoryMapper");

std::vector<std::string> names_in(const Node& node, std::string_view attributes) {
  for (const std::string& attribute : split(attributes, " ")) {
    if (const auto* names = node.find<std::vector<std::string>>(attribute)) return *names;
    if (const auto* numbers = node.find<std::vector<int64_t>>(attribute))
      return map_list(*numbers, [](int64_t number) { return std::to_string(number); });
  }
  return {};
}

std::optional<Tensor> table_looked_up(const GraphIndex& graph, const Node& node) {
  if (!lookups.contains(node.op) || node.inputs.size() < 2) return std::nullopt;
  if (const Tensor* weight = graph.weight(node.inputs[0])) return *weight;
  const Node* maker = graph.maker(node.inputs[0]);
  return maker != nullptr ? constant_value(*maker) : std::nullopt;
}

void note_classes(const Node& node, const std::optional<Tensor>& table, OutputOrigin& origin) {
  origin.classes = names_in(node, "classlabels_strings classlabels_ints classlabels_int64s");
  origin.are_declared = !origin.classes.empty();
  if (origin.are_declared) return;
  origin.classes = names_in(node, "values_strings values_int64s classes_strings cats_strings");
  if (!table || table->shape.size() != 1 || traits(table->type).kind == ElementKind::other) return;
  for (int64_t at = 0; at < table->size(); ++at) origin.classes.push_back(text_at(*table, at));
}

// The node that computes a value's elements, and its output that holds them.
std::pair<const Node*, std::string> source_of(const GraphIndex& graph, std::string value) {
  const Node* node = graph.maker(value);
  for (; node != nullptr && !node->inputs.empty() &&
         (is_reshaping(*node) || node->op == "Identity" || node->op == "Cast" ||
          node->op == "Softmax");
       node = graph.maker(value))
    value = node->inputs.front();
  return {node, value};
}

bool holds_top_values(const GraphIndex& graph, const std::string& value) {
  const auto [node, output] = source_of(graph, value);
  return node != nullptr && node->op == "TopK" && output == node->outputs.front();
}

bool holds_greatest(const GraphIndex& graph, const std::string& value) {
  const Node* node = source_of(graph, value).first;
  return holds_top_values(graph, value) || (node != nullptr && node->op == "ReduceMax");
}

}  // namespace

OutputOrigin trace_output(const GraphIndex& graph, const std::string& output) {
  OutputOrigin origin{.is_ranked = holds_top_values(graph, output)};
  std::set<std::string> seen;
  for (std::deque values = {output}; !values.empty(); values.pop_front()) {
    const Node* node = graph.maker(values.front());
    if (node == nullptr || !seen.insert(values.front()).second) continue;
    const auto table = table_looked_up(graph, *node);
    if (origin.classes.empty()) note_classes(*node, table, origin);
    if (const auto decider = deciders.find(node->op); decider != deciders.end()) {
      const std::string& decision =
          node->op == "TopK" ? node->outputs.back() : node->outputs.front();
      if (decision == values.front()) origin.kind = std::max(origin.kind, decider->second);
      if (decider->second == OriginKind::comparison) {
        origin.tests_greatest = std::ranges::any_of(
            node->inputs, [&](const std::string& input) { return holds_greatest(graph, input); });
      }
      if (node->op == "ArgMin") origin.least_of = node->inputs.at(0);
    } else if (class_carriers.contains(node->op)) {
      values.insert(values.end(), node->inputs.begin(), node->inputs.end());
    } else if (is_reshaping(*node) || lookups.contains(node->op)) {
      values.push_back(node->inputs.at(table ? 1 : 0));
    }
  }
  return origin;
}

// A list or a dictionary, as Python or JSON prints it.
std::vector<std::string> classes_in_metadata(const Model& model) {
  const std::string text =
      entry_or(model.metadata, "names", entry_or(model.metadata, "id2label", ""));
  std::map<int64_t, std::string> names;
  std::optional<int64_t> place = 0;
  for (std::string_view rest = text; rest.find_first_of("'\"") != std::string_view::npos;) {
    const size_t start = rest.find_first_of("'\"");
    const size_t end = rest.find(rest[start], start + 1);
    if (end == std::string_view::npos) return {};
    // As in `, 7: `.
    if (const auto key = parse_int(join(split(rest.substr(0, start), "{,:"), ""))) place = key;
    const std::string_view quoted = rest.substr(start + 1, end - start - 1);
    rest.remove_prefix(end + 1);
    if (trim(rest).starts_with(':')) {
      place = parse_int(quoted);
    } else {
      names[place.value_or(-1)] = quoted;
      place = std::ssize(names);
    }
  }
  if (names.empty() || names.begin()->first != 0 || names.rbegin()->first != std::ssize(names) - 1)
    return {};
  return map_list(names, [](const auto& entry) { return entry.second; });
}

}  // namespace infermeter
