#include <memory>

#include "cli/measuring.hpp"
#include "cli/values.hpp"

namespace infermeter {

Command eval_command(const Context& context) {
  const auto job = std::make_shared<Measuring>(context);
  const FlagGroup own{
      "Labels",
      {{"MODEL", "MODEL", "ONNX files, compiled artifacts, or zoo:NAME", onto(job->sweep.models)},
       {"--data", "FILE", ".npy, .npz, IDX, CSV, JSON, or a folder of images by class",
        into(job->sweep.data.data)},
       {"--labels", "FILE", "The labels, where the data itself holds none",
        into(job->sweep.data.labels)},
       {"--samples", "N", "Score only the first N samples",
        count_into(job->sweep.data.most_samples, 1, INT32_MAX)}}};
  return {
      "eval",
      "Measure accuracy on labelled data, beside the time, for every case",
      {"eval model.onnx --data test.npz --precision fp32,int8 --calibration-data train.npz",
       "eval mnist.onnx --data images.gz --labels labels.gz --scale 1/255",
       "eval resnet.onnx --data val --resize 256 --crop 224 --scale 1/255 --mean .45 --std .22"},
      job->flags(own),
      [job] {
        if (job->sweep.data.data.empty()) throw InputError("eval needs --data FILE");
        return exit_status_of(job->run());
      },
      "--data --labels --samples --scale --mean --std --resize --crop --classes --precision "
      "--calibration-data --json --verbose"};
}

}  // namespace infermeter
