#include "graph/core/einsum.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "graph/core/editing.hpp"

namespace infermeter {
namespace {

// In these terms one dot stands for the ellipsis, and so counts as a letter.
struct Equation {
  std::vector<std::string> terms;
  std::string result;
};

bool holds(const std::string& term, char letter) { return has(term, letter); }

Equation equation_of(const Node& node) {
  const std::string text =
      replace_all(replace_all(node.get<std::string>("equation", ""), " ", ""), "...", ".");
  const size_t arrow = text.find("->");
  Equation equation{split(text.substr(0, arrow), ",")};
  if (arrow != std::string::npos) {
    equation.result = text.substr(arrow + 2);
    return equation;
  }
  for (const char letter : std::set(text.begin(), text.end())) {
    if (letter == '.' || (letter != ',' && std::ranges::count(text, letter) == 1))
      equation.result += letter;
  }
  return equation;
}

// Each step keeps the letters that a later operand or the result has.
std::vector<Equation> in_pairs(const Equation& whole) {
  std::vector<Equation> steps;
  for (size_t next = 1; next < whole.terms.size(); ++next) {
    Equation step{{steps.empty() ? whole.terms[0] : steps.back().result, whole.terms[next]}};
    std::string needed = whole.result;
    for (size_t later = next + 1; later < whole.terms.size(); ++later) needed += whole.terms[later];
    for (const char letter : step.terms[0] + step.terms[1]) {
      if (holds(needed, letter) && !holds(step.result, letter)) step.result += letter;
    }
    if (next + 1 == whole.terms.size()) step.result = whole.result;
    steps.push_back(std::move(step));
  }
  return steps;
}

std::optional<std::map<char, double>> letter_sizes(const Equation& equation, const Node& node,
                                                   const Facts& facts) {
  std::map<char, double> sizes;
  for (size_t input = 0; input < equation.terms.size(); ++input) {
    const std::string& term = equation.terms[input];
    const Fact& operand = facts.input(node, input);
    if (!operand.has_known_shape()) return std::nullopt;
    std::span<const int64_t> rest = *operand.shape;
    for (size_t at = 0; at < term.size(); ++at) {
      const int64_t axes = term[at] == '.' ? std::ssize(rest) - std::ssize(term.substr(at + 1)) : 1;
      if (axes < 0 || axes > std::ssize(rest)) return std::nullopt;
      double& size = sizes[term[at]];
      size = std::max(size, static_cast<double>(element_count(rest.first(axes))));
      rest = rest.subspan(axes);
    }
  }
  return sizes;
}

EinsumStep sized_step(const Equation& pair, const std::map<char, double>& sizes) {
  EinsumStep step;
  for (const auto& [letter, size] : sizes) {
    const bool in_first = holds(pair.terms[0], letter);
    const bool in_second = holds(pair.terms[1], letter);
    const bool is_kept = holds(pair.result, letter);
    // A letter that one operand alone has and the result lacks is summed out beforehand.
    if (in_first && in_second) {
      (is_kept ? step.stacks : step.depth) *= size;
      step.is_product = step.is_product || !is_kept;
    } else if (is_kept) {
      (in_first ? step.rows : step.columns) *= size;
    }
  }
  return step;
}

bool is_long_einsum(const Node& node) {
  return is_standard(node, "Einsum") && node.inputs.size() > 2 && node.outputs.size() == 1 &&
         equation_of(node).terms.size() == node.inputs.size();
}

void append_chain(const Node& node, const Appender& out) {
  std::string so_far = node.inputs.front();
  size_t next = 1;
  for (const Equation& pair : in_pairs(equation_of(node))) {
    const std::string text = replace_all(join(pair.terms, ",") + "->" + pair.result, ".", "...");
    const std::string& operand = node.inputs[next++];
    const bool is_last = next == node.inputs.size();
    so_far =
        out.add("Einsum", {so_far, operand}, {{"equation", text}}, is_last ? node.outputs[0] : "");
    if (is_last) out.graph.nodes.back().name = node.name;
  }
}

}  // namespace

std::optional<std::vector<EinsumStep>> einsum_steps(const Node& node, const Facts& facts) {
  const Equation equation = equation_of(node);
  const auto sizes = letter_sizes(equation, node, facts);
  if (!sizes) return std::nullopt;
  return map_list(in_pairs(equation),
                  [&](const Equation& pair) { return sized_step(pair, *sizes); });
}

void split_einsums(Graph& root) {
  bool has_any = false;
  for_each_node(root, [&](const Node& node) { has_any = has_any || is_long_einsum(node); });
  if (!has_any) return;
  NameSource names(root);
  edit_graphs(root, [&](Graph& graph) {
    const Appender out{graph, names};
    for (Node& node : std::exchange(graph.nodes, {}))
      is_long_einsum(node) ? append_chain(node, out) : out.append(std::move(node));
  });
}

}  // namespace infermeter
