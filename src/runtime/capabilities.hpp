#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "base/precision.hpp"

namespace infermeter {

/// The back end of a case that names none.
inline constexpr const char* default_backend = "ort";
/// The one whose unoptimised outputs on the CPU count as right.
inline constexpr const char* reference_backend = "ort";

/// What a back end does on one of its devices, where that is out of the ordinary.
struct DeviceCapabilities {
  std::set<std::string_view> gpu_flags{};  ///< those of `gpu_switches` that a search should try
  bool builds_engines = false;  ///< whether it compiles a model as it loads or first runs it
  bool emulates_int8 = false;   ///< whether it computes a quantised model in fp32
};

/// What a back end can do, whether its runtime is installed or not. Other folders ask this, and
/// never test a back end's name.
struct Capabilities {
  /// Whether commands offer it. If not, only `backends --check` names it, to say how to reach it.
  bool is_offered = true;
  std::string default_device = "cpu";
  std::string usual_gpu{};  ///< the device whose absence `backends --check` explains
  std::map<std::string, DeviceCapabilities> devices{};

  /// The formats that it loads, as ModelFormat::name has them. With none, it runs what the
  /// caller holds in memory, which no conversion changes and no file can keep.
  std::set<std::string_view> reads = {"onnx"};
  bool fixes_shapes = true;        ///< whether it specialises a model to the shapes that it is fed
  bool needs_graph_facts = false;  ///< whether its sessions read `SessionConfig::graph`

  std::string artifact_extension{};               ///< with its dot; empty when it saves none
  std::set<std::string_view> other_extensions{};  ///< that other tools give its artifacts
  /// Whether `prepare` takes artifacts only, so that `compile` must come first.
  bool compiles_ahead = false;
  bool emits_source = false;
  /// Whether its compiler times nothing unless it is told to tune, so that several can run at once.
  bool compiles_side_by_side = false;
  bool takes_shape_ranges = false;  ///< whether `compile` follows `SessionConfig::shape_ranges`
  /// Whether it is far slower without the option `trials` or `database`.
  bool needs_tuning = false;

  Int8Kernels int8 = Int8Kernels::products;  ///< on a CPU
  bool computes_half_on_cpu = false;         ///< where the processor has the instructions
  /// Whether its refusal of a bf16 model names the operator that has no kernel.
  bool names_missing_kernels = false;

  DeviceCapabilities on(const std::string& device) const {
    return devices.contains(device) ? devices.at(device) : DeviceCapabilities{};
  }
  /// Whether a case on that device costs a compilation.
  bool compiles_for(const std::string& device) const {
    return compiles_ahead || on(device).builds_engines;
  }
  /// Whether its artifact is the ONNX graph as it optimised it.
  bool saves_onnx() const { return artifact_extension == ".onnx"; }
};

}  // namespace infermeter
