#include "tune/space.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/lists.hpp"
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

// With the cores' second threads, the slow cores and the other sockets, as far as a quota allows.
int64_t processors_of(const SpaceRequest& request) {
  const auto quota = static_cast<int64_t>(request.machine.cpu_quota);
  const int64_t usable = request.machine.usable_cpus;
  return std::max(request.cores, request.machine.cpu_quota > 0 ? std::min(usable, quota) : usable);
}

// The first is the nearest to the default, which is one stream on every core.
std::vector<Split> splits_for(const SpaceRequest& request, const std::string& device) {
  const bool on_cpu = device == "cpu";
  const int64_t processors = on_cpu ? processors_of(request) : request.cores;
  const std::string ladder = fmt::format("1..{},{}", request.cores, processors);
  // OpenVINO's throughput hint would choose streams of 1, 2 or 4 threads on all the processors.
  const std::string stream_counts =
      fmt::format("{},{},{}", ladder, std::max<int64_t>(processors / 2, 1),
                  std::max<int64_t>(processors / 4, 1));
  const bool has_threads = request.given.contains("threads");
  const bool has_streams = request.given.contains("streams");
  std::vector<Split> splits;
  for (const int64_t streams :
       sizes_of(request.given, "streams",
                on_cpu && request.goal == Goal::throughput ? stream_counts : "1")) {
    // Streams are there to fill the cores, or all the processors.
    const std::string filling = fmt::format("{},{}", std::max<int64_t>(request.cores / streams, 1),
                                            std::max<int64_t>(processors / streams, 1));
    for (const int64_t threads :
         sizes_of(request.given, "threads", on_cpu && streams == 1 ? ladder : filling)) {
      const bool is_crowded = has_threads && streams > 1 && threads * streams > processors;
      if (has_streams || !is_crowded) splits.push_back({threads, streams});
    }
  }
  std::ranges::stable_sort(splits, {}, [&](const Split& split) {
    const int64_t spare = request.cores - split.threads * split.streams;
    return std::tuple(split.streams, spare < 0, std::abs(spare));
  });
  return splits;
}

bool has_instructions(const Environment& machine, Precision precision) {
  return std::ranges::any_of(machine.instruction_sets, [&](const std::string& set) {
    return contains(set, name_of(precision));
  });
}

// Empty when it may win.
std::string why_hopeless(const SpaceRequest& request, const Case& target, Precision precision) {
  if (precision == target.precision) return "";
  if (is_quantised(target.precision) || target.precision == Precision::fp64) {
    return fmt::format("other precisions, as the model is {}; pass its float32 original",
                       target.precision);
  }
  if (precision == Precision::int8 && !request.can_calibrate) {
    return "int8, which would be speed only; pass --calibration-data";
  }
  const Capabilities& backend = request.backends.at(target.backend);
  const bool is_named = request.given.contains("precision");
  if (precision == Precision::int8 && backend.on(target.device).emulates_int8 && !is_named) {
    return fmt::format("int8 on {}'s {}, which computes it in fp32", target.backend, target.device);
  }
  if (precision == Precision::bf16 && is_accelerator(target.device) && !is_named) {
    return "bf16 on a GPU, where fp16 is as fast; pass --precision to try it";
  }
  if (!is_half(precision) || is_accelerator(target.device)) return "";
  const bool needs_instructions =
      request.machine.architecture == "x86_64" || precision == Precision::bf16;
  if (needs_instructions ? !has_instructions(request.machine, precision) : target.device != "cpu")
    return fmt::format("{} on this processor, where it would only be emulated", precision);
  if (!needs_instructions || backend.computes_half_on_cpu) return "";
  return fmt::format("{} on {}, which would only emulate it", precision, target.backend);
}

