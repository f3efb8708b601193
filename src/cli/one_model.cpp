#include "cli/one_model.hpp"

#include "base/text.hpp"
#include "cli/flags.hpp"
#include "cli/values.hpp"

namespace infermeter {

Flag OneModel::model_flag() {
  return {"MODEL", "MODEL", "An ONNX file, a Paddle graph, zoo:NAME or op:SPEC", onto(models_)};
}

FlagGroup OneModel::flags() { return input_flags(inputs_, dims_); }

OneModel::Loaded OneModel::load(int64_t batch) const {
  if (models_.size() != 1)
    throw InputError("this command takes one model, not " + quote_list(models_));
  Loaded loaded{ModelSource(path_for_batch(models_.front(), batch)), {}, {}};
  loaded.files = loaded.source.files();
  loaded.inputs = inputs_.load(batch, loaded.files);
  for (const auto& [name, sizes] : dims_) {
    if (sizes.size() > 1)
      throw InputError("--dim takes one size for " + quote(name) + " here, not a list");
    loaded.inputs.dims[name] = sizes.front();
  }
  return loaded;
}

}  // namespace infermeter
