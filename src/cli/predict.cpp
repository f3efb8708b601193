#include <algorithm>
#include <iostream>
#include <memory>

#include "base/signals.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/flags.hpp"
#include "cli/measuring.hpp"
#include "cli/model_stream.hpp"
#include "cli/values.hpp"
#include "commands/calibrate/check.hpp"
#include "commands/predict.hpp"
#include "inputs/input_plan.hpp"
#include "measure/quality.hpp"
#include "predict/catalog/profiles.hpp"
#include "report/predictions.hpp"
#include "result/result_json.hpp"
#include "runtime/machine.hpp"

namespace infermeter {
namespace {

class Predicting {
 public:
  explicit Predicting(const Context& context)
      : command_line_(context.command_line), runtimes_(context.runtimes) {}

  std::vector<FlagGroup> flags() {
    FlagGroup axes = axis_flags(sweep_.axes);
    axes.title = "Axes (comma lists; all but --batch choose among the profiles' settings)";
    for (Flag& flag : axes.flags)
      flag.help.erase(std::min(flag.help.find(" (default"), flag.help.size()));
    FlagGroup check = effort_flags(sweep_.effort);
    check.title = "Checking";
    check.flags.insert(check.flags.begin(),
                       {"--check", "", "Measure here too, and show the error", turn_on(checks_)});
    return {{"Models",
             {{"MODEL", "MODEL", "Model files, zoo:NAME or op:SPEC; - reads a stream of them",
               onto(sweep_.models)},
              {"--profile", "P", "A profile's file, name or pattern; repeat it for more",
               onto(profile_names_), Repeat::adds},
              {"--kernels", "", "List the kernels in the table or the stream too",
               turn_on(shows_kernels_)}}},
            axes,
            input_flags(sweep_.inputs, sweep_.dims),
            check,
            runtime_flags(runtimes_),
            outputs_.flags()};
  }

  int run() {
    if (profile_names_.empty()) {
      throw InputError(
          "name a profile with --profile; `calibrate` makes one, and `profiles list` shows more");
    }
    profiles_ = open_profiles(profile_names_, files_);
    const PredictJob job(profiles_, sweep_.axes, sweep_.dims);
    if (sweep_.inputs.depends_on_batch())
      throw InputError("predict takes no {batch} in a file's name");
    inputs_ = sweep_.inputs.load(0, files_);
    if (std::ranges::count(sweep_.models, "-") == 0) return predict_all(job);
    if (sweep_.models.size() > 1 || checks_) {
      throw InputError(
          "- reads all the models from standard input, and cannot go with others or --check");
    }
    return outputs_.has_targets() ? collect_stream(job) : answer_stream(job);
  }

 private:
  InputOptions named_options() const {
    InputOptions named = inputs_;
    for (const auto& [name, sizes] : sweep_.dims) named.dims[name] = sizes.front();
    return named;
  }

  int predict_all(const PredictJob& job) {
    std::vector<PredictJob::Row> rows;
    std::vector<Model> outlines;
    for (const std::string& name : sweep_.models) {
      const ModelSource source(name);
      std::ranges::move(source.files(), std::back_inserter(files_));
      outlines.push_back({.graph = {.inputs = source.model().graph.inputs}});
      try {
        std::ranges::move(job.predict(source, inputs_), std::back_inserter(rows));
      } catch (const InputError& error) {
        if (sweep_.models.size() == 1) throw;
        throw InputError("for " + quote(name) + ": " + error.what());
      }
    }
    std::vector<const Model*> models(outlines.size());
    std::ranges::transform(outlines, models.begin(), [](const Model& model) { return &model; });
    check_option_names(models, named_options());
    outputs_.check(files_);
    return finish(checks_ ? checked_result(std::move(rows)) : result_of(std::move(rows)));
  }

  Result result_of(std::vector<PredictJob::Row> rows) const {
    Result result{.command = command_line_, .environment = describe_machine()};
    result.records.reserve(rows.size());
    for (PredictJob::Row& row : rows) result.records.push_back(std::move(row.record));
    return result;
  }

  Result checked_result(std::vector<PredictJob::Row> rows) const {
    watch_signals();
    Runtimes runtimes(runtimes_);
    const ProgressLine progress;
    const LoadMonitor monitor;
    std::vector<Record> measured;
    for (auto& [record, predictor] : rows) {
      if (!record.prediction) continue;
      ProgressLine::show("measuring " + shorten(record.point.model, 60));
      check_prediction(runtimes, sweep_, predictor->profile(), predictor->setting(), record);
      if (record.summary) measured.push_back({.point = record.point});
    }
    Result result = result_of(std::move(rows));
    result.environment = runtimes.environment(measured);
    if (!measured.empty()) warn_of_machine(result, monitor.foreign_share());
    return result;
  }

  int finish(const Result& result) const {
    outputs_.finish(result);
    if (shows_kernels_ && !outputs_.replaces_table()) print(write_predicted_kernels(result));
    return exit_status_of(result);
  }

  // One bad model must not end a search, so it gets a row.
  std::vector<PredictJob::Row> predict_request(const PredictJob& job, const ModelRequest& request) {
    try {
      const ModelSource source = request.open();
      check_option_names({&source.model()}, named_options());
      if (outputs_.has_targets()) std::ranges::move(source.files(), std::back_inserter(files_));
      return job.predict(source, inputs_);
    } catch (const std::runtime_error& error) {
      return job.refuse(request.name, error.what());
    }
  }

  int collect_stream(const PredictJob& job) {
    outputs_.check(files_);
    std::vector<PredictJob::Row> rows;
    try {
      while (const auto request = read_request(std::cin)) {
        std::ranges::move(predict_request(job, *request), std::back_inserter(rows));
      }
    } catch (const InputError& error) {
      std::ranges::move(job.refuse("-", error.what()), std::back_inserter(rows));
    }
    outputs_.check(files_);
    return finish(result_of(std::move(rows)));
  }

  int answer_stream(const PredictJob& job) {
    std::ios::sync_with_stdio(false);
    int status = exit_ok;
    while (const auto request = read_request(std::cin)) {
      std::vector<PredictJob::Row> rows = predict_request(job, *request);
      std::string lines;
      for (size_t row = 0; row < rows.size(); ++row) {
        Record& record = rows[row].record;
        if (record.status != Status::ok) status = exit_case_failed;
        if (!shows_kernels_) record.kernels.clear();
        lines += write_stream_line(record, rows.size() - row - 1);
      }
      print(lines);
    }
    return status;
  }

  std::string command_line_;
  RuntimesSettings runtimes_;
  SweepOptions sweep_;
  Outputs outputs_;
  std::vector<std::string> profile_names_;
  bool checks_ = false;
  bool shows_kernels_ = false;
  std::vector<DeviceProfile> profiles_;
  InputOptions inputs_;
  std::vector<Path> files_;
};

}  // namespace

Command predict_command(const Context& context) {
  const auto job = std::make_shared<Predicting>(context);
  return {"predict",
          "Predict latency on a profile's device, without running the model",
          {"predict model.onnx --profile laptop.json",
           "predict model.onnx --profile laptop.json --batch 1,8 --precision int8 --kernels",
           "predict model.onnx --profile 'pixel4-*'",
           "predict model.onnx --profile laptop.json --check",
           "predict - --profile laptop.json < paths.txt"},
          job->flags(),
          [job] { return job->run(); }};
}

}  // namespace infermeter
