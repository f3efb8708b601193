#include "commands/profiling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "graph/core/foreign_graph.hpp"
#include "kernels/tags.hpp"
#include "measure/quality.hpp"
#include "measure/scheduler.hpp"
#include "result/kernel_totals.hpp"
#include "result/warning_kinds.hpp"
#include "runtime/machine.hpp"

namespace infermeter {
namespace {

// A profiler keeps an event for each kernel of each call, and they take long to write and to read.
constexpr int64_t events_per_round = 1000;
constexpr int64_t least_calls_per_round = 4;
constexpr double notable_gap = 0.1;
// The profiler's few microseconds matter to a model whose kernels are shorter than this on average.
constexpr double short_kernel_ms = 0.1;

// A runtime whose artifact is an ONNX graph shows in it what it fused.
std::optional<Model> optimised_form(Runtimes& runtimes, SessionConfig config) {
  if (!runtimes.capabilities(config.backend).saves_onnx()) return std::nullopt;
  // A session leaves open sizes open, and so fuses less than an artifact for fixed ones would.
  config.input_shapes.clear();
  const ScratchFile graph(runtimes.scratch().new_path(".onnx"));
  const ScratchFile weights(graph.path().string() + ".data");
  try {
    runtimes.compile(config, {graph.path()});
    return load_onnx(graph.path()).model;
  } catch (const std::runtime_error&) {
    // The kernels' names still lead to most nodes.
    return std::nullopt;
  }
}

// A file that is not ONNX cannot be profiled under tagged names, so its kernels get them
// afterwards. OpenVINO adds to a layer's name after a slash for a kernel that it derives from that
// layer.
void tag_kernels(std::vector<Kernel>& kernels, const ProfiledModel& model) {
  std::unordered_map<std::string, std::string> tags;
  for (size_t index = 0; index < model.tagged.graph.nodes.size(); ++index)
    tags[model.rewritten.graph.nodes[index].name] = model.tagged.graph.nodes[index].name;
  for (Kernel& kernel : kernels) {
    std::vector<std::string> parts = split(replace_all(kernel.name, " + ", "\n"), "\n");
    for (std::string& part : parts) {
      while (!tags.contains(part) && contains(part, "/")) part.erase(part.rfind('/'));
      part = entry_or(tags, part, part);
    }
    kernel.name = join(parts, " + ");
  }
}

// The rest of the call is no measurement, so the kernels are held to the device's clock instead,
// which was read in other processes. That also counts the gaps from one kernel to the next.
void account_for_idling(Record& record, double sum_ms) {
  constexpr double longest_gaps_ms = 0.01;
  record.idle_ms = std::max(record.summary->latency.median.value - sum_ms, 0.0);
  const double device_ms = *record.summary->device_ms;
  const double gaps_ms = longest_gaps_ms * static_cast<double>(record.kernels.size() + 1);
  if ((1 + notable_gap) * sum_ms + gaps_ms >= device_ms) return;
  record.warn(warning::device_time_differs, format_ms(sum_ms), format_ms(device_ms));
}

// The call itself becomes a row if it is a notable part of the time.
void allow_for(const ProfilerCost& cost, Record& record) {
  if (cost.kernel_ms == 0) return;
  // The correction may be off by half of itself.
  const double doubt_ms = std::abs(cost.kernel_ms) / 2;
  const auto correct = [&](double& ms, double more) {
    ms = std::max(ms - cost.kernel_ms + more, 0.0);
  };
  for (KernelRow& kernel : record.kernels) {
    correct(kernel.ms, 0);
    if (!kernel.interval) continue;
    correct(kernel.interval->low, -doubt_ms);
    correct(kernel.interval->high, doubt_ms);
  }
  record.effective->changes.push_back(
      fmt::format("{} was {} each kernel, since the profiler was that far off on another model",
                  format_ms(2 * doubt_ms), cost.kernel_ms > 0 ? "taken off" : "added to"));
  if (cost.call_ms < notable_gap / 2 * record.summary->latency.median.value) return;
  record.kernels.push_back({.op = "Call",
                            .ms = cost.call_ms,
                            .name = "Call",
                            .flops = 0,
                            .bytes = 0,
                            .interval = Interval{cost.call_ms / 2, 2 * cost.call_ms}});
}

void report_overhead(const Record& twin, Record& record) {
  const std::vector<double> ratios = paired_ratios(record.measurement, twin.measurement);
  if (!ratios.empty()) {
    const Estimate slowdown = estimate_typical(ratios);
    const auto& interval = slowdown.interval;
    record.effective->changes.push_back(fmt::format(
        "the kernels were timed in other processes, where the profiler made a call take {:.2f} "
        "times as long{}",
        slowdown.value,
        interval ? fmt::format(" (95%: {:.2f} to {:.2f})", interval->low, interval->high) : ""));
  }
  const double call_ms = record.summary->latency.median.value;
  const double sum_ms = total_of(record.kernels).sum.ms;
  const bool hides_transfers =
      record.effective->transfers == "timed" && !has(record.kernels, "Transfers", &KernelRow::op);
  if (hides_transfers) {
    record.warn(warning::idle_includes_transfers);
    return;
  }
  if (record.summary->device_ms && sum_ms <= (1 + notable_gap) * call_ms)
    return account_for_idling(record, sum_ms);
  if (std::abs(sum_ms / call_ms - 1) <= notable_gap) return;
  record.warn(
      warning::kernel_sum_differs, sum_ms / call_ms,
      format_ms(std::abs(sum_ms - call_ms) / static_cast<double>(record.kernels.size())),
      sum_ms > call_ms ? "more" : "less",
      sum_ms > call_ms
          ? "that is what remains of the profiler's overhead, or noise; trust only kernels far "
            "above it"
          : "that is time between kernels, parts of a microsecond that the profiler drops, or "
            "noise");
}

}  // namespace

Profiling::Profiling(Runtimes& runtimes, SweepOptions options)
    : runtimes_(runtimes), plan_(runtimes, std::move(options)), pairs_(plan_.rows().size()) {
  for (const auto& [point, model, fingerprint] : plan_.rows()) {
    if (model->artifact == nullptr && !model->source->is_outline() &&
        !model->source->format().is_native)
      model->source->require_onnx<InputError>("profile");
  }
  measured_ = result_.records;
  append(measured_, result_.records);
}

void Profiling::run(const std::function<void()>& changed) {
  std::vector<RowGroup> groups(rows());
  for (size_t row = 0; row < rows(); ++row) groups[row] = {row, rows() + row};
  const SchedulerHooks hooks{
      .prepare =
          [&](size_t index) {
            return index < rows() ? prepare_row(index) : prepare_twin(index - rows());
          },
      .check =
          [&](size_t index, const Effective& effective, const TensorMap& outputs) {
            pipeline_.verify(index % rows(), measured_[index], effective, outputs);
          },
      .changed =
          [&](size_t index) {
            const size_t row = index % rows();
            if (!measured_[row].complete || !measured_[rows() + row].complete) return;
            measure_cost(row);
            publish(row);
            pairs_[row] = {};
            pipeline_.finish(row, result_.records[row]);
            changed();
          },
      .observed = [&](size_t index, Observer& observer) { observe(index, observer); }};
  const LoadMonitor monitor;
  try {
    measure_rows(runtimes_, measured_, groups, plan_.options().effort, hooks);
  } catch (const Interrupted&) {
    for (size_t row = 0; row < rows(); ++row) {
      if (!result_.records[row].complete) publish(row);
    }
    throw;
  }
  warn_of_machine(result_, monitor.foreign_share());
  add_peaks();
}

Task Profiling::prepare_row(size_t row) {
  Record& record = measured_[row];
  Pair& pair = pairs_[row];
  pipeline_.check_device(row);
  PreparedCase& prepared = pipeline_.convert(row, record);
  const ModelSource& source = *plan_.rows()[row].model->source;
  if (source.format().is_native && !prepared.config.model_path.empty()) {
    pair.model = {.original = source.model(),
                  .rewritten = source.model(),
                  .tagged = with_tagged_names(source.model()),
                  .inputs = prepared.work->plan.facts()};
  } else if (!prepared.config.model_path.empty()) {
    ProfiledModel& model = pair.model.emplace();
    model.original = source.original();
    model.rewritten = load_onnx(prepared.config.model_path).model;
    model.tagged = with_tagged_names(model.rewritten);
    model.inputs = prepared.work->plan.facts();
    // Names do not change what a compiler makes, so one artifact serves the row and its twin.
    if (runtimes_.capabilities(record.point.backend).compiles_ahead) {
      prepared.config.model_path =
          prepared.converted.emplace(model.tagged, runtimes_.scratch()).path();
    } else {
      pair.tagged_file.emplace(model.tagged, runtimes_.scratch());
    }
  } else {
    record.warn(warning::kernels_without_nodes);
  }
  return pipeline_.prepare(row, record).task();
}

Task Profiling::prepare_twin(size_t row) {
  if (measured_[row].status != Status::ok) throw RunError("its row has failed");
  Pair& pair = pairs_[row];
  measured_[rows() + row].error_limit = measured_[row].error_limit;
  Task task = pipeline_.prepare(row, measured_[row]).task();
  if (pair.tagged_file) {
    task.config.model_path = pair.tagged_file->path();
    pair.model->optimised = optimised_form(runtimes_, task.config);
  }
  task.config.profile = true;
  const int64_t nodes = pair.model ? std::ssize(pair.model->tagged.graph.nodes) : 0;
  task.most_calls_per_round = std::max(events_per_round / (nodes + 10), least_calls_per_round);
  return task;
}

void Profiling::observe(size_t index, Observer& observer) {
  const size_t row = index % rows();
  // Neither is of use alone.
  if (measured_[index == row ? rows() + row : row].status != Status::ok)
    throw CaseFailure(Status::failed, "");
  if (index == row) return;
  std::vector<Kernel> kernels = observer.kernels();
  if (kernels.empty()) {
    throw UnsupportedError(
        fmt::format("{} shows no kernel for this model; use `bench`, or another --backend",
                    measured_[row].point.backend));
  }
  if (pairs_[row].model && is_translated(pairs_[row].model->tagged))
    tag_kernels(kernels, *pairs_[row].model);
  pairs_[row].kernels.push_back(std::move(kernels));
}

void Profiling::measure_cost(size_t row) {
  const Record& record = measured_[row];
  Pair& pair = pairs_[row];
  if (!record.summary || pair.kernels.empty() || is_accelerator(record.point.device) ||
      runtimes_.capabilities(record.point.backend).compiles_ahead ||
      record.summary->latency.median.value >
          short_kernel_ms * static_cast<double>(pair.kernels.front().size()))
    return;
  const Effective& ran = *record.effective;
  try {
    pair.cost = measure_profiler_cost(
        runtimes_, runtimes_.plain_config(record.point.backend, ran.threads),
        std::ssize(pair.kernels.front()), std::ssize(record.inputs) + std::ssize(record.outputs));
  } catch (const CaseFailure&) {
    // The kernels stay as the profiler gave them, and their sum shows the overhead.
    pair.cost = {};
  }
}

void Profiling::publish(size_t row) {
  Record& record = result_.records[row] = measured_[row];
  const Record& twin = measured_[rows() + row];
  const Pair& pair = pairs_[row];
  record.complete = record.complete && twin.complete;
  // The one that failed first has the reason.
  if (twin.status != Status::ok && record.reason.empty())
    record.fail(twin.status, "under the profiler: " + twin.reason);
  if (!record.summary || !twin.summary) return;
  record.kernels = make_kernel_rows(pair.kernels, pair.model ? &*pair.model : nullptr);
  allow_for(pair.cost, record);
  report_overhead(twin, record);
  if (twin.has_large_error() && !record.has_large_error())
    record.warn(warning::profiled_outputs_wrong);
}

void Profiling::add_peaks() {
  std::map<int64_t, Peaks> by_threads;
  for (Record& record : result_.records) {
    if (record.kernels.empty() || is_accelerator(record.point.device)) continue;
    const int64_t threads = record.effective->threads;
    if (!by_threads.contains(threads)) {
      const Request request{.action = Action::peaks,
                            .config = {.threads = threads},
                            .memory_bytes = runtimes_.settings().limits.memory_bytes};
      by_threads[threads] = runtimes_.host().start({})->ask(request).peaks;
    }
    record.peaks = by_threads.at(threads);
  }
}

}  // namespace infermeter
