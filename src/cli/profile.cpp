
#include <memory>

#include "cli/flags.hpp"
#include "cli/measuring.hpp"
#include "cli/values.hpp"
#include "kernels/timeline.hpp"

namespace infermeter {

Command profile_command(const Context& context) {
  const auto job = std::make_shared<Measuring>(context);
  const auto take_trace = [job](Text file) {
    if (file == "-") throw InputError("--trace needs a file, as in --trace trace.json");
    job->outputs.add({Content::json, file, write_timeline});
  };
  std::vector<FlagGroup> groups = job->flags(
      {"Models",
       {{"MODEL", "MODEL", "ONNX files, compiled artifacts, zoo:NAME or op:SPEC",
         onto(job->sweep.models)},
        {"--trace", "FILE", "Write a typical call as a trace that Perfetto opens", take_trace}}});
  // A saved result holds the kernels' pooled times, to which no process can be added. A profiler
  // follows one call at a time.
  reword(groups, {{"--resume", ""}, {"--streams", ""}});
  return {"profile",
          "Time each kernel, and lead it back to the model's nodes",
          {"profile zoo:mobilenet_v2 --trace trace.json",
           "profile model.onnx --backend ort,openvino --threads 1",
           "profile model.onnx --precision fp32,fp16 --csv kernels.csv"},
          std::move(groups),
          [job] { return exit_status_of(job->run<Profiling>()); },
          "--trace --backend --precision --threads --batch --shape --inputs --time --csv --json "
          "--verbose"};
}

}  // namespace infermeter
