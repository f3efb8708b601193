#include "cli/one_model.hpp"

#include "base/text.hpp"
#include "cli/values.hpp"

namespace infermeter {

Flag one_model_flag(SweepOptions& options) {
  return {"MODEL", "MODEL", "An ONNX file, a Paddle graph, zoo:NAME or op:SPEC",
          onto(options.models)};
}

OneModel load_one_model(const SweepOptions& options, int64_t batch) {
  if (options.models.size() != 1)
    throw InputError("this command takes one model, not " + quote_list(options.models));
  OneModel loaded{ModelSource(path_for_batch(options.models.front(), batch)), {}, {}};
  loaded.files = loaded.source.files();
  loaded.inputs = options.inputs.load(batch, loaded.files);
  for (const auto& [name, sizes] : options.dims) {
    if (sizes.size() > 1)
      throw InputError("--dim takes one size for " + quote(name) + " here, not a list");
    loaded.inputs.dims[name] = sizes.front();
  }
  return loaded;
}

}  // namespace infermeter
