#include "cli/one_model.hpp"

#include "base/text.hpp"
#include "predict/sizing.hpp"

namespace infermeter {
namespace {

std::string only_model(const SweepOptions& options, int64_t batch) {
  if (options.models.size() != 1)
    throw InputError("this command takes one model, not " + quote_list(options.models));
  return path_for_batch(options.models.front(), batch);
}

OneModel with_inputs(ModelSource source, const SweepOptions& options, int64_t batch) {
  OneModel loaded{std::move(source), {}, {}};
  loaded.files = loaded.source.files();
  loaded.inputs = options.inputs.load(batch, loaded.files);
  for (const auto& [name, sizes] : options.dims) {
    if (sizes.size() > 1)
      throw InputError("--dim takes one size for " + quote(name) + " here, not a list");
    loaded.inputs.dims[name] = sizes.front();
  }
  return loaded;
}

}  // namespace

OneModel load_one_model(const SweepOptions& options, int64_t batch) {
  return with_inputs(ModelSource(only_model(options, batch)), options, batch);
}

OneModel load_one_graph(const SweepOptions& options, std::string& absence) {
  OpenedGraph opened = open_graph(only_model(options, 0));
  absence = opened.absence;
  return with_inputs(std::move(opened.source), options, 0);
}

Json declaration_json(const ValueInfo& value) {
  Json dims = value.dims ? Json::array() : Json();
  for (const Dimension& dim : value.dims.value_or(std::vector<Dimension>{})) {
    dims.push_back(dim.size >= 0 ? Json(dim.size) : (dim.name.empty() ? Json() : Json(dim.name)));
  }
  return {{"name", value.name},
          {"type", value.container.empty() ? name_of(value.type) : value.container},
          {"dims", dims}};
}

}  // namespace infermeter
