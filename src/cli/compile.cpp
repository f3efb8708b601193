#include "commands/compile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>

#include "base/lists.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "cli/change_text.hpp"
#include "cli/flags.hpp"
#include "cli/values.hpp"
#include "result/json_fields.hpp"

namespace infermeter {
namespace {

Json path_or_null(const Path& path) { return path.empty() ? Json() : Json(path.string()); }

// Batches that failed alike share a message. A runtime may name the scratch file of each.
std::vector<std::string> compile_errors(const std::vector<Compiled>& all) {
  std::map<std::vector<std::string>, size_t> places;
  std::vector<std::pair<std::string, std::string>> failures;  // the batches and the reason
  for (const Compiled& compiled : all) {
    const Record& record = compiled.record;
    if (record.status == Status::ok) continue;
    const std::string reason = fmt::format("{}: {}", name_of(record.status), record.reason);
    std::vector<std::string> words = split(reason, " ");
    std::erase_if(words, [](Text word) { return word.starts_with('/'); });
    const auto [place, is_new] = places.try_emplace(words, failures.size());
    if (is_new) failures.emplace_back("", reason);
    failures[place->second].first += fmt::format("{}{}", is_new ? "" : ", ", record.point.batch);
  }
  return map_list(failures,
                  [](const auto& each) { return "batch " + each.first + ": " + each.second; });
}

struct Compile {
  RuntimesSettings settings;
  SweepOptions options;
  CompileOrder order;
  JsonOutput output;

  // Without calibration int8 has no limit, and --max-drop takes the place of the usual one.
  std::optional<double> limit_of(const Record& record) const {
    if (!record.error || record.is_speed_only() || options.precision.max_drop) return std::nullopt;
    return record.error_limit;
  }

  Json artifact_json(const Compiled& compiled) const {
    const Record& record = compiled.record;
    return {{"output", path_or_null(compiled.artifact)},
            {"source_folder", path_or_null(compiled.source)},
            {"backend", record.point.backend},
            {"device", record.point.device},
            {"precision", record.point.precision},
            {"batch", record.point.batch},
            {"status", name_of(record.status)},
            {"reason", record.reason.empty() ? Json() : Json(record.reason)},
            {"compile_ms", record.compilation ? Json(record.compilation->ms) : Json()},
            {"rel_l2", record.error ? Json(record.error->rel_l2) : Json()},
            {"error_limit", or_null(limit_of(record))},
            {"changes", compiled.changes},
            {"conversion", or_null(record.conversion)},
            {"warnings", record.warnings}};
  }

  void describe_one(Screenful& screen, const Compiled& compiled) const {
    const Record& record = compiled.record;
    screen.add(fmt::format("wrote {}: {} on {}, {}, batch {}, compiled in {}",
                           quote(compiled.artifact.string()), record.point.backend,
                           record.point.device, record.point.precision, record.point.batch,
                           format_ms(record.compilation.value().ms)),
               4);
    if (record.error) screen.add(describe_error(record.error->rel_l2, limit_of(record)));
    add_changes(screen, compiled.changes, record.conversion);
  }

  // Only the batch differs between them.
  void describe_several(Screenful& screen, const std::vector<Compiled>& written) const {
    const Record& first = written.front().record;
    screen.add(fmt::format("wrote {} files: {} on {}, {}", written.size(), first.point.backend,
                           first.point.device, first.point.precision));
    Grid grid = {{"file", true}, {"batch"}, {"compiled in"}, {"error"}, {"limit"}};
    std::vector<std::string> changes;
    for (const auto& [record, artifact, source, own_changes] : written) {
      const auto limit = limit_of(record);
      add_line(grid, {artifact.string(), std::to_string(record.point.batch),
                      format_ms(record.compilation.value().ms),
                      record.error ? fmt::format("{:.2g}", record.error->rel_l2) : "-",
                      limit ? fmt::format("{:g}", *limit) : "-"});
      for (Text change : own_changes) add_new(changes, change);
    }
    screen.add_gap();
    screen.add_table("file", std::move(grid));
    screen.add_gap();
    add_changes(screen, std::move(changes), first.conversion);
  }

