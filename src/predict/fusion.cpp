#include "predict/fusion.hpp"

#include <algorithm>
#include <cmath>

#include "graph/core/operators.hpp"
#include "predict/composites.hpp"
#include "predict/describe.hpp"

namespace infermeter {
namespace {

using Words = std::vector<std::string>;

std::string word_of(Precision precision) { return std::string(name_of(precision)); }

const auto classes = by_operator<std::string>({
    {"Dropout Identity", "nothing"},
    {"Flatten Reshape Squeeze Unsqueeze", "view"},
    {"BatchNormalization", "linear"},
    {"Clip Relu", "clamp"},
    {"QuantizeLinear", "quantise"},
    {"Cast Concat DequantizeLinear DynamicQuantizeLinear Expand Pad Slice Split Transpose", ""},
});

// Empty for an operation that always has a kernel.
std::string class_of(const Operation& operation, const KernelSpec& spec) {
  if (spec.type == "Shape" || is_random(*operation.node)) return "";
  if (const auto found = classes.find(operation.op); found != classes.end()) {
    return found->second.empty() ? operation.op : found->second;
  }
  if (operation.op.ends_with("Normalization") || operation.op == "Attention" ||
      !is_elementwise(*operation.node)) {
    return "";
  }
  if (operation.inputs.size() > 1) return "binary";
  const bool is_linear = spec.type == "Add" || spec.type == "Mul" || spec.type == "Div";
  return is_linear ? "linear" : "activation";
}

// Whether it can be the last step of the kernel before it. The others can only vanish.
bool can_follow(const std::string& kind) {
  return kind == "Cast" || (!kind.empty() && kind.front() >= 'a');
}

std::string multiple_of(int64_t count) {
  if (count < 16) return "is" + std::to_string(count);
  return "by" + std::to_string(std::min<int64_t>(count & -count, 16));
}

class Planner {
 public:
  Planner(Operations operations, const FusionRules& rules, const Witness& witness)
      : all_(std::move(operations)), rules_(rules), witness_(witness) {}

  std::vector<PlannedKernel> plan() {
    std::vector<Composite> composites = find_composites(all_);
    std::erase_if(composites, [&](const Composite& each) { return !is_whole(each); });
    merge_composites(all_, composites);
    for (const Operation& operation : all_.list) add(operation);
    for (const std::string& result : all_.results) {
      const KernelSpec spec = reorder_spec(result, false, all_);
      if (packed_.contains(result) && !reordered_.contains(result) &&
          ask(Asked::reordered, {"reordered", "packed", "output", spec.run > 1 ? "image" : "row"},
              {})) {
        steps_.push_back({{spec, "Reorder"}});
      }
    }
    return finish();
  }

 private:
  struct Step {
    PlannedKernel kernel;
    bool is_product = false;
    bool has_vanished = false;
    std::string last = "bare";  // the class of the last operation that it took in
    std::string output{};
  };

  bool ask(Asked asked, const Words& words, std::span<const Node* const> nodes) const {
    const std::string question = join(words, " ");
    if (witness_) witness_(asked, question, nodes);
    return answer(rules_, question);
  }

  bool is_whole(const Composite& composite) const {
    std::vector<const Node*> nodes;
    nodes.reserve(composite.members.size());
    for (const size_t member : composite.members) nodes.push_back(all_.list[member].node);
    return ask(Asked::whole,
               {"whole", composite.op, word_of(all_.list[composite.members.front()].precision),
                std::to_string(nodes.size())},
               nodes);
  }

  std::string layout_of(const Words& values) const {
    const auto count = std::ranges::count_if(
        values, [&](const std::string& value) { return packed_.contains(value); });
    return count == 0 ? "plain" : (count == std::ssize(values) ? "packed" : "mixed");
  }

  // The input whose kernel is the likeliest to take the operation in.
  std::string nearest_input(const Operation& operation) const {
    const auto merit = [&](const std::string& value) {
      const auto found = step_of_.find(value);
      if (found == step_of_.end() || !all_.only_reader(value)) return 0;
      const Step& step = steps_[found->second];
      if (all_.elements(value) != all_.elements(operation.outputs.front())) return 0;
      return !step.is_product ? 1 : (step.last == "bare" || step.last == "linear" ? 3 : 2);
    };
    return operation.inputs.empty() ? "" : *std::ranges::max_element(operation.inputs, {}, merit);
  }

