#include "predict/composites.hpp"

#include <algorithm>
#include <set>

#include "graph/core/operators.hpp"

namespace infermeter {
namespace {

constexpr size_t most_members = 12;

class Finder {
 public:
  explicit Finder(const Operations& operations) : all_(operations), list_(operations.list) {}

  std::optional<Composite> ending_at(size_t last) const {
    const Operation& end = list_[last];
    if ((end.op != "Mul" && end.op != "Div") || end.inputs.size() != 2) return std::nullopt;
    std::set<size_t> members = {last};
    const auto source = close_region(members);
    if (!source) return std::nullopt;
    std::string op = name_of(members);
    if (op == "RMSNormalization" && take_centring(*source, members)) op = "LayerNormalization";
    if (op.ends_with("Normalization")) {
      if (take_next(members, "Mul") && op.starts_with("Layer")) take_next(members, "Add");
    } else if (lacks_its_factor(op, members) && !take_next(members, "Mul")) {
      take_next(members, "Div");
    }
    if (op.empty()) return std::nullopt;
    return Composite{op, {members.begin(), members.end()}};
  }

  std::optional<Composite> around_softmax(size_t softmax) const {
    const auto is_product = [&](size_t index) {
      return list_[index].op == "MatMul" && list_[index].inputs.size() == 2;
    };
    const auto last = all_.only_reader(list_[softmax].outputs.front());
    if (!last || !is_product(*last)) return std::nullopt;
    std::set<size_t> members = {softmax, *last};
    while (members.size() < most_members) {
      const std::vector<std::string>& inputs = list_[*members.begin()].inputs;
      const auto scores = std::ranges::max_element(
          inputs, {}, [&](const std::string& value) { return all_.elements(value); });
      if (scores == inputs.end() || !all_.only_reader(*scores)) break;
      const auto maker = all_.maker(*scores);
      if (!maker || !(is_product(*maker) || is_elementwise(*list_[*maker].node))) break;
      members.insert(*maker);
      if (is_product(*maker)) return Composite{"Attention", {members.begin(), members.end()}};
    }
    return std::nullopt;
  }

 private:
  // Takes in makers until the members read one value only, and returns that value.
  std::optional<std::string> close_region(std::set<size_t>& members) const {
    const std::vector<std::string>& first = list_[*members.begin()].inputs;
    std::set<std::string> open(first.begin(), first.end());
    while (open.size() > 1) {
      const std::string value = *std::ranges::max_element(
          open, {}, [&](const std::string& each) { return all_.maker(each); });
      const auto maker = all_.maker(value);
      if (!maker || members.size() == most_members || !is_private(value, members) ||
          !(is_elementwise(*list_[*maker].node) || list_[*maker].op == "ReduceMean")) {
        return std::nullopt;
      }
      members.insert(*maker);
      open.erase(value);
      open.insert(list_[*maker].inputs.begin(), list_[*maker].inputs.end());
    }
    return open.empty() ? std::nullopt : std::optional(*open.begin());
  }

  bool is_private(const std::string& value, const std::set<size_t>& members) const {
    return !all_.results.contains(value) &&
           std::ranges::all_of(all_.readers(value), [&](size_t i) { return members.contains(i); });
  }

  int64_t count(const std::set<size_t>& members, std::string_view op) const {
    return std::ranges::count_if(members, [&](size_t index) { return list_[index].op == op; });
  }

  std::string name_of(const std::set<size_t>& members) const {
    const auto has = [&](std::string_view op) { return count(members, op) > 0; };
    if (has("ReduceMean")) {
      const auto is_along_rows = [&](size_t index) {
        if (list_[index].op != "ReduceMean") return true;
        const Shape from = all_.shape(list_[index].inputs.front());
        return !from.empty() && element_count(Shape{all_.elements(list_[index].outputs.front()),
                                                    from.back()}) == element_count(from);
      };
      return has("Sqrt") && std::ranges::all_of(members, is_along_rows) ? "RMSNormalization" : "";
    }
    if (has("Erf")) return "Gelu";
    if (has("Tanh")) return has("Softplus") ? "Mish" : (members.size() > 4 ? "FastGelu" : "");
    if (has("Sigmoid") && members.size() <= 3) return "Swish";
    return (has("HardSigmoid") || (has("Clip") && has("Add"))) && members.size() <= 4 ? "HardSwish"
                                                                                      : "";
  }

  // Exporters put the half of a Gelu, and the sixth of a HardSwish, either inside or after.
  bool lacks_its_factor(const std::string& op, const std::set<size_t>& members) const {
    const auto factors = std::ranges::count_if(members, [&](size_t index) {
      return (list_[index].op == "Mul" || list_[index].op == "Div") &&
             list_[index].inputs.size() == 1;
    });
    if (op == "HardSwish") return factors == 0 && count(members, "Clip") > 0;
    return (op == "Gelu" && factors < 2) || (op == "FastGelu" && factors < 3);
  }

  bool take_centring(const std::string& centred, std::set<size_t>& members) const {
    const auto difference = all_.maker(centred);
    if (!difference || list_[*difference].op != "Sub" || list_[*difference].inputs.size() != 2 ||
        !is_private(centred, members)) {
      return false;
    }
    const auto mean = all_.maker(list_[*difference].inputs[1]);
    if (!mean || list_[*mean].op != "ReduceMean") return false;
    members.insert({*mean, *difference});
    return true;
  }

  // Takes the next operation if it is `op` with a constant.
  bool take_next(std::set<size_t>& members, std::string_view op) const {
    const auto next = all_.only_reader(list_[*members.rbegin()].outputs.front());
    if (!next || list_[*next].op != op || list_[*next].inputs.size() != 1) return false;
    members.insert(*next);
    return true;
  }

  const Operations& all_;
  const std::vector<Operation>& list_;
};

}  // namespace

std::vector<Composite> find_composites(const Operations& operations) {
  const Finder finder(operations);
  std::vector<Composite> found;
  std::vector<bool> is_taken(operations.list.size());
  for (size_t index = 0; index < operations.list.size(); ++index) {
    auto composite = operations.list[index].op == "Softmax" ? finder.around_softmax(index)
                                                            : finder.ending_at(index);
    if (!composite ||
        std::ranges::any_of(composite->members, [&](size_t i) -> bool { return is_taken[i]; })) {
      continue;
    }
    for (const size_t member : composite->members) is_taken[member] = true;
    found.push_back(std::move(*composite));
  }
  return found;
}

void merge_composites(Operations& operations, const std::vector<Composite>& composites) {
  if (composites.empty()) return;
  for (const auto& [op, members] : composites) {
    const Operation& first = operations.list[members.front()];
    Operation whole{op, first.node, {}, {}, {}, first.precision, first.runs};
    whole.outputs = operations.list[members.back()].outputs;
    std::set<std::string> seen;
    for (const size_t member : members) {
      Operation& part = operations.list[member];
      whole.nodes.insert(whole.nodes.end(), part.nodes.begin(), part.nodes.end());
      for (const std::string& input : part.inputs) {
        if (seen.insert(input).second) whole.inputs.push_back(input);
      }
      seen.insert(part.outputs.begin(), part.outputs.end());
      part.node = nullptr;
    }
    operations.list[members.back()] = std::move(whole);
  }
  operations.connect();
}

}  // namespace infermeter
