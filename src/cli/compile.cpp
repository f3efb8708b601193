#include "commands/compile.hpp"

#include <fmt/format.h>

#include <memory>

#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/flags.hpp"
#include "cli/values.hpp"
#include "report/grid.hpp"

namespace infermeter {
namespace {

void report(const Compiled& compiled) {
  const Record& record = compiled.record;
  std::string text;
  if (!compiled.source.empty())
    text += wrap("wrote the generated source into " + quote(compiled.source.string()));
  if (!compiled.artifact.empty()) {
    text += wrap(fmt::format("wrote {}: {} on {}, {}, batch {}, compiled in {}",
                             quote(compiled.artifact.string()), record.point.backend,
                             record.point.device, record.point.precision, record.point.batch,
                             format_ms(record.compilation->ms)));
    for (const std::string& change : compiled.changes) text += wrap(change);
    if (record.error)
      text += wrap(fmt::format("error against the original: {:.1e}", record.error->rel_l2));
  }
  print(text);
  for (const Warning& warning : record.warnings) print_message("warning", warning.text);
  if (record.status != Status::ok) {
    print_message("error", fmt::format("batch {}: {}: {}", record.point.batch,
                                       name_of(record.status), record.reason));
  }
}

struct Compile {
  RuntimesSettings settings;
  SweepOptions options;
  CompileOrder order;

  int run() {
    if (order.output.empty() && order.source_folder.empty())
      throw InputError("compile needs -o OUT");
    if (options.models.size() != 1)
      throw InputError("compile takes one model, not " + quote_list(options.models));
    Runtimes runtimes = start_runtimes(settings);
    int status = exit_ok;
    compile_models(runtimes, options, order, [&](const Compiled& compiled) {
      report(compiled);
      if (compiled.record.status != Status::ok) status = exit_case_failed;
    });
    return status;
  }
};

}  // namespace

Command compile_command(const Context& context) {
  const auto job = std::make_shared<Compile>(context.runtimes);
  auto& [settings, options, order] = *job;
  options.inputs.takes_shape_ranges = true;
  options.writes_model = true;
  return {"compile",
          "Save a model in a runtime's own compiled form",
          {"compile model.onnx --backend tvm -o model.so --emit-source source",
           "compile model.onnx --backend tensorrt --precision fp16 --batch 1..8 -o "
           "model{batch}.engine",
           "compile model.onnx --backend tensorrt --shape x=1x64:8x64:32x64 -o model.engine"},
          {{"Compilation",
            {{"MODEL", "MODEL", "An ONNX file, zoo:NAME or op:SPEC", onto(options.models)},
             {"-o,--output", "OUT", "The file to write; {batch} is filled in", into(order.output)},
             {"--emit-source", "DIR", "TVM: also write the generated source",
              into(order.source_folder)},
             {"--force", "", "Write a file that is unchecked, or over its error limit",
              turn_on(options.forced)}}},
           axis_flags(options.axes),
           input_flags(options.inputs, options.dims),
           precision_flags(options.precision),
           data_flags(options),
           compiler_flags(options, settings),
           gpu_flags(options.gpu),
           runtime_flags(settings)},
          [job] { return job->run(); }};
}

}  // namespace infermeter
