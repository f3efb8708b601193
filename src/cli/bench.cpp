#include <memory>

#include "base/lists.hpp"
#include "cli/load_flags.hpp"
#include "cli/measuring.hpp"
#include "sources/op/op_spec.hpp"

namespace infermeter {

Command bench_command(const Context& context) {
  const auto job = std::make_shared<Measuring>(context);
  const auto take_model = [job](const std::string& name) {
    if (name != "op:suite") return job->sweep.models.push_back(name);
    for (const std::string& spec : operator_suite()) job->sweep.models.push_back("op:" + spec);
  };
  const Flag models{"MODEL", "MODEL",
                    "ONNX or Paddle files, compiled artifacts, zoo:NAME, op:SPEC or op:suite",
                    take_model};
  const auto latency = std::make_shared<LimitFlags>();
  std::vector<FlagGroup> groups = job->flags({"Models", {models}});
  FlagGroup& load = *groups.insert(groups.begin() + 2, load_flags(job->sweep));
  append(load.flags, latency->flags());
  const auto run = [job, latency] {
    job->sweep.effort.limit = latency->limit();
    return job->conclude(job->run());
  };
  return {
      "bench",
      "Measure every combination of the models and the axes",
      {"bench model.onnx", "bench model.onnx --backend ort,openvino --threads 1,2 --batch 1..64",
       "bench model.onnx --precision fp32,fp16,int8 --calibration-data samples.npz",
       "bench model.onnx --shape input=1x3x640x640 --json result.json",
       "bench model.onnx --rate max --max-latency 50ms --streams 1,2",
       "bench zoo:mobilenet_v2 --backend all", "bench op:suite --backend ort,openvino,tvm"},
      groups,
      run,
      "--backend --precision --threads --batch --shape --dim --inputs --calibration-data --time "
      "--json --html --verbose"};
}

}  // namespace infermeter