  void describe(const std::vector<Compiled>& all) const {
    Screenful screen(output.is_verbose(), all.size() - 1);
    std::vector<Compiled> written;
    std::vector<std::string> sources;
    Warnings warnings;
    Json artifacts = Json::array();
    for (const Compiled& compiled : all) {
      if (!compiled.artifact.empty()) written.push_back(compiled);
      if (!compiled.source.empty())
        sources.push_back("wrote the generated source into " + quote(compiled.source.string()));
      warnings.add(compiled.record.warnings);
      artifacts.push_back(artifact_json(compiled));
    }
    if (written.size() == 1) describe_one(screen, written.front());
    if (written.size() > 1) describe_several(screen, written);
    screen.add_paragraphs("source folder", sources, 4);
    screen.add_warnings(warnings);
    screen.add_errors(compile_errors(all));
    screen.finish(output, format_json({{"schema", 1}, {"artifacts", artifacts}}));
  }

  int run() {
    if (order.output.empty() && order.source_folder.empty())
      throw InputError("compile needs -o OUT");
    if (options.models.size() != 1)
      throw InputError("compile takes one model, not " + quote_list(options.models));
    output.check(
        {options.models.front(), order.output.empty() ? order.source_folder : order.output});
    Runtimes runtimes = start_runtimes(settings);
    std::vector<Compiled> all;
    const size_t count = std::max<size_t>(entry_or(options.axes, "batch", {}).size(), 1);
    try {
      ProgressReport progress;
      const auto say = [&] {
        if (count == 1) return progress.say("compiling");
        progress.say(fmt::format("compiled {} of {} files", all.size(), count),
                     share_done(all.size(), count));
      };
      say();
      compile_models(runtimes, options, order, [&](const Compiled& compiled) {
        all.push_back(compiled);
        say();
      });
    } catch (const Interrupted&) {
      if (!all.empty()) describe(all);
      throw;
    }
    describe(all);
    const auto is_ok = [](const Compiled& each) { return each.record.status == Status::ok; };
    return std::ranges::all_of(all, is_ok) ? exit_ok : exit_case_failed;
  }
};

}  // namespace

Command compile_command(const Context& context) {
  const auto job = std::make_shared<Compile>(context.runtimes);
  auto& [settings, options, order, output] = *job;
  options.inputs.takes_shape_ranges = true;
  options.writes_model = true;
  return {"compile",
          "Save a model in a runtime's own compiled form",
          {"compile model.onnx --backend tvm -o model.so --emit-source source",
           "compile model.onnx --backend tensorrt --precision fp16 --batch 1..8 -o m{batch}.engine",
           "compile model.onnx --backend tensorrt --shape x=1x64:8x64:32x64 -o model.engine"},
          {{"Compiling",
            {{"MODEL", "MODEL", "An ONNX file, zoo:NAME or op:SPEC", onto(options.models)},
             {"-o,--output", "OUT", "The file to write; {batch} in it becomes the batch size",
              into(order.output)},
             {"--emit-source", "DIR", "Also write the source that TVM generates into this folder",
              into(order.source_folder)},
             {"--force", "", "Write the file even if it is unchecked, or over its error limit",
              turn_on(options.forced)}}},
           axis_flags(options.axes),
           input_flags(options.inputs, options.dims),
           precision_flags(options.precision),
           data_flags(options),
           compiler_flags(options, settings),
           gpu_flags(options.gpu),
           runtime_flags(settings),
           output.flags()},
          [job] { return job->run(); },
          "--output --backend --device --precision --batch --shape --calibration-data "
          "--emit-source --force --json --verbose"};
}

}  // namespace infermeter
