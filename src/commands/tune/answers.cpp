#include "commands/tune/answers.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "inputs/generate.hpp"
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
    classifier_ = identify_classifier(runtimes_, model.builder->reference_config(), calls,
                                      options_.precision.scores);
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

std::vector<Answers::Trial> Answers::trials(const PlannedModel& model, const Workload& work,
                                            const Record& row) {
  std::vector<Trial> all;
  if (const auto& data = model.data ? model.data : model.calibration) {
    const DataCalls calls = calls_on(*data, model, work, row);
    all.push_back({model.data ? "--data" : "--calibration-data", calls.feed(),
                   [calls](int64_t call) { return std::ssize(calls.indices(call)); }});
  }
  const auto add = [&](const std::string& origin, int64_t samples) {
    const int64_t batch = work.batch;
    all.push_back({origin,
                   generated_feed(work.plan, options_.state, (samples + batch - 1) / batch,
                                  model.builder->options().seed),
                   [=](int64_t call) { return std::min(batch, samples - call * batch); }});
  };
  if (!options_.inputs.files.empty())
    add("--inputs", std::max<int64_t>(given_samples(work.plan), 1));
  if (all.empty())
    add("generated inputs", std::clamp(affordable(row), fewest_generated, fewest_samples));
  return all;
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
  if (!work.reference || work.is_random) return worst;
  const ChoiceReader reader(model.source->model(), options_.state);
  for (const Trial& trial : trials(model, work, row)) {
    const auto read = [&](int64_t call, const TensorMap& outputs, bool skips_ties) {
      return reader.read(outputs, work.batch, trial.real_samples(call), skips_ties);
    };
    std::vector<Choices>& expected = expected_[{work.batch, trial.origin}];
    if (std::ssize(expected) < trial.feed.calls) {
      expected.clear();
      run_feed(runtimes_, runtimes_.reference_config(work.model_path, model.source->model(), true),
               trial.feed, [&](int64_t call, const TensorMap& outputs) {
                 expected.push_back(read(call, outputs, true));
               });
    }
    std::map<std::string, Agreement> by_output;
    if (std::ranges::all_of(expected, &Choices::empty)) continue;
    run_feed(runtimes_, prepared.config, trial.feed, [&](int64_t call, const TensorMap& outputs) {
      tally(read(call, outputs, false), expected[call], by_output);
    });
    for (const auto& [name, agreement] : by_output) {
      if (worst.choices == 0 || agreement.share() < worst.share())
        worst = {agreement.choices, agreement.kept, name, trial.origin};
    }
  }
  return worst;
}

}  // namespace infermeter
