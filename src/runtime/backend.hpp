#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <set>
#include "base/precision.hpp"
#include "base/tensor.hpp"
#include "result/record.hpp"
#include "runtime/capabilities.hpp"

namespace infermeter {

/// How the user wants one runtime set up.
struct RuntimeSettings {
  std::string library;  ///< a file or folder of the user's; empty to search for the runtime
  std::map<std::string, std::string> options;
  std::vector<std::string> op_libraries;
  bool needs_graph_facts = true;  ///< whether its sessions read `SessionConfig::graph`

  /// Nothing when the user has not set it.
  std::optional<std::string> option(const std::string& key) const;
};

/// From least to most.
inline constexpr std::string_view optimization_levels = "none,basic,extended,all";

struct GpuSettings {
  int64_t index = 0;
  /// Whether each call copies its inputs to the device and its outputs back. If not, both stay
  /// there.
  bool time_transfers = false;
  bool pinned = true;  ///< whether the host's side of those copies is pinned memory
  bool cuda_graph = false;
  bool tf32 = false;
  bool channels_last = false;    ///< whether convolutions prefer the NHWC layout
  bool transfers_given = false;  ///< whether `time_transfers` is the user's choice
};

/// The settings that a search may turn on, by their flags.
inline constexpr auto gpu_switches =
    std::to_array<std::pair<std::string_view, bool GpuSettings::*>>({
        {"--cuda-graph", &GpuSettings::cuda_graph},
        {"--channels-last", &GpuSettings::channels_last},
        {"--tf32", &GpuSettings::tf32},
    });

/// The shapes that one input of a dynamic engine may take.
struct ShapeRange {
  Shape least;
  Shape usual;
  Shape most;
};

/// For each input that carries state, the output that feeds it.
using StateLinks = std::map<std::string, std::string>;

/// What a back end needs to know of an ONNX file and cannot ask its runtime. A worker cannot read
/// ONNX, so the parent fills this in, for a session that runs an artifact or is not on the CPU.
struct GraphFacts {
  std::string fault;  ///< why the file cannot be read, which leaves the rest empty
  Precision precision{};
  std::map<std::string, size_t> output_ranks;  ///< where they are declared
  std::set<std::string> unread_inputs;
  std::set<std::string> computing_nodes;  ///< the names of those that do more than work out sizes
  std::map<std::string, int64_t> size_nodes;  ///< how many others there are, by operator
};

/// The metadata of an artifact that is an ONNX graph: the level to which it was optimised, and the
/// `Probe::layout` that it is bound to, if any.
inline constexpr const char* optimization_key = "infermeter.optimization";
inline constexpr const char* layout_key = "infermeter.layout";

struct SessionConfig {
  std::string backend;
  RuntimeSettings runtime;
  std::string model_path;
  std::string artifact_path;  ///< a compiled model to load in place of `model_path`
  std::string device = "cpu";
  Precision precision = Precision::fp32;  ///< of the model as it is written
  int64_t threads = 1;
  std::string optimization = "all";
  std::map<std::string, Shape> input_shapes;  ///< for runtimes that compile for fixed shapes
  std::vector<std::string> outputs;           ///< empty for all of an artifact's
  GpuSettings gpu;
  StateLinks state;
  int64_t streams = 1;
  bool profile = false;  ///< whether `kernels` will be called; such a session is never timed
  /// Whether such a session is of no use without the kernels' true times. If not, they may be 0.
  bool needs_times = true;
  std::map<std::string, ShapeRange> shape_ranges{};  ///< by input, for `compile`
  /// A folder in which a runtime that compiles as it loads may keep that for the case's workers.
  std::string engine_folder{};
  GraphFacts graph{};
};

/// An input or an output of a compiled model.
struct Port {
  std::string name;
  ElementType type = ElementType::undefined;
  Shape shape;  ///< open sizes are negative
};

struct Signature {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

/// One step of a run, in the runtime's own words.
struct Kernel {
  std::string name;
  std::string op;
  std::string precision;  ///< of its arithmetic, such as `fp16`; empty if unknown
  double ms = 0;
  std::vector<Shape> outputs{};  ///< where the runtime shows them
  /// Where `precision` holds only unless the node asks for int8: the ONNX file that has the node.
  /// It lasts as long as the session.
  std::string graph_file{};
  double launches = 0;  ///< of kernels, copies and fills on a GPU, where they were counted
};

/// Where `Backend::compile` writes.
struct CompileTargets {
  std::string artifact;
  std::string source_folder;  ///< for the generated source; empty for none
};

/// What a back end found on this machine.
struct Probe {
  std::string version;
  std::string library;
  std::vector<std::string> devices;
  /// For each GPU device that the runtime has code for but cannot use, the cause and the remedy.
  std::map<std::string, std::string> obstacles{};
  /// The kind of processor for which it lays out the weights of an ONNX artifact.
  std::string layout{};
  /// For each of the user's options that it does not know or cannot take, the cause and the remedy.
  std::vector<std::string> bad_options{};
};

/// A model loaded in a runtime. Its methods throw UnsupportedError or RunError.
class Session {
 public:
  virtual ~Session() = default;

