#include "commands/inspect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "base/json.hpp"
#include "base/lists.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "cli/one_model.hpp"
#include "cli/screenful.hpp"
#include "cli/values.hpp"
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

Grid operator_table(const Inspection& found) {
  std::vector<std::pair<std::string, OperatorTotal>> rows(found.operators.begin(),
                                                          found.operators.end());
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) {
    return std::pair(row.second.flops, row.second.nodes);
  });
  Grid grid = {{"operator", true}, {"nodes"}, {"FLOPs"}};
  for (const auto& [name, total] : rows)
    add_line(grid, {name, std::to_string(total.nodes), format_flops(total)});
  return grid;
}

void describe_model(Screenful& screen, const ModelSource& source, const Inspection& found) {
  const Model& model = source.original();
  const std::string format =
      source.is_onnx()
          ? fmt::format("opset {}, IR version {}", model.opset(), model.ir_version)
          : fmt::format("{}'s format, shown in ONNX's operators", source.format().title);
  const std::string arithmetic = found.arithmetic == found.precision
                                     ? ""
                                     : fmt::format(" with {} arithmetic", found.arithmetic);
  screen.add(fmt::format("{}: {}{}, {}", source.name(), found.precision, arithmetic, format));
  screen.add(fmt::format("{}, {} parameters ({}), {} FLOPs at batch {}",
                         plural(found.total.nodes, "node"),
                         format_count(static_cast<double>(found.parameters)),
                         format_bytes(static_cast<double>(found.parameter_bytes)),
                         format_flops(found.total), found.batch));
  if (found.total.uncounted > 0)
    screen.add("the FLOPs leave out " + plural(found.total.uncounted, "node") + " of unknown cost");

  const auto declare = [&](Text role, const ValueInfo& value) {
    return screen.paragraph(fmt::format("{} {}: {}", role, quote(value.name), declaration(value)));
  };
  screen.add_gap();
  screen.add_list({"input", model.graph.inputs.size(), [&](size_t i) {
                     std::string line = declare("input", model.graph.inputs[i]);
                     if (i >= found.inputs.size()) return line;
                     return line + screen.detail("fed as " + describe_feed(found.inputs[i]));
                   }});
  screen.add_list({"output", model.graph.outputs.size(),
                   [&](size_t i) { return declare("output", model.graph.outputs[i]); }});
  screen.add_gap();
  screen.add_table("operator", operator_table(found));
  screen.add_gap();
  constexpr size_t lines_for_hazards = 10;
  screen.add_paragraphs(
      "hazard",
      map_list(found.hazards, [](const Hazard& each) { return "hazard: " + each.message; }), 3,
      lines_for_hazards);
}

// Several models take a row each, and each kind of hazard is said once.
class ModelTable {
 public:
  void add(const ModelSource& source, const Inspection& found) {
    const Graph& graph = source.original().graph;
    add_line(grid_, {source.name(), std::string(name_of(found.precision)),
                     std::to_string(graph.inputs.size()), std::to_string(graph.outputs.size()),
                     std::to_string(found.total.nodes),
                     format_count(static_cast<double>(found.parameters)), format_flops(found.total),
                     std::to_string(found.batch)});
    for (const Hazard& hazard : found.hazards) {
      auto known = std::ranges::find(hazards_, hazard.kind, &Shared::kind);
      if (known == hazards_.end()) known = hazards_.insert(known, {hazard.kind, hazard.message});
      known->models.push_back(Path(source.name()).filename().string());
    }
  }

  void show(Screenful& screen) const {
    // The folder that all of them are in would take the room of their own names.
    Grid grid = grid_;
    std::vector<std::string>& names = grid.front().cells;
    const auto [first, last] = std::ranges::minmax(names);
    const std::string start(first.begin(), std::ranges::mismatch(first, last).in1);
    const std::string folder = start.substr(0, start.rfind('/') + 1);
    for (std::string& name : names) name.erase(0, folder.size());
    if (!folder.empty()) screen.add(fmt::format("{} models in {}", names.size(), quote(folder)));
    screen.add_table("model", std::move(grid));
    screen.add_gap();
    screen.add_list(
        {"hazard", hazards_.size(), [&](size_t i) {
           const auto& [kind, message, models] = hazards_[i];
           const std::vector others(models.begin() + 1, models.end());
           return screen.paragraph(
               fmt::format(
                   "hazard in {}: {}{}", quote(models.front()), message,
                   others.empty() ? "" : " (this kind is also in " + quote_list(others, 2) + ")"),
               3);
         }});
    screen.add_gap();
    screen.add("-v shows each model's inputs, outputs and operators");
  }

 private:
  struct Shared {
    std::string kind;
    std::string message;  // of the first model
    std::vector<std::string> models{};
  };

  Grid grid_ = {{"model", true}, {"precision", true}, {"inputs"}, {"outputs"},
                {"nodes"},       {"parameters"},      {"FLOPs"},  {"batch"}};
  std::vector<Shared> hazards_;
};

Json value_json(const ValueInfo& value) {
  Json json = declaration_json(value);
  json["shape"] = nullptr;
  return json;
}

Json inspection_json(const ModelSource& source, const Inspection& found) {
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
  return json;
}

struct Inspect {
  SweepOptions options;
  JsonOutput output;

  int run() const {
    const size_t count = options.models.size();
    Screenful screen(output.is_verbose(), count > 1 ? count : 0);
    const bool has_table = count > 1 && !screen.is_verbose();
    ModelTable table;
    Json documents = Json::array();
    std::vector<Path> all_files;
    SweepOptions one = options;
    ProgressReport progress;
    for (Text name : options.models) {
      progress.say("reading " + name,
                   count > 1 ? std::optional(share_done(documents.size(), count)) : std::nullopt);
      one.models = {name};
      try {
        std::string absence;
        const auto [source, inputs, files] = load_one_graph(one, absence);
        append(all_files, files);
        Inspection found = inspect_model(source, inputs);
        if (!absence.empty())
          found.hazards.push_back(
              {"weights_absent", "it cannot be run without its weights: " + absence});
        screen.add_gap();
        has_table ? table.add(source, found) : describe_model(screen, source, found);
        documents.push_back(inspection_json(source, found));
      } catch (const InputError& error) {
        if (count == 1 || contains(error.what(), quote(name))) throw;
        throw InputError("for " + quote(name) + ": " + error.what());
      }
    }
    output.check(all_files);
    if (has_table) table.show(screen);
    const Json json = count == 1 ? std::move(documents.front())
                                 : Json{{"schema", 1}, {"models", std::move(documents)}};
    screen.finish(output, format_json(json));
    return exit_ok;
  }
};

}  // namespace

Command inspect_command(const Context& /*context*/) {
  const auto inspect = std::make_shared<Inspect>();
  const Flag models{"MODEL", "MODEL",
                    "ONNX, Paddle or OpenVINO files, zoo:NAME or op:SPEC; several get a row each",
                    onto(inspect->options.models)};
  std::vector<FlagGroup> groups = {{"Models", {models}},
                                   input_flags(inspect->options.inputs, inspect->options.dims),
                                   inspect->output.flags()};
  reword(groups, {{"--dim", "The size of a named dimension"}});
  return {"inspect",
          "Show a model's inputs, outputs, operators, parameters, FLOPs and hazards",
          {"inspect model.onnx", "inspect model.onnx --dim sequence=384 --json -",
           "inspect models/*.onnx"},
          groups,
          [inspect] { return inspect->run(); },
          "--shape --dim --json --verbose"};
}

}  // namespace infermeter