// Whether turning the setting on could change this case.
bool can_switch_on(const SpaceRequest& request, const Case& point, std::string_view flag,
                   bool GpuSettings::* setting) {
  const DeviceCapabilities device = request.backends.at(point.backend).on(point.device);
  if (request.gpu.*setting || !device.gpu_flags.contains(flag)) return false;
  if (setting == &GpuSettings::channels_last) return request.has_convolutions;
  // TF32 is a precision too, and not among those that the user listed.
  return setting != &GpuSettings::tf32 ||
         (point.precision == Precision::fp32 && !request.given.contains("precision"));
}

std::vector<Case> with_gpu_switches(const SpaceRequest& request, const Case& plain) {
  std::vector<Case> cases = {plain};
  for (const auto& [flag, setting] : gpu_switches) {
    if (!can_switch_on(request, plain, flag, setting)) continue;
    for (Case point : std::vector(cases)) {
      point.gpu_flags.emplace(flag);
      cases.push_back(std::move(point));
    }
  }
  return cases;
}

// How much of a GPU's speed a case is likely to leave unused. Tensor cores count for most, then the
// launches that a graph saves, then the layout.
int handicap_of(const SpaceRequest& request, const Case& point) {
  int handicap = 0;
  for (const auto& [flag, setting] : gpu_switches) {
    if (!can_switch_on(request, point, flag, setting) ||
        point.gpu_flags.contains(std::string(flag)))
      continue;
    handicap += setting == &GpuSettings::tf32 ? 4 : (setting == &GpuSettings::cuda_graph ? 2 : 1);
  }
  return handicap;
}

bool must_compile(const SpaceRequest& request, const Case& point) {
  return request.backends.at(point.backend).compiles_for(point.device);
}

void put_likeliest_first(const SpaceRequest& request, const Case& baseline,
                         std::vector<Case>& cases) {
  // A CPU's cases are quick to try, so they come before a GPU's long shots.
  constexpr int cpu_handicap = 2;
  std::ranges::stable_sort(cases, {}, [&](const Case& point) {
    const bool on_gpu = is_accelerator(point.device);
    const bool is_compiled = must_compile(request, point);
    const int handicap = on_gpu ? handicap_of(request, point) : cpu_handicap;
    // A batch gains more on a GPU than any long shot, so its likeliest settings climb them first.
    const int64_t threads = point.threads * point.streams;
    return std::tuple(is_compiled || handicap > 0, point.batch, is_compiled, handicap, on_gpu,
                      threads > request.cores, point.precision != baseline.precision, -threads);
  });
}

}  // namespace

Space lay_out_space(const SpaceRequest& request) {
  Space space;
  Case baseline = request.targets.front();
  const Split usual = splits_for(request, baseline.device).front();
  baseline.threads = usual.threads;
  baseline.streams = usual.streams;

  std::vector<Precision> precisions = {baseline.precision, Precision::fp32, Precision::int8,
                                       Precision::fp16, Precision::bf16};
  if (request.given.contains("precision")) {
    precisions.clear();
    for (const std::string& name : request.given.at("precision"))
      precisions.push_back(parse_precision(name));
  }
  for (const Case& target : request.targets) {
    if (request.goal == Goal::latency && target.batch != baseline.batch) {
      add_new(space.declined,
              "larger batches, which cannot make a call shorter; pass --goal throughput");
      continue;
    }
    for (const Precision precision : precisions) {
      if (const std::string why = why_hopeless(request, target, precision); !why.empty()) {
        add_new(request.given.contains("precision") ? space.declined : space.skipped, why);
        continue;
      }
      for (const auto& [threads, streams] : splits_for(request, target.device)) {
        Case point = target;
        point.precision = precision;
        point.threads = threads;
        point.streams = streams;
        for (const Case& each : with_gpu_switches(request, point)) {
          if (each != baseline && !has(space.cases, each)) space.cases.push_back(each);
        }
      }
    }
  }
  put_likeliest_first(request, baseline, space.cases);
  space.cases.insert(space.cases.begin(), baseline);
  for (size_t row = 0; row < space.cases.size(); ++row) {
    if (must_compile(request, space.cases[row])) space.compiled.insert(row);
  }
  return space;
}

}  // namespace infermeter