  void add(const Operation& operation) {
    const KernelSpec spec = spec_of(operation, all_);
    const std::string kind = class_of(operation, spec);
    const std::string input = nearest_input(operation);
    const auto before = step_of_.find(input);
    const bool is_sole = before != step_of_.end() && all_.only_reader(input);
    const bool is_absorbed =
        !kind.empty() &&
        ask(Asked::absorbed, absorbing_words(operation, spec, kind, input, is_sole),
            operation.nodes);
    const bool follows =
        is_absorbed && is_sole && can_follow(kind) && !steps_[before->second].has_vanished;
    const bool is_packed =
        follows && kind != "view" ? packed_.contains(input) : change_layout(operation, spec, kind);
    if (follows) {
      take_in(steps_[before->second], operation, spec, kind);
    } else {
      steps_.push_back({{spec, operation.op, operation.nodes, operation.runs},
                        multiplies(operation),
                        is_absorbed});
      PlannedKernel& kernel = steps_.back().kernel;
      kernel.spec.packed = is_packed && !is_elementwise(*operation.node) ? 1 : 0;
      // ONNX Runtime leaves such a sum to a normalisation of its own, which is far slower.
      if (is_sole && steps_[before->second].last == "binary" &&
          spec.type.ends_with("Normalization"))
        kernel.spec.summed_inputs = 1;
      const auto is_sized = [&](const std::string& value) {
        return all_.facts[value].has_known_shape();
      };
      kernel.has_sizes =
          is_sized(operation.outputs.front()) && std::ranges::all_of(operation.inputs, is_sized);
    }
    const size_t index = follows ? before->second : steps_.size() - 1;
    steps_[index].output = operation.outputs.front();
    for (const std::string& output : operation.outputs) {
      step_of_[output] = index;
      if (is_packed) packed_.insert(output);
    }
  }

  Words absorbing_words(const Operation& operation, const KernelSpec& spec, const std::string& kind,
                        const std::string& input, bool is_sole) const {
    const auto before = step_of_.find(input);
    const Step start{{{"input"}}};
    const Step& host = before == step_of_.end() ? start : steps_[before->second];
    const auto reader = all_.only_reader(operation.outputs.front());
    const std::string next = reader ? all_.list[*reader].op : "many";
    const std::string variant = "v" + std::to_string(spec.variant);
    const std::string layout = layout_of(operation.inputs);
    if (!can_follow(kind)) {
      return {"absorbed",
              kind,
              layout,
              movement_word(operation, spec),
              next,
              variant,
              word_of(spec.precision),
              host.kernel.spec.type};
    }
    return {"absorbed",
            kind,
            is_sole && !host.has_vanished ? "sole" : "shared",
            host.is_product ? "product" : "other",
            word_of(host.kernel.spec.precision),
            variant,
            spec.type,
            host.last,
            layout,
            host.kernel.spec.type,
            next};
  }

  std::string movement_word(const Operation& operation, const KernelSpec& spec) const {
    if (operation.op == "Transpose") {
      return "p" + format_shape(operation.node->get<Shape>("perm", {}));
    }
    // Pieces along the outermost axis can be made, or read, where they lie.
    const Shape shape = all_.shape(operation.outputs.front());
    const auto outer = std::max<int64_t>(rank_of(shape) - spec.variant - 1, 0);
    return element_count(std::span(shape).first(outer)) == 1 ? "outer" : "inner";
  }

  static void take_in(Step& step, const Operation& operation, const KernelSpec& spec,
                      const std::string& kind) {
    KernelSpec& whole = step.kernel.spec;
    step.kernel.nodes.insert(step.kernel.nodes.end(), operation.nodes.begin(),
                             operation.nodes.end());
    if (kind == "nothing") return;
    const bool is_folded = kind == "linear" && step.is_product && step.last == "bare";
    if (is_folded) return;
    step.last = kind;
    if (kind == "view") return;
    if (spec.type == "Relu") ++whole.relus;
    if (spec.type == "Tanh" || spec.type == "FastGelu") ++whole.tanhs;
    ++(kind == "binary" ? whole.side_inputs
                        : (is_costly_elementwise(spec) ? whole.heavy_steps : whole.light_steps));
  }

