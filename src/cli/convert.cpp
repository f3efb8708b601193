#include "commands/convert.hpp"

#include <fmt/format.h>

#include <memory>

#include "base/lists.hpp"
#include "base/progress.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "cli/change_text.hpp"
#include "cli/flags.hpp"
#include "cli/one_model.hpp"
#include "cli/outputs.hpp"
#include "cli/values.hpp"
#include "graph/core/graph.hpp"
#include "graph/transform/batch.hpp"
#include "graph/transform/optional_inputs.hpp"
#include "predict/catalog/profiles.hpp"
#include "predict/int8_probes.hpp"
#include "result/json_fields.hpp"

namespace infermeter {
namespace {

std::vector<std::pair<std::string, std::vector<ValueInfo>>> declared_values(const Graph& graph) {
  const auto optional = map_list(optional_inputs(graph), [](const auto& entry) {
    ValueInfo input = entry.second;
    input.name = entry.first;
    return input;
  });
  return {{"input", graph.inputs}, {"optional input", optional}, {"output", graph.outputs}};
}

// A stream has no size.
std::optional<double> written_bytes(const Path& model, bool has_weights_outside) {
  if (is_stream(model)) return std::nullopt;
  return static_cast<double>(
      std::filesystem::file_size(model) +
      (has_weights_outside ? std::filesystem::file_size(weights_path(model)) : 0));
}

struct Convert {
  RuntimesSettings settings;
  SweepOptions options;
  ConversionTarget target;
  std::string output;
  std::string profile;
  JsonOutput report;

  // The kernels of the profile's device then decide what int8 gains on.
  void follow_profile(std::vector<Path>& files) {
    const Case& point = target.point;
    if (point.precision != Precision::int8) throw InputError("--profile needs --precision int8");
    const std::vector<DeviceProfile> profiles =
        open_profiles({profile}, files, ProfileUse::predicting);
    if (profiles.size() != 1) throw InputError("convert takes one --profile");
    std::vector<const Setting*> fitting;
    for (const Setting& setting : profiles.front().settings) {
      if (setting.backend == point.backend &&
          (point.device.empty() || point.device == setting.device) &&
          setting.precision == point.precision && setting.conversion == Conversion::own)
        fitting.push_back(&setting);
    }
    if (!fitting.empty())
      options.precision.costs = int8_costs_of(*std::ranges::min(fitting, {}, &Setting::threads));
    if (options.precision.costs.empty()) {
      throw InputError(fmt::format(
          "the profile {0} has no times of {1}'s int8 kernels on a CPU; run `calibrate --backend "
          "{1} --precision int8` on that device",
          quote(profile), point.backend));
    }
  }

  void check_outputs(bool has_weights_outside, std::vector<Path> files) const {
    append(files, options.precision.calibration.files());
    check_output_path(output, Content::onnx, files);
    files.emplace_back(output);
    if (has_weights_outside) {
      check_weights_path(output, files);
      files.push_back(weights_path(output));
    }
    report.check(files);
  }

  void save(const Model& model, bool has_weights_outside, const std::vector<Path>& inputs) const {
    const PathLock lock(output);
    check_outputs(has_weights_outside, inputs);
    FileGroup files;
    add_model(files, model, has_weights_outside, output);
    throw_if_interrupted();
    files.commit();
  }

  // Without calibration int8 has no limit, and another budget takes the place of the usual one.
  std::optional<double> limit_of(const SavedConversion& conversion) const {
    const PrecisionOptions& asked = options.precision;
    if (!conversion.error || !conversion.precision || conversion.precision->speed_only ||
        (!asked.max_error &&
         (asked.max_drop || (asked.has_budget() && is_quantised(conversion.precision->to))))) {
      return std::nullopt;
    }
    return asked.error_limit(conversion.precision->to, true);
  }

