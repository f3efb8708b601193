#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "base/signals.hpp"
#include "cli/console.hpp"
#include "cli/measuring.hpp"
#include "commands/profiling.hpp"
#include "kernels/timeline.hpp"

namespace infermeter {
namespace {

struct ProfileRequest {
  Measuring measuring;
  std::optional<std::string> trace{};
};

void show_profiling_progress(const Result& result) {
  ProgressLine::show(fmt::format("profiling: {} of {} cases done",
                                 std::ranges::count(result.records, true, &Record::complete),
                                 result.records.size()));
}

void write_all(const ProfileRequest& request, const Result& result) {
  // The trace goes first, since printing to a closed pipe ends the command, but its failure must
  // not cost the result.
  std::optional<RunError> failure;
  try {
    if (request.trace) write_output(*request.trace, Content::json, write_timeline(result));
  } catch (const RunError& error) {
    failure = error;
  }
  request.measuring.outputs.finish(result);
  if (failure) throw RunError(*failure);
}

int run_profile(const ProfileRequest& request) {
  const Measuring& measuring = request.measuring;
  if (request.trace == "-") throw InputError("--trace needs a file, as in --trace trace.json");
  watch_signals();
  Runtimes runtimes(measuring.runtimes);
  Profiling job(runtimes, measuring.sweep);
  std::vector<Path> in_use = job.files();
  if (request.trace) {
    check_output_path(*request.trace, Content::json, in_use);
    in_use.emplace_back(*request.trace);
  }
  measuring.outputs.check(in_use);
  Result& result = job.result();
  result.command = measuring.command_line;
  try {
    const ProgressLine progress;
    show_profiling_progress(result);
    job.run([&] {
      measuring.outputs.save_progress(result);
      show_profiling_progress(result);
    });
  } catch (const Interrupted&) {
    const auto has_news = [](const Record& record) { return record.complete || record.summary; };
    if (std::ranges::any_of(result.records, has_news)) write_all(request, result);
    throw;
  }
  write_all(request, result);
  return exit_status_of(result);
}

}  // namespace

Command profile_command(const Context& context) {
  const auto request = std::make_shared<ProfileRequest>(Measuring(context));
  const FlagGroup own{
      "Models",
      {{"MODEL", "MODEL", "ONNX files, compiled artifacts, zoo:NAME or op:SPEC",
        [request](const std::string& name) { request->measuring.sweep.models.push_back(name); }},
       {"--trace", "FILE", "Write a typical call as a trace that Perfetto opens",
        [request](const std::string& file) { request->trace = file; }}}};
  std::vector<FlagGroup> groups = request->measuring.flags(own);
  // A saved result holds the kernels' pooled times, to which no process can be added. A profiler
  // follows one call at a time.
  for (FlagGroup& group : groups) {
    std::erase_if(group.flags, [](const Flag& flag) {
      return flag.name == "--resume" || flag.name == "--streams";
    });
  }
  return {
      "profile",
      "Time each kernel, and lead it back to the model's nodes",
      {"profile zoo:mobilenet_v2 --trace trace.json",
       "profile model.onnx --backend ort,openvino --threads 1",
       "profile model.onnx --precision fp32,int8 --calibration-data samples.npz --csv kernels.csv"},
      std::move(groups),
      [request] { return run_profile(*request); }};
}

}  // namespace infermeter
