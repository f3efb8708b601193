#include <algorithm>
#include <iostream>
#include <memory>
#include <thread>

#include "base/decode_text.hpp"
#include "base/lists.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/flags.hpp"
#include "cli/measuring.hpp"
#include "cli/values.hpp"
#include "commands/calibrate/check.hpp"
#include "commands/predict.hpp"
#include "graph/onnx/schema.hpp"
#include "inputs/input_plan.hpp"
#include "measure/quality.hpp"
#include "predict/catalog/profiles.hpp"
#include "predict/sizing.hpp"
#include "report/predictions.hpp"
#include "result/result_json.hpp"
#include "runtime/machine.hpp"

namespace infermeter {
namespace {

// One model of a stream: a line with its path or name, or a line `@BYTES NAME` and then that many
// bytes of ONNX.
struct ModelRequest {
  std::string name;
  std::optional<Blob> bytes;

  ModelSource open() const {
    if (!bytes) return open_graph(name).source;
    return {name, parse_onnx(*bytes, name, WeightBytes::optional).model};
  }
};

// Skips blank lines, and gives nothing at the end. Throws InputError when the stream ends inside a
// model, or a size cannot be read, since what follows could then not be told from a model's bytes.
std::optional<ModelRequest> read_request(std::istream& stream) {
  constexpr int64_t most_bytes = int64_t{1} << 31;
  std::string line;
  while (trim(line).empty()) {
    if (!std::getline(stream, line)) return std::nullopt;
    line = std::string(without_byte_order_mark(line));
  }
  if (line.ends_with('\r')) line.pop_back();
  if (!line.starts_with('@')) return ModelRequest{line};

  const size_t space = std::min(line.find(' '), line.size());
  const auto size = parse_int(line.substr(1, space - 1));
  if (!size || *size < 0 || *size > most_bytes) {
    throw InputError(quote(line) +
                     " on standard input is not valid; write @BYTES NAME, as in @1024 a");
  }
  const std::string name = space + 1 < line.size() ? line.substr(space + 1) : "model";
  std::string bytes(static_cast<size_t>(*size), '\0');
  if (!stream.read(bytes.data(), *size)) {
    throw InputError("standard input ends inside the model " + quote(name));
  }
  return ModelRequest{name, Blob(std::move(bytes))};
}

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
              {"--max-latency", "MS", "Say for each profile whether a call stays within this time",
               into(max_latency_ms_, read_latency_ms)},
              {"--kernels", "", "List the kernels in the table or the stream too",
               turn_on(shows_kernels_)}}},
            axes,
            input_flags(sweep_),
            check,
            runtime_flags(runtimes_),
            outputs_.flags()};
  }

  int run() {
    if (profile_names_.empty()) {
      throw InputError(
          "name a profile with --profile; `calibrate` makes one, and `profiles list` shows more");
    }
    const std::jthread beside_the_profiles(load_schemas);
    profiles_ = open_profiles(profile_names_, files_, ProfileUse::predicting, only_thread_count());
    const PredictJob job(profiles_, sweep_.axes, sweep_.dims, sweep_.shapes);
    if (sweep_.inputs.depends_on_batch())
      throw InputError("predict takes no {batch} in a file's name");
    inputs_ = sweep_.inputs.load(0, files_);
    if (!has(sweep_.models, "-")) return predict_all(job);
    if (sweep_.models.size() > 1 || checks_) {
      throw InputError(
          "- reads all the models from standard input, and cannot go with others or --check");
    }
    return outputs_.has_targets() ? collect_stream(job) : answer_stream(job);
  }

 private:
  std::optional<int64_t> only_thread_count() const {
    const auto counts = entry_or(sweep_.axes, "threads", {});
    return counts.size() == 1 ? parse_int(counts.front()) : std::nullopt;
  }

  InputOptions named_options() const {
    InputOptions named = inputs_;
    for (const auto& [name, sizes] : sweep_.dims) named.dims[name] = sizes.front();
    return named;
  }

  std::vector<PredictJob::Row> predict(const PredictJob& job, const ModelSource& source) const {
    std::vector<PredictJob::Row> rows = job.predict(source, inputs_);
    if (max_latency_ms_) judge_by_limit(rows, *max_latency_ms_);
    return rows;
  }

  int predict_all(const PredictJob& job) {
    std::vector<PredictJob::Row> rows;
    std::vector<Model> outlines;
    std::optional<ProgressReport> progress(std::in_place);
    for (const std::string& name : sweep_.models) {
      progress->say("predicting " + shorten(name, 60),
                    share_done(outlines.size(), sweep_.models.size()));
      auto [source, absence] = open_graph(name);
      append(files_, source.files());
      outlines.push_back({.graph = {.inputs = source.model().graph.inputs}});
      try {
        for (PredictJob::Row& row : predict(job, source)) {
          // It lets a report tell this model from another of its name.
          if (outputs_.has_targets() && absence.empty()) row.record.digests.model = source.digest();
          rows.push_back(std::move(row));
        }
      } catch (const InputError& error) {
        if (sweep_.models.size() == 1) throw;
        throw InputError("for " + quote(name) + ": " + error.what());
      }
    }
    progress.reset();
    check_option_names(map_list(outlines, [](const Model& model) { return &model; }),
                       named_options());
    outputs_.check(files_);
    if (checks_) return finish(checked_result(std::move(rows)));
    return finish(result_of(std::move(rows)));
  }

  Result result_of(std::vector<PredictJob::Row> rows) const {
    Result result{.command = command_line_, .environment = describe_machine()};
    result.records.reserve(rows.size());
    for (PredictJob::Row& row : rows) result.records.push_back(std::move(row.record));
    return result;
  }

  Result checked_result(std::vector<PredictJob::Row> rows) const {
    for (const PredictJob::Row& row : rows) {
      const std::string& backend = row.predictor->setting().backend;
      if (has(runtimes_.backends, backend)) continue;
      throw InputError(
          fmt::format("the profile {} is of {}, which infermeter cannot run; drop --check",
                      quote(row.predictor->profile().name), quote(backend)));
    }
    Runtimes runtimes = start_runtimes(runtimes_);
    ProgressReport progress;
    double started = 0;
    const LoadMonitor monitor;
    std::vector<Record> measured;
    for (auto& [record, predictor, own] : rows) {
      const double done = started++ / static_cast<double>(rows.size());
      if (!record.prediction) continue;
      progress.say("measuring " + shorten(record.point.model, 60), done);
      check_prediction(runtimes, sweep_, predictor->profile(), predictor->setting(), own, record);
      if (record.summary) measured.push_back({.point = record.point});
    }
    Result result = result_of(std::move(rows));
    result.environment = runtimes.environment(measured);
    if (!measured.empty()) warn_of_machine(result, monitor.foreign_share());
    return result;
  }

  int finish(const Result& result) const {
    outputs_.finish(result);
    if ((shows_kernels_ || outputs_.is_verbose()) && !outputs_.replaces_table())
      print(write_predicted_kernels(result));
    return exit_status_of(result);
  }

  // One bad model must not end a search, so it gets a row.
  std::vector<PredictJob::Row> predict_request(const PredictJob& job, const ModelRequest& request) {
    try {
      const ModelSource source = request.open();
      check_option_names({&source.model()}, named_options());
      if (outputs_.has_targets()) append(files_, source.files());
      return predict(job, source);
    } catch (const std::runtime_error& error) {
      return job.refuse(request.name, error.what());
    }
  }

  int collect_stream(const PredictJob& job) {
    outputs_.check(files_);
    std::vector<PredictJob::Row> rows;
    try {
      while (const auto request = read_request(std::cin)) {
        append(rows, predict_request(job, *request));
      }
    } catch (const InputError& error) {
      append(rows, job.refuse("-", error.what()));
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
  std::optional<double> max_latency_ms_;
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
           "predict model.onnx --profile 'rpi*,jetson-*' --max-latency 33ms",
           "predict model.onnx --profile laptop.json --batch 1,8 --precision int8 --kernels",
           "predict model.onnx --profile laptop.json --check",
           "predict - --profile laptop.json < paths.txt"},
          job->flags(),
          [job] { return job->run(); },
          "--profile --max-latency --batch --precision --threads --shape --dim --kernels --check "
          "--json --verbose"};
}

}  // namespace infermeter
