#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/tensor.hpp"
#include "record/record.hpp"

namespace infermeter {

/// How the user wants one runtime set up.
struct RuntimeSettings {
  std::string library;  ///< a file or folder of the user's; empty to search for the runtime
  std::map<std::string, std::string> options;
  std::vector<std::string> op_libraries;
};

/// From least to most.
inline constexpr std::string_view optimization_levels = "none,basic,extended,all";

struct SessionConfig {
  std::string backend;
  RuntimeSettings runtime;
  std::string model_path;
  std::string device = "cpu";
  std::string precision = "fp32";  ///< of the model as it is written
  int64_t threads = 1;
  std::string optimization = "all";
  std::map<std::string, Shape> input_shapes;  ///< for runtimes that compile for fixed shapes
  std::vector<std::string> outputs;
};

/// What a back end found on this machine.
struct Probe {
  std::string version;
  std::string library;
  std::vector<std::string> devices;
  std::vector<std::string> warnings;  ///< about the user's options
};

/// A model loaded in a runtime. Its methods throw UnsupportedError or RunError.
class Session {
 public:
  virtual ~Session() = default;

  /// Copies the inputs to where the runtime reads them, and binds them and the outputs, so that
  /// `run` has nothing left to do but compute.
  virtual void set_inputs(const TensorMap& inputs) = 0;

  /// One inference. It returns only when the outputs are complete.
  void run() {
    launch();
    wait();
  }

  /// Copies of the last run's outputs. The tensors of a sequence or a map are `name[0]`, ...
  virtual TensorMap outputs() = 0;
  /// The settings in force, as the runtime reports them. The batch is not the session's to know.
  virtual Effective effective() const = 0;

 private:
  virtual void launch() = 0;
  /// For a runtime whose launch returns before the work is done.
  virtual void wait() {}
};

/// A runtime. Its library is loaded on first use, and only in worker processes.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string_view name() const = 0;
  /// Throws UnsupportedError, with the way to get the runtime, when it cannot be loaded.
  virtual Probe probe(const RuntimeSettings& settings) = 0;
  /// Loads a model, on a device that the probe listed. Throws UnsupportedError or RunError.
  virtual std::unique_ptr<Session> prepare(const SessionConfig& config) = 0;
};

using Backends = std::vector<std::unique_ptr<Backend>>;

}  // namespace infermeter
