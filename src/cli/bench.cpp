#include <memory>

#include "cli/measuring.hpp"

namespace infermeter {

Command bench_command(const Context& context) {
  const auto job = std::make_shared<Measuring>(context);
  const Flag models{"MODEL", "MODEL", "ONNX files, or zoo:NAME",
                    [job](const std::string& name) { job->sweep.models.push_back(name); }};
  return {"bench",
          "Measure every combination of the models and the axes",
          {"bench zoo:mobilenet_v2", "bench model.onnx --backend all --threads 1,2 --batch 1..64",
           "bench model.onnx --shape input=1x3x640x640 --json result.json"},
          job->flags({"Models", {models}}),
          [job] { return exit_status_of(job->run()); }};
}

}  // namespace infermeter
