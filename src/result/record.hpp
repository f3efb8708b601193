#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/shape.hpp"
#include "result/accuracy.hpp"
#include "result/breakdown.hpp"
#include "result/case.hpp"
#include "result/likeness.hpp"
#include "result/load.hpp"
#include "result/measurement.hpp"
#include "result/precision_change.hpp"
#include "result/warning.hpp"

namespace infermeter {

enum class Status { ok, unsupported, failed, crashed, timeout };

std::string_view name_of(Status status);
std::optional<Status> parse_status(std::string_view name);

/// What really ran.
struct Effective {
  std::string model;  ///< with `{batch}` filled in
  std::string runtime_version;
  std::string library;
  std::string device;  ///< with `+cpu` where arithmetic fell back to the CPU
  std::string precision;
  int64_t threads = 0;
  int64_t batch = 0;
  int64_t streams = 1;
  std::string optimization;
  std::map<std::string, std::string> options;  ///< the runtime's own settings
  std::vector<std::string> changes;            ///< what was done to the model first
  /// Convolution, matrix and recurrent kernels by their precision, where the runtime was asked.
  std::map<std::string, int64_t> kernels_by_precision;
  std::string pipeline;  ///< how a compiler built it
  std::string caches;    ///< `warm` or `cold`
  /// Whether the runtime was given fixed shapes where the model leaves sizes open.
  bool fixed_shapes = false;
  // The rest is empty on a CPU.
  std::string gpu;
  std::string driver;
  std::string transfers;                ///< to and from the host: `timed` or `excluded`
  std::vector<std::string> cpu_nodes;   ///< those that fell back to the CPU
  std::vector<std::string> cpu_inputs;  ///< those that stay on the host, as the CPU reads them
  bool software_adapter = false;        ///< whether `gpu` is only a driver that computes on the CPU
};

struct Compilation {
  double ms = 0;  ///< when the artifact was made, in this run or an earlier one
  bool cached = false;
};

/// What one call of a single operator has to do.
struct Work {
  std::optional<double> flops;
  double bytes = 0;  ///< of its operands and results; 0 when they are not known
};

/// One tensor that a case was fed.
struct InputRecord {
  std::string name;
  std::string type;
  Shape shape;
  std::optional<int64_t> batch_axis;
  bool shape_guessed = false;
  std::string values;    ///< where they came from, in words
  std::string digest{};  ///< of the values; empty where they were never made, and in older results
};

/// One tensor that a case computed.
struct OutputRecord {
  std::string name;
  std::string type;
  Shape shape;
};

/// Digests of what a row's names stood for. Each is empty where there is no such thing, or where it
/// is not known, as in older results.
struct Digests {
  std::string model{};                           ///< the file that was named, with its weights
  std::string source{};                          ///< the model in `--source`
  std::string data{};                            ///< the labelled samples that it was scored on
  std::map<std::string, std::string> runtime{};  ///< by library

  /// Whether the libraries that both know are the same.
  bool has_runtime_of(const Digests& other) const;
};

struct OutputError {
  double rel_l2 = 0;
  double max_abs = 0;
  Likeness likeness{};
};

/// Reordered fp32 sums differ by about 1e-6 and sound fp16 by about 1e-3.
inline constexpr double default_error_limit = 0.01;
/// Errors up to this one are rounding, and count as equal.
inline constexpr double rounding_error = 1e-5;

/// One row of a result.
struct Record {
  Case point;
  Status status = Status::ok;
  std::string reason;
  bool complete = false;    ///< false while more observations are due
  std::string fingerprint;  ///< of all that must stay the same for observations to be pooled
  Digests digests;
  std::optional<Effective> effective;
  std::vector<InputRecord> inputs;
  std::vector<OutputRecord> outputs;
  Warnings warnings;
  std::optional<OutputError> error;
  std::string unchecked;  ///< why a row that ran has no `error`, with the remedy if there is one
  double error_limit = default_error_limit;
  Likeness likeness_limits;
  std::optional<PrecisionChange> conversion;
  std::optional<Accuracy> accuracy;
  std::optional<Compilation> compilation;
  std::optional<Work> work;
  Measurement measurement;
  std::optional<Summary> summary;
  std::optional<Load> load;
  std::optional<double> covered_ms;  ///< of sound or video, by one call
  std::vector<KernelRow> kernels;
  std::optional<double> idle_ms;  ///< of a GPU's call, the part that none of `kernels` fills
  std::optional<Peaks> peaks;
  std::optional<Prediction> prediction;  ///< a row that has one needs no summary
  std::string machine;                   ///< the host that measured it, in a result from several
  std::optional<std::string> non_finite_output;  ///< the first that holds a NaN or an infinity
  /// Why `--resume` could not add to the row, which keeps what it had.
  std::string resume_failure;
  /// In a report where the model's name stands for unlike work, which of those it is, from 1.
  int64_t variant = 0;

