#include "cli/measuring.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/progress.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/flags.hpp"
#include "cli/load_flags.hpp"
#include "cli/values.hpp"
#include "result/result_json.hpp"
#include "result/resume.hpp"

namespace infermeter {
namespace {

// Adding up the time that is left takes a walk over all rows, so a large sweep does that for only
// some of its changes.
std::function<void()> progress_of(auto& job, ProgressReport& report) {
  return [&job, &report, changes = size_t{0}, shown = Clock::time_point()]() mutable {
    constexpr size_t rows_for_each_change = 64;
    constexpr Seconds longest_silence{0.5};
    const std::vector<Record>& records = job.result().records;
    const Clock::time_point now = Clock::now();
    if (++changes * rows_for_each_change < records.size() && now - shown < longest_silence) return;
    changes = 0;
    shown = now;
    report.say_left(
        fmt::format("measured {} of {}", std::ranges::count(records, true, &Record::complete),
                    plural(std::ssize(records), "case")),
        job.time_left());
  };
}

}  // namespace

std::vector<FlagGroup> Measuring::flags(FlagGroup own) {
  FlagGroup effort = effort_flags(sweep.effort);
  effort.flags.push_back({"--caches", "warm|cold",
                          "Whether the CPU's caches are emptied before each call (default: warm)",
                          [this](const std::string& word) {
                            sweep.cold_caches =
                                read_choice("--caches", word, "warm,cold") == "cold";
                          }});
  FlagGroup compiler = compiler_flags(sweep, runtimes);
  compiler.flags.push_back(
      {"--source", "MODEL",
       "The original of a quantised, pruned or compiled file, to check it against",
       into(sweep.source)});
  effort.flags.push_back(realtime_flag(sweep));
  FlagGroup output = outputs.flags();
  output.flags.push_back(
      {"--resume", "", "Keep what the --json file holds, and measure the rest", turn_on(resume)});
  return {std::move(own),
          axis_flags(sweep.axes),
          input_flags(sweep),
          precision_flags(sweep.precision),
          data_flags(sweep),
          effort,
          compiler,
          cache_flags(sweep.cache),
          gpu_flags(sweep.gpu),
          runtime_flags(runtimes),
          output};
}

template <class Job>
Result Measuring::run() {
  if (resume && !outputs.json_file()) throw InputError("--resume needs --json FILE");
  settle_load(sweep);
  Runtimes started = start_runtimes(runtimes);
  Job job(started, sweep);
  outputs.check(job.files());
  Result& result = job.result();
  result.command = command_line;
  std::optional<PathLock> lock;
  if (resume) {
    const Path saved = *outputs.json_file();
    lock.emplace(saved, announce_wait);
    if (std::filesystem::exists(saved)) resume_from(load_result(saved), result);
  }

  try {
    ProgressReport progress;
    const std::function<void()> show_progress = progress_of(job, progress);
    show_progress();
    job.run([&] {
      outputs.save_progress(result);
      show_progress();
    });
  } catch (const Interrupted&) {
    // With nothing to show, an older file of the same name is better left as it is.
    if (std::ranges::any_of(result.records,
                            [](const Record& r) { return r.complete || r.summary; })) {
      outputs.finish(result);
    }
    if (std::is_same_v<Job, Sweep>) {
      print_message("interrupted", outputs.json_file()
                                       ? "add --resume to the same command to measure the rest"
                                       : "a run with --json FILE can be resumed");
    }
    throw;
  }
  outputs.finish(result);
  return std::move(result);
}

template Result Measuring::run<Sweep>();
template Result Measuring::run<Profiling>();

int Measuring::conclude(const Result& result) const {
  if (!result.gate || result.gate->outcome == GateOutcome::passed) return exit_status_of(result);
  const bool has_failed = result.gate->outcome == GateOutcome::failed;
  outputs.conclude(has_failed ? "gate failed" : "gate undecided", result.gate->reason);
  return has_failed ? exit_gate_failed : exit_case_failed;
}

int exit_status_of(const Result& result) {
  const auto ran = [](const Record& record) {
    return record.status == Status::ok && record.resume_failure.empty();
  };
  return std::ranges::all_of(result.records, ran) ? exit_ok : exit_case_failed;
}

}  // namespace infermeter
