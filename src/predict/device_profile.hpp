#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/precision.hpp"
#include "base/text.hpp"
#include "graph/precision/int8_gain.hpp"
#include "predict/fusion_rules.hpp"
#include "predict/kernel_spec.hpp"
#include "predict/trees.hpp"
#include "result/record.hpp"

namespace infermeter {

/// One kernel of a measured model, or one line of an imported table.
struct TableRow {
  std::string key;                   ///< as key_of writes it
  std::optional<double> ms;          ///< nothing where only the whole model was timed
  std::optional<double> launches{};  ///< of kernels, copies and fills, where a GPU's were counted
};

/// Rows that were measured together.
struct Sample {
  std::string name;
  std::optional<double> ms{};  ///< of the whole model, unprofiled; nothing for a table of operators
  std::vector<TableRow> rows{};
  bool is_generated = false;  ///< whether it is a random network, which only a fit reads
};

/// The time of the kernels of one type: a cost that follows the work, times what trees make of it.
struct KernelModel {
  std::vector<double> prices;  ///< milliseconds for one of each of cost_terms()
  std::vector<Tree> trees{};   ///< their sum is the logarithm of the factor
  int64_t rows = 0;
  // The largest that it was fitted on.
  double most_flops = 0;
  double most_bytes = 0;
  double most_window = 0;  ///< 0 where it is not known, as for the next
  double error = 0;        ///< on held-out rows, as a share of their time
};

/// By KernelSpec::model_name.
using KernelModels = std::map<std::string, KernelModel, std::less<>>;

/// Sums over the kernels of one call.
struct CallWork {
  double kernels_ms = 0;
  double kernels = 0;
  double launches = 0;
};

/// What each launch costs the two sides.
struct LaunchCosts {
  double host_ms = 0;
  double device_ms = 0;  ///< between one kernel and the next
};

/// From the kernels' times to that of a call.
struct WholeStep {
  double scale = 1;
  double kernel_ms = 0;  ///< for each kernel
  double call_ms = 0;
  std::optional<LaunchCosts> launch{};  ///< on a GPU

  double computing_ms(const CallWork& work) const {
    return scale * work.kernels_ms + (launch ? launch->device_ms * work.launches : 0);
  }
  double driving_ms(const CallWork& work) const {
    return call_ms + kernel_ms * work.kernels + (launch ? launch->host_ms * work.launches : 0);
  }
  /// A GPU computes while the host launches, so the slower of the two decides.
  double ms(const CallWork& work) const {
    return launch ? std::max(computing_ms(work), driving_ms(work))
                  : computing_ms(work) + driving_ms(work);
  }
};

struct Fit {
  KernelModels models;
  KernelModel fallback;  ///< for a type that has none
  WholeStep whole;
  KernelModels launch_counts{};  ///< on a GPU; these give launches in the place of milliseconds
  /// The share of the square of a type's error that all its kernels have in common. The rest
  /// averages out over kernels of different sizes.
  double common_error = 1;
};

/// How a fit did on what it was not fitted on.
struct Validation {
  std::string basis;  ///< what was held out, in words
  int64_t count = 0;
  double mean_error = 0;
  double flops_error = 0;  ///< of a price for each FLOP and nothing else
  Interval factors{1, 1};  ///< a prediction times these is its 90% interval
  /// The doubt of a model for which the factors hold as they are; 0 when they hold for all.
  double usual_doubt = 0;
};

/// How a float32 model comes to run at another precision.
enum class Conversion {
  own,       ///< as this program converts it
  all,       ///< every kernel changes
  products,  ///< only convolutions and matrix products change
};

/// One runtime on one device, at one precision and thread count.
struct Setting {
  std::string backend;
  std::string runtime_version;
  std::string device = "cpu";
  Precision precision = Precision::fp32;
  int64_t threads = 1;
  std::string scope;  ///< what it was fitted on, in words
  Conversion conversion = Conversion::own;
  // The next three decide the form of this program's own conversion to int8.
  std::string instruction_set;
  Int8Kernels int8 = Int8Kernels::products;
  Int8Costs int8_costs;
  /// Whether arithmetic on shapes is done at load time even for a model with open sizes.
  bool fixes_shapes = true;
  bool has_context = true;  ///< whether its rows hold the context fields of a KernelSpec
  bool has_finer_context = false;
  /// Whether all that it has seen is networks over one image at a time.
  bool knows_only_cnns = false;
  /// How many times as long as predicted its kernels on sequences may then take.
  double sequence_factor = 1;
  bool has_device_times = false;  ///< whether a GPU's kernels were timed on the device
  bool has_launch_times = false;  ///< whether launches are mixed up with them, as in schema 1
  int64_t reference_threads = 1;
  double reference_ms = 0;  ///< of the reference network, at the speed that the times stand for
  /// The reference's time on all cores over that on one, with the cores placed as the times stand
  /// for. It is 0 where that is not known.
  double pooled_share = 0;
  double profiler_ms = 0;  ///< what the profiler added to each kernel; the table is without it
  FusionRules rules;
  Fit fit;
  Validation validation;
  /// How many times as long as predicted networks took while the cores lay otherwise than usual.
  Interval placement_factors{1, 1};
  std::vector<Sample> table;

  /// The kernel with no more context than this setting's rows have.
  KernelSpec as_in_table(KernelSpec spec) const {
    if (!has_context)
      spec.light_steps = spec.heavy_steps = spec.side_inputs = spec.leading_steps = spec.footprint =
          0;
    if (!has_finer_context) spec.relus = spec.summed_inputs = spec.tanhs = 0;
    return spec;
  }

  Int8Scheme int8_scheme() const { return int8_scheme_for(int8, device, instruction_set); }

  /// `ort cpu fp32, 1 thread`.
  std::string label() const {
    return printable(
        fmt::format("{} {} {}, {}", backend, device, precision, plural(threads, "thread")));
  }
};

struct DeviceProfile {
  std::string name;    ///< what the user calls it; a file does not hold this
  std::string device;  ///< in words
  std::string origin;  ///< who measured it and how
  std::optional<Environment> machine;
  std::vector<Setting> settings;
  Warnings warnings;  ///< from making it just now; a file does not hold these

  /// Takes the place of a setting for the same back end, device, precision and threads.
  void put(Setting setting) {
    const auto same = std::ranges::find(settings, setting.label(), &Setting::label);
    (same != settings.end() ? *same : settings.emplace_back()) = std::move(setting);
  }
};

}  // namespace infermeter