  // Adds the reorders that come before an operation, and says whether its result is packed.
  bool change_layout(const Operation& operation, const KernelSpec& spec, const std::string& kind) {
    const std::string layout = layout_of(operation.inputs);
    const size_t rank = operation.inputs.empty() ? 0 : all_.shape(operation.inputs.front()).size();
    if (rank < 3 || spec.type == "Shape" || kind == "nothing") return layout == "packed";
    const bool is_convolution = product_kind(operation.op) == ProductKind::convolution;
    const int64_t in_group = spec.in_channels / spec.groups;
    const bool packs =
        is_convolution &&
        ask(Asked::packed,
            {"packed", word_of(spec.precision), "v" + std::to_string(spec.variant), spec.type,
             multiple_of(spec.type == "Depthwise" ? spec.in_channels : in_group),
             multiple_of(spec.out_channels / spec.groups)},
            operation.nodes);
    const bool to_packed = is_convolution ? packs : layout == "plain";
    Words changing;
    for (const std::string& input : operation.inputs) {
      if (packed_.contains(input) != to_packed && !reordered_.contains(input) &&
          all_.shape(input).size() > 2) {
        changing.push_back(input);
      }
    }
    const Words words = reordering_words(operation, spec, packs ? "packs" : layout);
    // When another reader has had the inputs reordered, a run shows nothing either way.
    const bool changes = changing.empty() ? answer(rules_, join(words, " "))
                                          : ask(Asked::reordered, words, operation.nodes);
    const bool has_layouts = is_convolution || layout != "plain" || operation.op == "Transpose" ||
                             operation.op.ends_with("Pool") || operation.op == "QuantizeLinear";
    for (const std::string& input : changes ? changing : Words{}) {
      if (!reordered_.insert(input).second) continue;
      KernelSpec reorder = reorder_spec(input, to_packed, all_);
      // ONNX Runtime moves transpositions about, and they then look like its own.
      if (!has_layouts) reorder.type = "Rearrange";
      if (operation.op == "Transpose") reorder.variant = 1;
      if (operation.precision == Precision::int8) reorder.precision = Precision::int8;
      steps_.push_back({{reorder, "Reorder", {}, operation.runs, operation.node}});
    }
    if (is_convolution) return packs;
    if (kind == "view" || multiplies(operation)) return false;
    return changes ? to_packed && has_layouts : layout != "plain" && operation.op != "Transpose";
  }

  Words reordering_words(const Operation& operation, const KernelSpec& spec,
                         const std::string& layout) const {
    const Shape shape = all_.shape(operation.inputs.front());
    const bool is_aligned = std::ranges::all_of(operation.inputs, [&](const std::string& value) {
      const Shape each = all_.shape(value);
      return each.size() > 1 && each[1] % 8 == 0;
    });
    const auto reader = all_.only_reader(operation.outputs.front());
    return {"reordered",
            layout,
            spec.type,
            "r" + std::to_string(shape.size()),
            word_of(spec.precision),
            "v" + std::to_string(spec.variant),
            is_aligned ? "by8" : "not8",
            spec.in_channels % 16 == 0 ? "by16" : "not16",
            spec.in_height * spec.in_width > 1 ? "image" : "row",
            operation.node->inputs.size() > operation.inputs.size() ? "constant" : "alone",
            reader ? all_.list[*reader].op : "many"};
  }

  // What has vanished is listed with a kernel beside it.
  std::vector<PlannedKernel> finish() {
    double weights = 0;
    double largest = 0;
    std::vector<PlannedKernel> kernels;
    for (Step& step : steps_) {
      PlannedKernel& kernel = step.kernel;
      if (!step.has_vanished) {
        weights += static_cast<double>(kernel.spec.weight_bytes);
        largest = std::max(largest, static_cast<double>(kernel.spec.read_bytes) +
                                        static_cast<double>(kernel.spec.written_bytes));
        kernels.push_back(std::move(kernel));
        continue;
      }
      const auto readers = all_.readers(step.output);
      PlannedKernel* heir = kernels.empty() ? nullptr : &kernels.back();
      if (!readers.empty()) {
        Step& later = steps_[step_of_.at(all_.list[readers.front()].outputs.front())];
        if (&later > &step) heir = &later.kernel;
      }
      if (heir == nullptr) {
        kernels.push_back(std::move(kernel));
        continue;
      }
      heir->nodes.insert(heir->nodes.begin(), kernel.nodes.begin(), kernel.nodes.end());
      if (kernel.spec.type != "Reshape") ++heir->spec.leading_steps;
    }
    const auto footprint = footprint_of(1 + weights + largest);
    for (PlannedKernel& kernel : kernels) kernel.spec.footprint = footprint;
    return kernels;
  }

  Operations all_;
  const FusionRules& rules_;
  const Witness& witness_;
  std::vector<Step> steps_;
  std::unordered_map<std::string, size_t> step_of_;  // by the values that it makes
  std::unordered_set<std::string> packed_;
  std::unordered_set<std::string> reordered_;  // values that are at hand in both layouts
};

}  // namespace

std::vector<PlannedKernel> plan_kernels(Operations operations, const FusionRules& rules,
                                        const Witness& witness) {
  return Planner(std::move(operations), rules, witness).plan();
}

}  // namespace infermeter
