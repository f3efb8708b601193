#include "commands/inspect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/one_model.hpp"
#include "cli/outputs.hpp"
#include "graph/core/graph.hpp"
#include "report/grid.hpp"
#include "report/rows.hpp"

namespace infermeter {
namespace {

std::string declaration(const ValueInfo& value) {
  return value.container.empty() ? fmt::format("{} {}", name_of(value.type), format_dims(value))
                                 : value.container;
}

std::string format_flops(const OperatorTotal& total) {
  if (total.uncounted == 0) return format_count(total.flops);
  return total.flops > 0 ? "over " + format_count(total.flops) : "unknown";
}

std::string operator_table(const Inspection& found) {
  std::vector<std::pair<std::string, OperatorTotal>> rows(found.operators.begin(),
                                                          found.operators.end());
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) {
    return std::pair(row.second.flops, row.second.nodes);
  });
  Grid grid = {{"operator", true}, {"nodes"}, {"FLOPs"}};
  for (const auto& [name, total] : rows)
    add_line(grid, {shorten(name, 60), std::to_string(total.nodes), format_flops(total)});
  return join(grid_lines(grid), "\n") + "\n";
}

std::string as_text(const ModelSource& source, const Inspection& found) {
  const Model& model = source.original();
  const std::string format =
      source.is_onnx()
          ? fmt::format("opset {}, IR version {}", model.opset(), model.ir_version)
          : fmt::format("{}'s format, shown in ONNX's operators", source.format().title);
  const std::string arithmetic = found.arithmetic == found.precision
                                     ? ""
                                     : fmt::format(" with {} arithmetic", found.arithmetic);
  std::string text =
      wrap(fmt::format("{}: {}{}, {}", source.name(), found.precision, arithmetic, format));
  text += wrap(fmt::format("{}, {} parameters ({}), {} FLOPs at batch {}",
                           plural(found.total.nodes, "node"),
                           format_count(static_cast<double>(found.parameters)),
                           format_bytes(static_cast<double>(found.parameter_bytes)),
                           format_flops(found.total), found.batch));
  if (found.total.uncounted > 0)
    text +=
        wrap("the FLOPs leave out " + plural(found.total.uncounted, "node") + " of unknown cost");
  text += "\n";
  for (size_t i = 0; i < model.graph.inputs.size(); ++i) {
    const ValueInfo& input = model.graph.inputs[i];
    text += wrap(fmt::format("input {}: {}", quote(input.name), declaration(input)));
    if (i < found.inputs.size()) text += "  " + wrap("fed as " + describe_feed(found.inputs[i]), 4);
  }
  for (const ValueInfo& output : model.graph.outputs)
    text += wrap(fmt::format("output {}: {}", quote(output.name), declaration(output)));
  text += "\n" + operator_table(found) + (found.hazards.empty() ? "" : "\n");
  for (const Hazard& hazard : found.hazards) text += wrap("hazard: " + hazard.message);
  return text;
}

Json value_json(const ValueInfo& value) {
  Json dims = value.dims ? Json::array() : Json();
  for (const Dimension& dim : value.dims.value_or(std::vector<Dimension>{})) {
    dims.push_back(dim.size >= 0 ? Json(dim.size) : (dim.name.empty() ? Json() : Json(dim.name)));
  }
  return {{"name", value.name},
          {"type", value.container.empty() ? name_of(value.type) : value.container},
          {"dims", dims},
          {"shape", nullptr}};
}

std::string as_json(const ModelSource& source, const Inspection& found) {
  const Model& model = source.original();
  Json json = {{"schema", 1},
               {"model", source.name()},
               {"precision", found.precision},
               {"arithmetic", found.arithmetic},
               {"format", source.format().name},
               {"ir_version", source.is_onnx() ? Json(model.ir_version) : Json()},
               {"opsets", model.opsets},
               {"batch", found.batch},
               {"batch_is_open", found.batch_is_open},
               {"nodes", found.total.nodes},
               {"parameters", found.parameters},
               {"parameter_bytes", found.parameter_bytes},
               {"flops", found.total.flops},
               {"uncounted_nodes", found.total.uncounted},
               {"inputs", Json::array()},
               {"outputs", Json::array()},
               {"operators", Json::object()},
               {"hazards", Json::array()}};
  for (size_t i = 0; i < model.graph.inputs.size(); ++i) {
    Json& entry = json["inputs"].emplace_back(value_json(model.graph.inputs[i]));
    if (i >= found.inputs.size()) continue;
    const InputRecord& fed = found.inputs[i];
    entry.update({{"shape", fed.shape},
                  {"batch_axis", or_null(fed.batch_axis)},
                  {"shape_guessed", fed.shape_guessed},
                  {"values", fed.values}});
  }
  for (const ValueInfo& output : model.graph.outputs) {
    Json& entry = json["outputs"].emplace_back(value_json(output));
    if (found.output_shapes.contains(output.name))
      entry["shape"] = found.output_shapes.at(output.name);
  }
  for (const auto& [name, total] : found.operators) {
    json["operators"][name] = {
        {"nodes", total.nodes}, {"flops", total.flops}, {"uncounted_nodes", total.uncounted}};
  }
  for (const Hazard& hazard : found.hazards)
    json["hazards"].push_back({{"kind", hazard.kind}, {"message", hazard.message}});
  return format_json(json);
}

struct Inspect {
  SweepOptions options;
  JsonOutput output;

  int run() const {
    std::string absence;
    const auto [source, inputs, files] = load_one_graph(options, absence);
    output.check(files);
    Inspection found = inspect_model(source, inputs);
    if (!absence.empty())
      found.hazards.push_back(
          {"weights_absent", "it cannot be run without its weights: " + absence});
    output.finish(as_text(source, found), as_json(source, found));
    return exit_ok;
  }
};

}  // namespace

Command inspect_command(const Context& /*context*/) {
  const auto inspect = std::make_shared<Inspect>();
  return {"inspect",
          "Show a model's inputs, outputs, operators, parameters, FLOPs and hazards",
          {"inspect model.onnx", "inspect model.onnx --dim sequence=384 --json -"},
          {{"Model", {one_model_flag(inspect->options)}},
           input_flags(inspect->options.inputs, inspect->options.dims),
           inspect->output.flags()},
          [inspect] { return inspect->run(); }};
}

}  // namespace infermeter
