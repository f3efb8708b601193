#include "commands/convert.hpp"

#include <fmt/format.h>

#include <memory>

#include "base/lists.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/flags.hpp"
#include "cli/one_model.hpp"
#include "cli/outputs.hpp"
#include "cli/values.hpp"
#include "graph/core/graph.hpp"
#include "graph/transform/batch.hpp"
#include "graph/transform/optional_inputs.hpp"
#include "report/grid.hpp"
#include "result/json_fields.hpp"

namespace infermeter {
namespace {

std::string describe(const SavedConversion& conversion, Text output) {
  std::string text = wrap("wrote " + quote(output));
  for (Text change : conversion.changes) text += wrap(change);
  if (conversion.error)
    text += wrap(fmt::format("error against the original: up to {:.1e}", *conversion.error));
  for (const ValueInfo& input : conversion.model.graph.inputs) {
    text += wrap("input " + quote(input.name) + ": " + format_dims(input));
  }
  for (const auto& [name, input] : optional_inputs(conversion.model.graph)) {
    text += wrap("optional input " + quote(name) + ": " + format_dims(input));
  }
  for (const ValueInfo& result : conversion.model.graph.outputs) {
    text += wrap("output " + quote(result.name) + ": " + format_dims(result));
  }
  return text;
}

struct Convert {
  RuntimesSettings settings;
  SweepOptions options;
  ConversionTarget target;
  std::string output;
  JsonOutput report;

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

  int run() {
    if (output.empty()) throw InputError("convert needs -o OUT");
    auto [source, inputs, files] = load_one_model(options, target.batch.value_or(0));
    output = path_for_batch(output, target.batch.value_or(0));
    check_outputs(source.has_external_data(), files);

    Runtimes runtimes = start_runtimes(settings);
    for (const Path& file : files) runtimes.watched().add("", file);
    options.writes_model = true;
    const SavedConversion conversion = convert_model(runtimes, source, options, inputs, target);
    runtimes.watched().check({});
    save(conversion.model, keeps_weights_outside(source, conversion.model), files);
    report.finish(describe(conversion, output),
                  format_json({{"schema", 1},
                               {"output", output},
                               {"changes", conversion.changes},
                               {"warnings", conversion.warnings},
                               {"conversion", or_null(conversion.precision)},
                               {"rel_l2", or_null(conversion.error)}}));
    for (const Warning& warning : conversion.warnings) print_message("warning", warning.text);
    return exit_ok;
  }

  FlagGroup own_flags() {
    const auto one_of = [](std::string_view axis, Text text) {
      const auto values = parse_axis(*std::ranges::find(axes(), axis, &Axis::name), text);
      if (values.size() != 1) throw InputError(fmt::format("convert takes one --{}", axis));
      return values.front();
    };
    return {"Conversion",
            {one_model_flag(options),
             {"-o,--output", "OUT", "The file to write", into(output)},
             {"--batch", "N|dynamic", "The new batch; dynamic leaves it open",
              [this](Text text) {
                target.batch = text == "dynamic" ? open_batch : read_count(text, 1, max_batch);
              }},
             {"--precision", "NAME", "fp32, fp16, bf16 or int8",
              [this, one_of](Text text) {
                target.point.precision = parse_precision(one_of("precision", text));
              }},
             {"--backend", "NAME", "The runtime that it is for, and is checked on (default: ort)",
              choice_into(target.point.backend, "--backend", join(settings.backends, ","))},
             {"--device", "NAME", "And its device",
              [this, one_of](Text text) { target.point.device = one_of("device", text); }},
             {"--convert-io", "", "Give float32 inputs and outputs the 16-bit type too",
              turn_on(options.precision.narrow_io)},
             {"--force", "", "Write a file that is unchecked, or over its error limit",
              turn_on(options.forced)}}};
  }
};

}  // namespace

Command convert_command(const Context& context) {
  const auto convert = std::make_shared<Convert>(context.runtimes);
  return {"convert",
          "Write a checked ONNX file at another batch or precision",
          {"convert model.onnx --batch 8 -o model8.onnx",
           "convert model.onnx --batch dynamic -o any.onnx",
           "convert model.onnx --precision fp16 -o half.onnx",
           "convert model.onnx --precision int8 --calibration-data samples.npz --max-error 2% -o "
           "int8.onnx"},
          {convert->own_flags(), input_flags(convert->options.inputs, convert->options.dims),
           precision_flags(convert->options.precision), data_flags(convert->options),
           runtime_flags(convert->settings), convert->report.flags()},
          [convert] { return convert->run(); }};
}

}  // namespace infermeter
