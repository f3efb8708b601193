#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "commands/conformance/known_graphs.hpp"
#include "measure/runtimes.hpp"

namespace infermeter {

/// The settings in which one load of a graph differs from another.
struct LoadOptions {
  StateLinks state{};
  bool time_transfers = false;
  bool cuda_graph = false;
  int64_t streams = 1;
  bool profile = false;

  bool operator==(const LoadOptions&) const = default;
};

/// Runs known graphs on one device. A GPU's process takes a second to start, so one worker serves
/// for as long as it can. Methods throw CaseFailure.
class GraphRunner {
 public:
  /// `base` names the back end, its runtime and the device, which is tried at once.
  GraphRunner(Runtimes& runtimes, SessionConfig base);

  const std::string& device() const { return base_.device; }
  bool compiles_ahead() const { return backend_.compiles_ahead; }

  /// Compiles those that are not compiled yet, if the back end needs that, and at once where it
  /// can. A failure is kept for the graph's `load` to throw.
  void compile(std::span<const KnownGraph> graphs);
  /// Does nothing when the same is loaded already.
  const Effective& load(const KnownGraph& graph, const LoadOptions& options = {});
  /// Binds the inputs, makes one call and returns its outputs.
  TensorMap run(const TensorMap& inputs) { return worker_->run(inputs, runtimes_.scratch()); }
  TensorMap outputs() { return worker_->outputs(runtimes_.scratch()); }
  Reply ask(const Request& request) { return worker_->ask(request); }
  /// Ends the worker, since an error can leave a GPU's context unusable.
  void end_worker();

  /// What the last load that succeeded reported.
  const std::optional<Effective>& effective() const { return effective_; }

 private:
  struct Prepared {
    SessionConfig config;
    std::optional<CaseFailure> failure{};
  };

  SessionConfig write_model(const KnownGraph& graph);
  void compile_together(std::span<Prepared* const> group);

  Runtimes& runtimes_;
  SessionConfig base_;
  Capabilities backend_;
  std::unique_ptr<Worker> worker_;
  std::map<std::string, Prepared> prepared_;  // by the graph's name
  std::string loaded_;                        // likewise; empty for none
  LoadOptions options_;
  std::optional<Effective> effective_;
};

}  // namespace infermeter
