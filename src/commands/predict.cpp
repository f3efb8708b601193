#include "commands/predict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "graph/core/graph.hpp"
#include "predict/sizing.hpp"
#include "prepare/workload/workload.hpp"

namespace infermeter {
namespace {

Case case_of(const Setting& setting, Case point = {}) {
  point.backend = setting.backend;
  point.device = setting.device;
  point.precision = setting.precision;
  point.threads = setting.threads;
  return point;
}

// Whether a setting is one that `wanted`, whose blank axes are free, asks for.
bool suits(const Setting& setting, const Case& wanted) {
  const auto fits = [](const std::string& own, const std::string& asked) {
    return asked.empty() || asked == "all" ||
           replace_all(own, "-", "") == replace_all(asked, "-", "");
  };
  return fits(setting.backend, wanted.backend) && fits(setting.device, wanted.device) &&
         (wanted.precision == Precision::unset || wanted.precision == setting.precision) &&
         (wanted.threads == 0 || wanted.threads == setting.threads);
}

std::string what_there_is(std::span<const DeviceProfile> profiles) {
  constexpr size_t most = 12;
  std::vector<std::string> parts;
  for (const DeviceProfile& profile : profiles.first(std::min(most, profiles.size()))) {
    parts.push_back(quote(profile.name) + " has " +
                    join(map_list(profile.settings, &Setting::label), " and "));
  }
  return join(parts, "; ") + (profiles.size() > most ? "; and more" : "");
}

std::string words_for(const Case& wanted) {
  return one_line(fmt::format("{} {} {} {}", wanted.backend, wanted.device, wanted.precision,
                              wanted.threads > 0 ? plural(wanted.threads, "thread") : ""));
}

}  // namespace

PredictJob::PredictJob(const std::vector<DeviceProfile>& profiles, AxisValues axes, DimValues dims,
                       ShapeValues shapes)
    : axes_(std::move(axes)), dims_(std::move(dims)), shapes_(std::move(shapes)) {
  const std::vector<Case> wanted = expand({}, axes_, {});
  for (const DeviceProfile& profile : profiles) {
    for (const Setting& setting : profile.settings) {
      if (std::ranges::any_of(wanted, [&](const Case& each) { return suits(setting, each); })) {
        predictors_.emplace_back(profile, setting);
      }
    }
  }
  for (const Case& each : wanted) {
    if (each.streams != 1) throw InputError("profiles are of one stream; drop --streams");
    const auto serves = [&](const Predictor& predictor) {
      return suits(predictor.setting(), each);
    };
    if (std::ranges::any_of(predictors_, serves)) continue;
    throw InputError(fmt::format("no profile has a setting for {}: {}", printable(words_for(each)),
                                 what_there_is(profiles)));
  }
}

std::vector<const Predictor*> PredictJob::predictors_for(const ModelSource& source) const {
  Precision own = arithmetic_of(source.model());
  const bool is_fixed = is_quantised(source.model());
  const auto has_own = [&](const Predictor& each) { return each.setting().precision == own; };
  if (is_fixed && is_half(own) && std::ranges::none_of(predictors_, has_own)) own = Precision::fp32;
  std::vector<const Predictor*> chosen;
  for (const Predictor& predictor : predictors_) {
    const auto is_rival = [&](const Predictor& other) {
      return has_own(other) && (is_fixed || &other.profile() == &predictor.profile());
    };
    if (axes_.contains("precision") || has_own(predictor) ||
        std::ranges::none_of(predictors_, is_rival)) {
      chosen.push_back(&predictor);
    }
  }
  return chosen;
}

std::vector<PredictJob::Row> PredictJob::refuse(const std::string& name,
                                                const std::string& reason) const {
  std::vector<Row> rows = {
      {{.point = case_of(predictors_.front().setting(), {name})}, &predictors_.front()}};
  rows.front().record.fail(Status::failed, reason);
  return rows;
}

std::vector<PredictJob::Row> PredictJob::predict(const ModelSource& source,
                                                 InputOptions inputs) const {
  AxisValues batches;
  if (axes_.contains("batch")) batches["batch"] = axes_.at("batch");
  const std::vector<const Predictor*> predictors = predictors_for(source);
  const Precision own = precision_of(source.model());
  std::vector<Row> rows;
  for (const Case& size : expand({.model = source.name()}, batches, dims_, shapes_)) {
    inputs.dims = size.dims;
    for (const auto& [name, shape] : size.shapes) inputs.shapes[name] = shape;
    std::optional<SizedSource> sized;
    std::optional<Plans> plans;
    std::string refusal;
    try {
      sized = size_source(source, inputs, size.batch);
      plans.emplace(sized->sized);
    } catch (const UnsupportedError& error) {
      refusal = error.what();
    }
    for (const Predictor* predictor : predictors) {
      Record record{.point = case_of(predictor->setting(), size), .complete = true};
      try {
        if (!sized || !plans) throw UnsupportedError(refusal);
        record.point.batch = sized->plan.batch;
        if (!axes_.contains("precision") && record.point.precision != Precision::int8 &&
            own == Precision::int8) {
          throw UnsupportedError(
              fmt::format("the model is int8, and {}; `calibrate --precision int8` adds that",
                          what_there_is({&predictor->profile(), 1})));
        }
        record.inputs = record_inputs(sized->plan);
        predictor->predict(*plans, record);
      } catch (const UnsupportedError& error) {
        record.kernels.clear();
        record.fail(Status::unsupported, error.what());
      }
      rows.push_back({std::move(record), predictor, own});
    }
  }
  return rows;
}

void judge_by_limit(std::vector<PredictJob::Row>& rows, double max_latency_ms) {
  for (PredictJob::Row& row : rows) {
    if (row.record.prediction) row.record.prediction->max_latency_ms = max_latency_ms;
  }
  std::ranges::stable_sort(rows, {}, [](const PredictJob::Row& row) {
    const auto& prediction = row.record.prediction;
    return prediction ? std::pair(*prediction->verdict(), prediction->ms)
                      : std::pair(LimitVerdict::missed, HUGE_VAL);
  });
}

}  // namespace infermeter
