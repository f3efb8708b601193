#include "tune/space.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/text.hpp"

namespace infermeter {
namespace {

struct Split {
  int64_t threads;
  int64_t streams;
};

std::vector<int64_t> sizes_of(const AxisValues& given, const std::string& axis,
                              const std::string& otherwise) {
  const std::string list = given.contains(axis) ? join(given.at(axis), ",") : otherwise;
  std::vector<int64_t> sizes = parse_sizes(list, 1, max_batch, "--" + axis);
  std::ranges::sort(sizes);
  return sizes;
}

// The first is the nearest to the default, which is one stream on every core.
std::vector<Split> splits_for(const SpaceRequest& request, const std::string& device) {
  const bool on_cpu = device == "cpu";
  const std::string ladder = fmt::format("1..{}", request.cores);
  const bool has_threads = request.given.contains("threads");
  const bool has_streams = request.given.contains("streams");
  std::vector<Split> splits;
  for (const int64_t streams : sizes_of(
           request.given, "streams", on_cpu && request.goal == Goal::throughput ? ladder : "1")) {
    // Streams are there to fill the cores.
    const std::string filling = std::to_string(std::max<int64_t>(request.cores / streams, 1));
    for (const int64_t threads :
         sizes_of(request.given, "threads", on_cpu && streams == 1 ? ladder : filling)) {
      const bool is_crowded = has_threads && streams > 1 && threads * streams > request.cores;
      if (has_streams || !is_crowded) splits.push_back({threads, streams});
    }
  }
  std::ranges::stable_sort(splits, {}, [&](const Split& split) {
    const int64_t spare = request.cores - split.threads * split.streams;
    return std::tuple(split.streams, spare < 0, std::abs(spare));
  });
  return splits;
}

bool has_instructions(const Environment& machine, const std::string& precision) {
  return std::ranges::any_of(machine.instruction_sets,
                             [&](const std::string& set) { return contains(set, precision); });
}

// Empty when it may win.
std::string why_hopeless(const SpaceRequest& request, const Case& target,
                         const std::string& precision) {
  if (precision == target.precision) return "";
  if (target.precision == "int8" || target.precision == "fp64") {
    return fmt::format("other precisions, as the model is {}; pass its float32 original",
                       target.precision);
  }
  if (precision == "int8" && !request.can_calibrate) {
    return "int8, which would be speed only; pass --calibration-data";
  }
  if ((precision != "fp16" && precision != "bf16") || is_accelerator(target.device)) return "";
  const bool is_real =
      request.machine.architecture == "x86_64" || precision == "bf16"
          ? target.backend == "openvino" && has_instructions(request.machine, precision)
          : target.device == "cpu";
  return is_real ? ""
                 : fmt::format("{} on this processor, where it would only be emulated", precision);
}

void add_new(std::vector<std::string>& messages, const std::string& message) {
  if (std::ranges::count(messages, message) == 0) messages.push_back(message);
}

}  // namespace

Space lay_out_space(const SpaceRequest& request) {
  Space space;
  Case baseline = request.targets.front();
  const Split usual = splits_for(request, baseline.device).front();
  baseline.threads = usual.threads;
  baseline.streams = usual.streams;

  std::vector<std::string> precisions = {baseline.precision, "fp32", "int8", "fp16", "bf16"};
  if (request.given.contains("precision")) precisions = request.given.at("precision");
  for (const Case& target : request.targets) {
    if (request.goal == Goal::latency && target.batch != baseline.batch) {
      add_new(space.skipped,
              "larger batches, which cannot make a call shorter; pass --goal throughput");
      continue;
    }
    for (const std::string& precision : precisions) {
      if (const std::string why = why_hopeless(request, target, precision); !why.empty()) {
        add_new(space.skipped, why);
        continue;
      }
      for (const auto& [threads, streams] : splits_for(request, target.device)) {
        Case point = target;
        point.precision = precision;
        point.threads = threads;
        point.streams = streams;
        if (point != baseline && std::ranges::count(space.cases, point) == 0)
          space.cases.push_back(point);
      }
    }
  }
  std::ranges::stable_sort(space.cases, {}, [&](const Case& point) {
    return std::tuple(point.batch, point.precision != baseline.precision,
                      -point.threads * point.streams);
  });
  space.cases.insert(space.cases.begin(), baseline);
  return space;
}

}  // namespace infermeter