  template <class... Args>
  void warn(KindFor<Args...> kind, const Args&... args) {
    warnings.add<Args...>(kind, args...);
  }
  /// Ends the row with no figures but its error, which may be why it failed.
  void fail(Status how, std::string why);

  /// These need a summary. They follow the median, and the batch that ran.
  const Estimate& time() const { return summary->latency.median; }
  double calls_per_s() const;
  double samples_per_s() const;
  /// Samples a second with their interval, as measured or else as predicted. It needs one of those.
  Estimate throughput() const;
  /// These go by the device's own clock, where it has one.
  std::optional<double> gflop_per_s() const;
  std::optional<double> gb_per_s() const;
  /// Whether the outputs are too far from the reference for the row to be recommended.
  bool has_large_error() const;
  /// Which limit on likeness it is not shown to keep, if any.
  std::optional<std::string> likeness_fault() const;
  /// Results leave out the rows that have not.
  bool has_started() const { return complete || summary; }
  /// Whether it ran, and was measured for as long as was asked.
  bool is_whole() const { return status == Status::ok && complete && resume_failure.empty(); }
  bool is_speed_only() const { return conversion && conversion->speed_only; }
};

/// The machine and the software that made a result.
struct Environment {
  std::string infermeter_version;
  std::string date;
  std::string host;
  std::string os;
  std::string cpu;
  std::string architecture;
  std::vector<std::string> instruction_sets;
  int64_t logical_cpus = 0;
  int64_t usable_cpus = 0;
  /// The processors' worth of time that a container may use: 0 for no limit, and negative where a
  /// result does not say.
  double cpu_quota = -1;
  double memory_mb = 0;
  std::string governor;
  std::map<std::string, std::string> runtimes;  ///< versions, by back end

  /// Whether the quota is less than the usable processors could do.
  bool is_rationed() const { return cpu_quota > 0 && cpu_quota < static_cast<double>(usable_cpus); }
  /// False only where both are known, and would hold a case back differently.
  bool has_quota_of(const Environment& other) const;
};

enum class Verdict { faster, slower, tie, undecided };
/// From best to worst.
enum class GateOutcome { passed, undecided, failed };

GateOutcome outcome_of(LimitVerdict verdict);

std::string_view name_of(Verdict verdict);
std::string_view name_of(GateOutcome outcome);
std::optional<GateOutcome> parse_gate_outcome(std::string_view name);

/// How far B's outputs are from A's.
struct Difference {
  std::optional<double> rel_l2;  ///< of the worst output; infinite when they cannot be lined up
  std::string output{};          ///< that output, by its name in A
  std::string reason{};          ///< why there is no figure, or why it is infinite
};

struct Comparison {
  size_t a = 0;  ///< indices into the result's records
  size_t b = 0;
  Estimate ratio;  ///< B's time over A's
  bool paired = false;
  Difference difference{};
  std::string mismatch{};  ///< why the ratio is not that of the two models on like work, if so
  std::optional<double> max_slowdown{};
  std::optional<GateOutcome> gate{};

  /// An interval that holds 1 is a tie if it stays within 5% and within `max_slowdown`.
  Verdict verdict() const;
  /// Greater for a worse comparison.
  std::tuple<std::optional<GateOutcome>, bool, bool, double> severity() const;
};

/// The worst first.
std::vector<Comparison> by_severity(std::vector<Comparison> comparisons);

struct GateLimits {
  // These two are shares, such as 0.05.
  std::optional<double> max_slowdown{};
  std::optional<double> max_difference{};
  std::optional<LatencyLimit> max_latency{};
};

struct Gate {
  GateLimits limits;
  GateOutcome outcome = GateOutcome::undecided;
  std::string reason{};  ///< for the outcome, with the remedy
};

/// What `tune` concluded. Rows go by their index in the result.
struct Tuning {
  std::string goal;        ///< `latency` or `throughput`
  std::string finding;     ///< in a sentence
  bool met = false;        ///< whether the pick is within the limits
  bool undecided = false;  ///< whether the pick had too few calls to show that, or the opposite
  std::optional<size_t> pick;
  std::optional<size_t> baseline;
  std::vector<size_t> ties;
  std::optional<Estimate> gain;  ///< how many times better than the baseline the pick is
};

struct Result {
  std::string command;
  Environment environment;
  std::vector<Record> records;
  std::vector<Comparison> comparisons;
  Warnings warnings;  ///< about the run as a whole
  std::optional<Tuning> tuning;
  std::optional<Gate> gate;
  bool lacks_rows = false;  ///< whether it was read from a file that may have left some out

  template <class... Args>
  void warn(KindFor<Args...> kind, const Args&... args) {
    warnings.add<Args...>(kind, args...);
  }
  bool complete() const;
  /// Whether `predict` made it.
  bool has_predictions() const;
  /// Whether it is from `compare` or `tune`, so that its rows are not ranked again.
  bool has_verdicts() const { return !comparisons.empty() || tuning; }
  /// The comparison that stands worst with the gate, and then the slowest.
  const Comparison* worst_comparison() const;
};

}  // namespace infermeter
