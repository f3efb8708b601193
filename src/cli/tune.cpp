#include "commands/tune/tune.hpp"

#include <fmt/format.h>

#include <cmath>
#include <memory>
#include <utility>

#include "base/progress.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/flags.hpp"
#include "cli/load_flags.hpp"
#include "cli/measuring.hpp"
#include "cli/values.hpp"

namespace infermeter {
namespace {

constexpr Seconds usual_budget{60};

// Flags that are shared with `bench`, and mean something else here. One with no help is left out.
const std::map<std::string, std::string> own_help = {
    {"--backend", "Runtimes (default: all that are installed)"},
    {"--device", "Devices (default: each runtime's own, and cuda where there is one)"},
    {"--precision", "Precisions (default: all that can win here)"},
    {"--threads", "Thread counts (default: 1, 2, 4, ... up to the cores, and all processors)"},
    {"--batch", "Batch sizes (default: the model's own; for throughput, 1..1024 too)"},
    {"--streams", "Calls in flight at once (default: 1; for throughput, up to the processors)"},
    {"--dim", "The size at which a named dimension is timed"},
    {"--shape", "The shape at which an input is timed"},
    {"--time", "The budget for the whole search, which may end sooner (default: 60)"},
    {"--iterations", "The fewest timed calls for each finalist, while the budget lasts"},
    {"--max-error", "The pick's outputs must be within this error"},
    {"--max-drop",
     "The pick may lose this much top-1 accuracy, where there are labels (default: 1%)"},
    {"--min-agreement",
     "The pick must keep this share of the top choices (default: 90% without labels)"},
    {"--calibration-labels", "Their labels, to score on where there is no --data"},
    {"--transfers",
     "Whether a GPU's call copies to and from the host (default: if devices compete)"},
    {"--resume", ""},
    {"--source", ""},
    {"--caches", ""}};

struct Tune {
  Measuring shared;
  TuneOrder order{};
  LimitFlags latency{};

  void report(const TuneJob& job, const Result& result) const {
    shared.outputs.finish(result, [&](const Path& file) { return job.fit_for(file, result); });
  }

  Result search(TuneJob& job, Clock::time_point start) const {
    const auto result = [&] {
      Result made = job.result();
      made.command = shared.command_line;
      return made;
    };
    try {
      ProgressReport progress;
      job.run([&](Text stage) {
        progress.say_left(stage, shared.sweep.effort.budget - (Clock::now() - start));
      });
    } catch (const Interrupted&) {
      if (const Result so_far = result(); !so_far.records.empty()) report(job, so_far);
      print_message("interrupted", "nothing was chosen, and the folder is as it was");
      throw;
    }
    return result();
  }

  int run() {
    if (order.folder.empty()) throw InputError("tune needs -o DIR");
    // The search checks this one itself, also where there are only generated samples.
    order.criteria.min_agreement =
        std::exchange(shared.sweep.precision.likeness_limits.agreement, std::nullopt);
    if (const auto limit = latency.limit()) {
      order.criteria.max_latency_ms = limit->ms;
      order.criteria.percentile = limit->percentile;
    }
    if (!shared.sweep.data.labels.empty() && shared.sweep.data.data.empty())
      throw InputError("--labels needs --data FILE");
    Runtimes runtimes = start_runtimes(shared.runtimes);
    const Clock::time_point start = Clock::now();
    TuneJob job(runtimes, shared.sweep, order);
    shared.outputs.check(job.files());
    Result result = search(job, start);
    std::vector<std::string> names;
    try {
      if (result.tuning->met) names = job.save(result);
    } catch (const std::exception&) {
      report(job, result);
      throw;
    }
    report(job, result);
    if (!result.tuning->pick) return exit_case_failed;
    if (result.tuning->undecided) {
      print_message("gate undecided",
                    "the calls do not show that --max-latency is met, so no model was written");
      return exit_case_failed;
    }
    if (!result.tuning->met) {
      print_message("gate failed", "nothing meets the limits, so no model was written");
      return exit_gate_failed;
    }
    shared.outputs.conclude(
        "wrote", fmt::format("{} in {}", join(names, ", "), quote(order.folder.string())));
    return exit_ok;
  }

  FlagGroup own_flags() {
    Criteria& criteria = order.criteria;
    return {"Search",
            {{"MODEL", "MODEL", "An ONNX file, or zoo:NAME", onto(shared.sweep.models)},
             {"-o,--output", "DIR",
              "The folder for the pick, its settings and programs that run it", into(order.folder)},
             {"--force", "", "Replace files of the same names there", turn_on(order.replaces)},
             {"--goal", "latency|throughput",
              "The shortest call (the default), or the most samples a second",
              [&criteria](Text word) {
                const bool is_latency =
                    read_choice("--goal", word, "latency,throughput") == "latency";
                criteria.goal = is_latency ? Goal::latency : Goal::throughput;
              }},
             latency.flags().front(),
             latency.flags().back(),
             {"--data", "FILE", "Labelled data to score on, in any form that eval reads",
              into(shared.sweep.data.data)},
             {"--labels", "FILE", "The labels, where the data itself holds none",
              into(shared.sweep.data.labels)}}};
  }
};

}  // namespace

Command tune_command(const Context& context) {
  const auto tune = std::make_shared<Tune>(Measuring{context});
  tune->shared.sweep.effort.budget = usual_budget;
  std::vector<FlagGroup> groups = tune->shared.flags(tune->own_flags());
  reword(groups, own_help);
  return {
      "tune",
      "Find the fastest way to run a model within your limits, and save it",
      {"tune model.onnx -o tuned", "tune model.onnx -o tuned --goal throughput --max-latency 20ms",
       "tune model.onnx -o tuned --calibration-data a.npz --data b.npz --max-drop 0.5%"},
      groups,
      [tune] { return tune->run(); },
      "--output --goal --max-latency --max-error --max-drop --calibration-data --data --backend "
      "--shape --time --force --verbose"};
}

}  // namespace infermeter
