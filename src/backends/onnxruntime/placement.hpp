#pragma once

#include "backends/onnxruntime/providers.hpp"

namespace infermeter {

/// Learns which provider takes each node. It must outlive the session that is made from `options`.
class NodePlacement {
 public:
  NodePlacement(const OnnxRuntime& runtime, Ort::SessionOptions& options);
  NodePlacement(const NodePlacement&) = delete;
  NodePlacement& operator=(const NodePlacement&) = delete;

  /// Lists the nodes that fell back, and adds `+cpu` to the device if any of them does more than
  /// work out sizes. Throws UnsupportedError when all of them did.
  void describe(const Ort::Session& session, const Provider& provider, Effective& effective);

 private:
  void add_node(const std::string& provider, const std::string& op, const std::string& name);
  void read_log_line(std::string_view line);
  void read_assignments(const Ort::Session& session);

  bool reads_log_;
  bool listening_ = true;
  bool computes_on_cpu_ = false;
  std::string listed_provider_;                            // the one whose nodes the log is listing
  std::map<std::string, std::vector<std::string>> nodes_;  // by provider
};

}  // namespace infermeter
