#include "commands/tune/answers.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

constexpr int64_t samples_to_find_classes = 32;
// Of the budget, for one pass over the samples beyond those that a conversion takes.
constexpr double share_for_a_pass = 0.05;
constexpr double least_ms_for_a_sample = 0.02;
constexpr int64_t usual_samples = 1000;
// Enough that one point of top-1 is more than one sample.
constexpr int64_t fewest_samples = 256;
constexpr int64_t fewest_generated = 32;

void tally(const Choices& got, const Choices& want, std::map<std::string, Agreement>& by_output) {
  for (const auto& [name, wanted] : want) {
    const std::vector<int64_t> chosen = entry_or(got, name, {});
    Agreement& agreement = by_output[name];
    for (size_t place = 0; place < wanted.size(); ++place) {
      if (wanted[place] == no_choice) continue;
      ++agreement.choices;
      if (chosen.size() == wanted.size() && chosen[place] == wanted[place]) ++agreement.kept;
    }
  }
}

}  // namespace

Answers::Answers(const SweepPlan& plan) : runtimes_(plan.runtimes()), options_(plan.options()) {
  PlannedModel& model = *plan.rows().front().model;
  if (model.data || !model.builder || !model.calibration || !model.calibration->has_labels())
    return;
  try {
    const DataCalls calls(*model.calibration, model.builder->plan(), options_.state,
                          samples_to_find_classes, model.builder->options().seed);
    classifier_ = identify_classifier(runtimes_, model.builder->reference_config(),
                                      model.source->model(), calls, options_.precision.scores);
  } catch (const InputError& error) {
    if (options_.precision.max_drop || !options_.precision.scores.empty()) throw;
    warnings_.add(warning::labels_unused, error.what());
  } catch (const CaseFailure& failure) {
    if (options_.precision.max_drop)
      throw InputError(std::string("--max-drop needs the original's accuracy: ") + failure.what());
    warnings_.add(warning::labels_unused, failure.what());
  }
}

int64_t Answers::affordable(const Record& row) {
  if (!affordable_) {
    const double ms = row.time().value / static_cast<double>(row.point.batch);
    affordable_ = static_cast<int64_t>(share_for_a_pass * to_ms(options_.effort.budget) /
                                       std::max(ms, least_ms_for_a_sample));
  }
  return *affordable_;
}

DataCalls Answers::calls_on(const DataSet& data, const PlannedModel& model, const Workload& work,
                            const Record& row) {
  const int64_t calibrated = options_.precision.calibration_samples.value_or(usual_samples);
  return {data, work.plan, options_.state, std::max({affordable(row), calibrated, fewest_samples}),
          model.builder->options().seed};
}

Answers::Tally Answers::tally_feed(const PlannedModel& model, const PreparedCase& prepared,
                                   const Feed& feed,
                                   const std::function<int64_t(int64_t)>& real_samples) {
  const Workload& work = *prepared.work;
  const ChoiceReader reader(model.source->model(), options_.state);
  std::vector<Choices>& expected = expected_[work.batch];
  // An earlier pass may have run out of time.
  if (std::ssize(expected) < feed.calls) {
    expected.clear();
    run_feed(runtimes_, runtimes_.reference_config(work.model_path, model.source->model(), true),
             feed, [&](int64_t call, const TensorMap& outputs) {
               expected.push_back(reader.read(outputs, work.batch, real_samples(call), true));
             });
  }
  Tally by_output;
  if (std::ranges::all_of(expected, &Choices::empty)) return by_output;
  run_feed(runtimes_, prepared.config, feed, [&](int64_t call, const TensorMap& outputs) {
    tally(reader.read(outputs, work.batch, real_samples(call), false), expected[call], by_output);
  });
  return by_output;
}

Answers::Tally Answers::tally_given(const PlannedModel& model, const PreparedCase& prepared) {
  const Checks& checks = *prepared.work->checks;
  const bool has_one_shape = !prepared.config.artifact_path.empty() || prepared.engine_folder;
  Checks::Calls calls = checks.all();
  std::erase_if(calls, [&](size_t call) {
    return !checks.group_of(call).is_given ||
           (has_one_shape && checks.shapes_of(call) != checks.shapes_of(0));
  });
  const ChoiceReader reader(model.source->model(), options_.state);
  // These fill a batch with the samples in turn, so that none outweighs the rest.
  const int64_t batch = prepared.work->batch;
  Tally by_output;
  checks.run(runtimes_, prepared.config, calls, [&](size_t call, const TensorMap& outputs) {
    tally(reader.read(outputs, batch, batch, false),
          reader.read(checks.expected(call), batch, batch, true), by_output);
  });
  return by_output;
}

Accuracy Answers::accuracy(const PlannedModel& model, const PreparedCase& prepared,
                           const Record& row) {
  return score_calls(runtimes_, prepared.config,
                     calls_on(*model.calibration, model, *prepared.work, row), *classifier_)
      .accuracy;
}

Agreement Answers::agreement(const PlannedModel& model, const PreparedCase& prepared,
                             const Record& row) {
  const Workload& work = *prepared.work;
  Agreement worst;
  if (!work.checks) return worst;
  const auto add = [&](const Tally& by_output, const std::string& origin) {
    for (const auto& [name, agreement] : by_output) {
      const OutputNames& names = options_.precision.output_names;
      if (!names.empty() && !names.contains(name)) continue;
      if (agreement.choices > 0 && (worst.choices == 0 || agreement.share() < worst.share()))
        worst = {agreement.choices, agreement.kept, name, origin};
    }
  };
  const bool has_inputs = !options_.inputs.files.empty();
  if (has_inputs) add(tally_given(model, prepared), "--inputs");
  if (const auto& data = model.data ? model.data : model.calibration) {
    const DataCalls calls = calls_on(*data, model, work, row);
    const auto real_samples = [&](int64_t call) { return std::ssize(calls.indices(call)); };
    add(tally_feed(model, prepared, calls.feed(), real_samples),
        model.data ? "--data" : "--calibration-data");
  } else if (!has_inputs) {
    const int64_t samples = std::clamp(affordable(row), fewest_generated, fewest_samples);
    const Feed feed = feed_of(work.plan, options_.state, (samples + work.batch - 1) / work.batch,
                              model.builder->options().seed);
    add(tally_feed(model, prepared, feed, [&](int64_t) { return work.batch; }), "generated inputs");
  }
  return worst;
}

}  // namespace infermeter
