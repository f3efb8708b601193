#pragma once

#include "backends/onnxruntime/providers.hpp"

namespace infermeter {

/// Learns which provider takes each node. It must outlive the session that is made from `options`.
class NodePlacement {
 public:
  NodePlacement(const OnnxRuntime& runtime, Ort::SessionOptions& options);
  NodePlacement(const NodePlacement&) = delete;
  NodePlacement& operator=(const NodePlacement&) = delete;

  /// Lists the nodes that fell back and the inputs that the CPU reads, and adds `+cpu` to the
  /// device if a node there does more than work out sizes. Throws UnsupportedError when all nodes
  /// fell back, or when a CUDA graph would leave some out.
  void describe(const Ort::Session& session, const Provider& provider, const SessionConfig& config,
                Effective& effective);

  struct Placed {
    std::string op;
    std::string name;
  };

 private:
  void add_node(const std::string& provider, const std::string& op, const std::string& name);
  void judge_fallback(const SessionConfig& config, Effective& effective) const;
  void read_log_line(std::string_view line);
  void read_assignments(const Ort::Session& session);

  bool reads_log_;
  bool shows_input_places_;
  bool listening_ = true;
  std::vector<Placed> on_cpu_;
  std::string listed_provider_;                            // the one whose nodes the log is listing
  std::map<std::string, std::vector<std::string>> nodes_;  // by provider
};

}  // namespace infermeter