  /// Copies the inputs to where the runtime reads them, and binds them and the outputs, so that
  /// `run` has nothing left to do but compute.
  virtual void set_inputs(const TensorMap& inputs) = 0;

  /// One inference. It returns only when the outputs are complete, and those that carry state have
  /// been copied to their inputs.
  void run() {
    launch();
    wait();
  }

  /// Copies of the last run's outputs. The tensors of a sequence or a map are `name[0]`, ...
  virtual TensorMap outputs() = 0;
  /// One call that is not timed, with all its inputs and no state. It may read the inputs where
  /// they lie, and the outputs may borrow their bytes until the next call.
  virtual TensorMap run_on(const TensorMap& inputs) {
    set_inputs(inputs);
    run();
    return outputs();
  }
  /// The settings in force, as the runtime reports them. The batch is not the session's to know.
  virtual Effective effective() const = 0;
  /// Of a session made from an artifact.
  virtual Signature signature() const { return {}; }
  /// Of a session that was made to profile: each kernel's typical time in the runs after the first,
  /// or in the first if it is the only one. None when the runtime shows none. Call it once.
  virtual std::vector<Kernel> kernels() { return {}; }
  /// Runs once more, and gives the computation's time by the device's own clock, where it has one.
  virtual std::optional<double> device_ms() { return std::nullopt; }

  /// A session for one more stream, which shares the loaded model and may run at the same time as
  /// this one. Null when the runtime has no such thing.
  virtual std::unique_ptr<Session> another_stream() { return nullptr; }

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
  virtual Capabilities capabilities() const { return {}; }
  /// Throws UnsupportedError, with the way to get the runtime, when it cannot be loaded.
  virtual Probe probe(const RuntimeSettings& settings) = 0;
  /// Tries the device of `config`, and returns text that differs wherever an artifact made for one
  /// GPU may not suit another; a CPU needs none. Throws UnsupportedError with the cause and the
  /// remedy. Unless it is overridden, the devices are those that the probe lists.
  virtual std::string check_device(const SessionConfig& config);
  /// Saves the model of `config` in the runtime's own format, for its input shapes and its device.
  /// This and `prepare` take a device that passed the check, and throw UnsupportedError or
  /// RunError.
  virtual void compile(const SessionConfig& config, const CompileTargets& targets);
  /// Loads a model or an artifact. One that is damaged or foreign gives an error that says so.
  virtual std::unique_ptr<Session> prepare(const SessionConfig& config) = 0;
};

/// Stands for a back end that cannot run in this program. All that would need its runtime throws
/// UnsupportedError with `reason`.
std::unique_ptr<Backend> make_missing_backend(std::string name, Capabilities capabilities,
                                              std::string reason);

using Backends = std::vector<std::unique_ptr<Backend>>;

}  // namespace infermeter
