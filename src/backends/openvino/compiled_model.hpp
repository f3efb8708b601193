#pragma once

#include "backends/openvino/api.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// A model compiled for OpenVINO's CPU plugin, or imported from the artifact of its configuration.
class CompiledModel {
 public:
  /// `api` must outlive this.
  CompiledModel(const OpenVinoApi& api, const SessionConfig& config);

  const ov_compiled_model_t* get() const { return compiled_.get(); }
  void save(const Path& artifact) const;
  /// Empty for one that this release lacks.
  std::string property(const std::string& key) const;
  /// As the plugin has transformed it, in XML. Empty unless it is an artifact or is being profiled.
  std::string graph() const;
  /// Fills in the settings that are in force, but for the precision, which the kernels tell.
  void read_back(const SessionConfig& config, Effective& effective) const;

 private:
  using Handle = OpenVinoApi::Handle<ov_compiled_model_t>;

  Handle load(const SessionConfig& config);
  Handle import_artifact(const Path& artifact);
  void fix_shapes(const ov_model_t* model, const std::map<std::string, Shape>& input_shapes) const;

  const OpenVinoApi& api_;
  bool shows_graph_;
  Blob artifact_;  // the plugin may go on reading the weights from here
  OpenVinoApi::Handle<ov_core_t> core_;
  Handle compiled_;
};

}  // namespace infermeter