  void describe(const SavedConversion& conversion, bool has_weights_outside) const {
    const std::optional<double> bytes = written_bytes(output, has_weights_outside);
    const std::string weights =
        has_weights_outside ? " and its weights, " + quote(weights_path(output).string()) : "";
    Screenful screen(report.is_verbose());
    screen.add(
        "wrote " + quote(output) + weights + (bytes ? " (" + format_bytes(*bytes) + ")" : ""), 4);
    const std::optional<double> limit = limit_of(conversion);
    if (conversion.error) screen.add(describe_error(*conversion.error, limit));
    if (!conversion.likeness.empty())
      screen.add("likeness to the original: " + infermeter::describe(conversion.likeness));
    add_changes(screen, conversion.changes, conversion.precision);
    Json json = {{"schema", 1},
                 {"output", output},
                 {"size_bytes", bytes ? Json(static_cast<int64_t>(*bytes)) : Json()},
                 {"changes", conversion.changes},
                 {"warnings", conversion.warnings},
                 {"conversion", or_null(conversion.precision)},
                 {"rel_l2", or_null(conversion.error)},
                 {"error_limit", or_null(limit)}};
    for (const LikenessMeasure& measure : likeness_measures())
      json[measure.name] = or_null(conversion.likeness.*measure.member);
    screen.add_gap();
    for (const auto& [role, values] : declared_values(conversion.model.graph)) {
      constexpr size_t most_shown = 5;
      const auto item = [&](size_t i) {
        return screen.paragraph(
            fmt::format("{} {}: {}", role, quote(values[i].name), format_dims(values[i])));
      };
      screen.add_list({role, values.size(), item, most_shown});
      json[replace_all(role, " ", "_") + "s"] = map_list(values, declaration_json);
    }
    screen.add_warnings(conversion.warnings);
    screen.finish(report, format_json(json));
  }

  int run() {
    if (output.empty()) throw InputError("convert needs -o OUT");
    ProgressReport progress;
    progress.say("converting");
    auto [source, inputs, files] = load_one_model(options, target.batch.value_or(0));
    if (!profile.empty()) follow_profile(files);
    output = path_for_batch(output, target.batch.value_or(0));
    check_outputs(source.has_external_data(), files);

    Runtimes runtimes = start_runtimes(settings);
    for (const Path& file : files) runtimes.watched().add("", file);
    options.writes_model = true;
    const SavedConversion conversion = convert_model(runtimes, source, options, inputs, target);
    runtimes.watched().check({});
    const bool has_weights_outside = keeps_weights_outside(source, conversion.model);
    progress.say("writing " + output);
    save(conversion.model, has_weights_outside, files);
    describe(conversion, has_weights_outside);
    return exit_ok;
  }

  FlagGroup own_flags() {
    const auto one_of = [](std::string_view axis, Text text) {
      const auto values = parse_axis(*std::ranges::find(axes(), axis, &Axis::name), text);
      if (values.size() != 1) throw InputError(fmt::format("convert takes one --{}", axis));
      return values.front();
    };
    return {"Conversion",
            {{"MODEL", "MODEL", "An ONNX file, zoo:NAME or op:SPEC", onto(options.models)},
             {"-o,--output", "OUT", "The file to write", into(output)},
             {"--batch", "N|dynamic", "The new batch size; with dynamic, the model takes any",
              [this](Text text) {
                target.batch = text == "dynamic" ? open_batch : read_count(text, 1, max_batch);
              }},
             {"--precision", "NAME", "The new precision: fp32, fp16, bf16 or int8",
              [this, one_of](Text text) {
                target.point.precision = parse_precision(one_of("precision", text));
              }},
             {"--backend", "NAME", "The runtime that it is for, and is checked on (default: ort)",
              choice_into(target.point.backend, "--backend", join(settings.backends, ","))},
             {"--device", "NAME", "The device that it is for, and is checked on",
              [this, one_of](Text text) { target.point.device = one_of("device", text); }},
             {"--profile", "P", "The profile of the device that int8 is to gain on (default: here)",
              into(profile)},
             {"--convert-io", "", "Give float32 inputs and outputs the 16-bit type too",
              turn_on(options.precision.narrow_io)},
             {"--force", "", "Write the file even if it is unchecked, or over its error limit",
              turn_on(options.forced)}}};
  }
};

}  // namespace

Command convert_command(const Context& context) {
  const auto convert = std::make_shared<Convert>(context.runtimes);
  std::vector<FlagGroup> groups = {convert->own_flags(),
                                   input_flags(convert->options.inputs, convert->options.dims),
                                   precision_flags(convert->options.precision),
                                   data_flags(convert->options),
                                   runtime_flags(convert->settings),
                                   cache_flags(convert->options.cache),
                                   convert->report.flags()};
  reword(groups, {{"--dim", "The size of a named dimension"}});
  return {"convert",
          "Write a checked ONNX file at another precision or batch size",
          {"convert model.onnx --precision fp16 -o half.onnx",
           "convert model.onnx --precision int8 --calibration-data samples.npz -o int8.onnx",
           "convert model.onnx --batch dynamic -o any.onnx",
           "convert model.onnx --batch 8 -o model8.onnx"},
          groups,
          [convert] { return convert->run(); },
          "--output --precision --batch --calibration-data --max-error --keep-fp32 --backend "
          "--shape --inputs --force --json --verbose"};
}

}  // namespace infermeter
