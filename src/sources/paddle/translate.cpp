#include <algorithm>
#include <unordered_set>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "graph/core/graph.hpp"
#include "sources/paddle/program.hpp"
#include "sources/paddle/rules.hpp"

namespace infermeter::paddle {
namespace {

Rules all_rules() {
  Rules rules;
  for (const auto family : {elementwise_rules, image_rules, indexing_rules, layer_rules,
                            layout_rules, quantisation_rules, reduction_rules, value_rules}) {
    rules.merge(family());
  }
  return rules;
}

class Translator {
 public:
  explicit Translator(const Program& program) : program_(program) {
    for (const Operation& operation : program.operations) {
      for (const Slot& slot : operation.inputs)
        read_.insert(slot.variables.begin(), slot.variables.end());
    }
    for (const auto& output : program.outputs) read_.insert(output.second);
  }

  Translation run() {
    add_inputs();
    // Runtimes find an output by the name that the file gives it, so nothing else may take that.
    for (const auto& output : program_.outputs) draft_.fresh(output.first);
    for (const auto& [name, variable] : program_.variables) {
      const Fact& fact = variable.recorded;
      if (variable.is_weight && fact.has_known_shape() && is_numeric(fact.type) &&
          read_.contains(name) && !draft_.values.contains(name)) {
        draft_.values[name] = draft_.stand_in(name, fact.type, *fact.shape);
      }
    }
    for (const Operation& operation : program_.operations) {
      if (!apply_rule(operation)) keep_untranslated(program_, operation, draft_);
    }
    add_outputs();
    remove_unused(draft_.graph);
    Model model{.ir_version = 0, .opsets = {{"", opset}}, .graph = std::move(draft_.graph)};
    for (const Node& node : model.graph.nodes) model.opsets.emplace(node.domain, 1);
    return {std::move(model), std::move(draft_.values)};
  }

 private:
  ValueInfo declaration(const std::string& name, const std::string& variable) const {
    const auto found = program_.variables.find(variable);
    if (found == program_.variables.end())
      throw InputError("it does not declare " + quote(variable) + "; export it again");
    const Fact& fact = found->second.recorded;
    return fact.shape ? declare(name, fact.type, *fact.shape) : ValueInfo{name, fact.type};
  }

  void add_inputs() {
    for (const std::string& name : program_.inputs) {
      if (draft_.values.contains(name)) continue;
      draft_.values[name] = draft_.fresh(name);
      draft_.graph.inputs.push_back(declaration(draft_.values[name], name));
    }
  }

  bool apply_rule(const Operation& operation) {
    const auto rule = rules_.find(operation.type);
    if (rule == rules_.end()) return false;
    const size_t nodes_before = draft_.graph.nodes.size();
    Call call(program_, operation, draft_);
    try {
      if (const Value result = rule->second(call); !result.empty())
        call.bind(main_output, {result});
      check_bound(call);
    } catch (const UnsupportedError&) {
      draft_.graph.nodes.resize(nodes_before);
      return false;
    } catch (const std::out_of_range&) {
      draft_.graph.nodes.resize(nodes_before);
      return false;
    }
    for (const auto& [variable, value] : call.bound()) draft_.values[variable] = value;
    return true;
  }

  // Most outputs but the main one are for training, and a rule leaves them out.
  void check_bound(const Call& call) const {
    for (const Slot& slot : call.operation().outputs) {
      for (const std::string& variable : slot.variables) {
        require(call.bound().contains(variable) || !read_.contains(variable) ||
                draft_.values.contains(variable));
      }
    }
  }

  void add_outputs() {
    Graph& graph = draft_.graph;
    Renaming names;
    std::set<std::string> listed;
    for (const auto& [name, variable] : program_.outputs) {
      if (!draft_.values.contains(variable) || name.empty())
        throw InputError("nothing computes its output " + quote(name) + "; export it again");
      if (!listed.insert(name).second) continue;
      graph.outputs.push_back(declaration(name, variable));
      const Value& value = draft_.values.at(variable);
      if (value == name) continue;
      if (has(graph.inputs, name, &ValueInfo::name))
        throw InputError("it has an input and another output named " + quote(name));
      const bool is_computed =
          !graph.weights.contains(value) && !has(graph.inputs, value, &ValueInfo::name);
      if (!is_computed || !names.emplace(value, name).second)
        graph.nodes.push_back({"Identity", {value}, {name}, {}, name});
    }
    for (Node& node : graph.nodes) rename_values(node, names);
    for (auto& entry : draft_.values) entry.second = entry_or(names, entry.second, entry.second);
  }

  const Program& program_;
  const Rules rules_ = all_rules();
  std::unordered_set<std::string_view> read_;
  Draft draft_;
};

}  // namespace

Translation translate(const Program& program) {
  if (program.outputs.empty()) {
    throw InputError(
        "it has no outputs, so it is not a model for inference; save it with paddle.jit.save or "
        "paddle.static.save_inference_model");
  }
  for (const auto& [name, variable] : program.variables) {
    if (variable.recorded.shape.value_or(Shape{}).size() > max_rank)
      throw InputError("its variable " + quote(name) + " has too many axes; export it again");
  }
  return Translator(program).run();
}

}  // namespace infermeter::paddle
