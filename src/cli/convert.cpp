#include "jobs/convert.hpp"

#include <memory>

#include "base/signals.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/flags.hpp"
#include "cli/one_model.hpp"
#include "cli/outputs.hpp"
#include "cli/values.hpp"
#include "model/graph.hpp"
#include "report/grid.hpp"
#include "transform/batch.hpp"

namespace infermeter {
namespace {

struct Convert {
  LabSettings settings;
  OneModel source;
  std::string output;
  std::optional<int64_t> batch;

  int run() {
    if (output.empty()) throw InputError("convert needs -o OUT");
    auto [subject, inputs, files] = source.load(batch.value_or(0));
    output = path_for_batch(output, batch.value_or(0));
    check_output_path(output, files);
    if (const auto weights = weights_path(subject, output)) check_output_path(*weights, files);

    watch_signals();
    Lab lab(settings);
    const Conversion conversion = convert_model(lab, subject, inputs, batch);
    save_conversion(conversion, subject, output);

    std::string text = wrap("wrote " + quote(output));
    for (const std::string& change : conversion.changes) text += wrap(change);
    for (const ValueInfo& input : conversion.model.graph.inputs) {
      text += wrap("input " + quote(input.name) + ": " + format_dims(input));
    }
    for (const ValueInfo& result : conversion.model.graph.outputs) {
      text += wrap("output " + quote(result.name) + ": " + format_dims(result));
    }
    print(text);
    for (const std::string& warning : conversion.warnings) print_message("warning", warning);
    return exit_ok;
  }
};

}  // namespace

Command convert_command(const Context& context) {
  const auto convert = std::make_shared<Convert>(LabSettings{.backends = context.backends});
  const auto take_batch = [convert](const std::string& text) {
    convert->batch = text == "dynamic" ? open_batch : read_count("--batch", text, 1, max_batch);
  };
  return {
      "convert",
      "Write a checked ONNX file at another batch",
      {"convert model.onnx --batch 8 -o model8.onnx",
       "convert model.onnx --batch dynamic -o any.onnx", "convert zoo:resnet18 -o resnet18.onnx"},
      {{"Conversion",
        {convert->source.model_flag(),
         {"-o,--output", "OUT", "The file to write",
          [convert](const std::string& path) { convert->output = path; }},
         {"--batch", "N|dynamic", "The new batch; dynamic leaves it open", take_batch}}},
       convert->source.flags(),
       runtime_flags(convert->settings)},
      [convert] { return convert->run(); }};
}

}  // namespace infermeter
