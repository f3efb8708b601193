#include "prepare/scoring/evaluation.hpp"

#include <cstring>

#include "base/text.hpp"
#include "base/writing.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

constexpr int64_t samples_to_identify = 64;
constexpr size_t bytes_between_releases = size_t{1} << 20U;

}  // namespace

Evaluation::Evaluation(Runtimes& runtimes, WorkloadBuilder& builder, const DataSet& data,
                       StateLinks state, std::string output)
    : runtimes_(runtimes),
      builder_(builder),
      data_(data),
      state_(std::move(state)),
      output_(std::move(output)) {
  data.check_beyond_doubt();
  check_all_given(builder.first_plan(), data);
  try {
    classifier_ =
        identify_classifier(runtimes, builder.reference_config(), builder.source().model(),
                            calls_for(builder.plan(), samples_to_identify), output_);
  } catch (const CaseFailure&) {
    // The first case that runs will show it.
    classifier_.reset();
  }
}

DataCalls Evaluation::calls_for(const FeedPlan& plan, int64_t samples) const {
  return {data_, plan, state_, samples, builder_.options().seed};
}

Scored Evaluation::score_baseline(const SessionConfig& config, const DataCalls& calls,
                                  Blob& choices) {
  const ScratchFile path(runtimes_.scratch().new_path(".choices"));
  AtomicFile file(path.path());
  Scored scored = score_calls(runtimes_, config, calls, *classifier_, [&](auto chosen) {
    file.write({reinterpret_cast<const char*>(chosen.data()), chosen.size_bytes()});
  });
  // All the samples can show what the first few did not.
  if (!scored.doubt.empty()) throw InputError(scored.doubt);
  file.commit(Durability::scratch);
  choices = map_file(path.path());
  return scored;
}

void Evaluation::score(const SessionConfig& config, const Workload& work, Record& record) {
  if (!classifier_)
    classifier_ = identify_classifier(runtimes_, config, builder_.source().model(),
                                      calls_for(work.plan, samples_to_identify), output_);
  const DataCalls calls = calls_for(work.plan, data_.size());
  Blob& baseline = baselines_[state_.empty() ? 0 : work.batch];
  const bool is_baseline = config.backend == reference_backend && config.device == "cpu" &&
                           work.baseline && config.model_path == work.baseline->model_path &&
                           config.artifact_path.empty() && config.runtime.options.empty();
  Scored scored;
  if (is_baseline && baseline.size() == 0) {
    scored = score_baseline(config, calls, baseline);
    scored.accuracy.agreement = 1;
  } else {
    if (work.baseline && baseline.size() == 0) score_baseline(*work.baseline, calls, baseline);
    int64_t seen = 0;
    int64_t agreed = 0;
    scored = score_calls(runtimes_, config, calls, *classifier_, [&](auto choices) {
      if (baseline.size() == 0) return;
      for (const int64_t chosen : choices) {
        const size_t at = seen++ * sizeof chosen;
        agreed += std::memcmp(&chosen, baseline.data() + at, sizeof chosen) == 0 ? 1 : 0;
        if (at % bytes_between_releases == 0) baseline.release_behind(at);
      }
    });
    // With no baseline, nothing else has shown that the labels are numbered as the classes are.
    if (!work.baseline && !scored.doubt.empty()) throw InputError(scored.doubt);
    if (seen > 0)
      scored.accuracy.agreement = static_cast<double>(agreed) / static_cast<double>(seen);
  }
  if (classifier_->gives_probabilities && scored.saw_logits) {
    // The first few samples misled.
    classifier_->gives_probabilities = false;
    baselines_.clear();
    return score(config, work, record);
  }
  if (!classifier_->rivals.empty()) {
    record.warn(warning::other_output_scored, quote(scored.accuracy.output),
                quote_list(classifier_->rivals, 3));
  }
  if (scored.invalid_samples > 0)
    record.warn(warning::scores_nan, plural(scored.invalid_samples, "sample"));
  if (!scored.overruled.empty())
    record.warn(warning::scores_overruled, quote(scored.accuracy.output), quote(scored.overruled));
  if (classifier_->classes.is_sorted() && data_.class_folders().empty())
    record.warn(warning::classes_sorted, quote_list(data_.class_names(), 4));
  record.accuracy = std::move(scored.accuracy);
}

}  // namespace infermeter
