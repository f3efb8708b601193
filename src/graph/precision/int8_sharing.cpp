#include "graph/precision/int8_sharing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/lists.hpp"
#include "graph/core/graph_index.hpp"
#include "graph/core/tensor_ops.hpp"

namespace infermeter {
namespace {

constexpr int unsigned_zero = 128;

// A table of embeddings that is tied to the last layer can be read from that layer's levels.
bool is_only_looked_up(const Graph& graph, const std::string& weight, const Reasons& pinned) {
  const GraphIndex index(graph);
  return !index.is_output(weight) &&
         std::ranges::all_of(index.readers(weight), [&](const Node* node) {
           return is_standard(*node, "Gather") && !pinned.contains(id_of(*node));
         });
}

}  // namespace

Int8Weights::Stored Int8Weights::quantise(const Form& form, const Tensor& values,
                                          const std::vector<double>& least_scales) {
  const auto convert = [&] {
    auto [levels, scales] = quantise_weights(form.is_transposed ? transpose(values) : values,
                                             form.axes, form.avoids_saturation, least_scales);
    values.bytes.release_pages();
    if (!form.is_unsigned) return ConvertedWeight{levels, scales};
    const auto shifted = [&](int64_t i) { return value_at(levels, i) + unsigned_zero; };
    return ConvertedWeight{make_tensor(ElementType::uint8, levels.shape, shifted), scales};
  };
  const std::string key =
      fmt::format("{} {} {} {} {} {}", form.is_transposed, form.axes.channel, form.axes.summed,
                  form.avoids_saturation, form.is_unsigned, form.weight);
  const ConvertedWeight made = least_scales.empty() ? observed_.converted(key, convert) : convert();
  const std::string name = names_.fresh(form.weight);
  levels_[name] = made.values;
  return {name, made.scales};
}

Int8Weights::Stored Int8Weights::store(const Form& form, const Tensor& values,
                                       const std::vector<double>& least_scales) {
  if (!stored_.contains(form)) stored_[form] = quantise(form, values, {});
  const Stored& shared = stored_.at(form);
  const bool fits =
      least_scales.empty() || std::ranges::equal(least_scales, shared.scales, std::less_equal{});
  return fits ? shared : quantise(form, values, least_scales);
}

void Int8Weights::keep_one_form(const Form& form, const Stored& stored, const Appender& out) const {
  Graph& graph = out.graph;
  const std::string first = entry_or(observed_.transposes, form.weight, form.weight);
  const std::string wide = graph.weights.contains(first) ? first : form.weight;
  if (!graph.weights.contains(wide) || !graph.weights.contains(stored.levels)) return;
  const bool is_turned = form.is_transposed != (wide != form.weight);
  const Tensor levels = graph.weights.at(stored.levels);
  const int64_t channels = std::ssize(stored.scales);

  if (!form.is_unsigned && is_only_looked_up(graph, wide, observed_.pinned)) {
    Shape by_channel(levels.shape.size() - form.axes.channel, 1);
    by_channel.front() = channels;
    const std::string values =
        out.add("Mul", {out.cast(stored.levels, ElementType::float32),
                        out.constant(make_float_tensor(by_channel, stored.scales), "scale")});
    out.add(is_turned ? "Transpose" : "Identity", {values}, {}, wide);
    graph.weights.erase(wide);
    return;
  }
  out.add("QuantizeLinear",
          {is_turned ? out.add("Transpose", {wide}) : wide,
           out.constant(make_float_tensor({channels}, stored.scales), "scale"),
           out.constant(filled(levels.type, {channels}, form.is_unsigned ? unsigned_zero : 0),
                        "zero_point")},
          {{"axis", static_cast<int64_t>(form.axes.channel)}}, stored.levels);
  graph.weights.erase(stored.levels);
}

void Int8Weights::add_to(Graph& graph) {
  graph.weights.merge(levels_);
  prune(graph);
  const size_t count = graph.nodes.size();
  const Appender out{graph, names_};
  for (const auto& [view, weight] : observed_.transposes) {
    if (!graph.weights.contains(weight) || graph.weights.erase(view) == 0) continue;
    out.add("Transpose", {weight}, {}, view);
  }
  for (const auto& [form, stored] : stored_) keep_one_form(form, stored, out);
  if (graph.nodes.size() > count) sort_nodes(graph);
}

}  // namespace infermeter
