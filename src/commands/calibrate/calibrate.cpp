#include "commands/calibrate/calibrate.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/lists.hpp"
#include "base/progress.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "commands/calibrate/network_sampler.hpp"
#include "commands/calibrate/timed_models.hpp"
#include "graph/core/graph.hpp"
#include "graph/precision/simplified_model.hpp"
#include "inputs/generate.hpp"
#include "kernels/tags.hpp"
#include "predict/int8_probes.hpp"
#include "predict/sizing.hpp"
#include "predict/sketch.hpp"
#include "prepare/conversion/converter.hpp"
#include "prepare/conversion/measured_costs.hpp"

namespace infermeter {
namespace {

constexpr std::string_view idle_family = "idle";
constexpr std::string_view wider_scope = "generated networks and models that its maker added";
constexpr size_t least_networks = 8;
constexpr size_t few_networks = 100;
constexpr int most_failures_at_first = 12;
// Of the budget. The fit takes longer with more networks, and so with a larger budget.
constexpr double fitting_share = 0.07;
// Of the timings. What is rarer than this may fall outside a 90% interval.
constexpr double notable_share = 0.1;

Setting blank_setting(Runtimes& runtimes, const SessionConfig& config) {
  return {.backend = config.backend,
          .runtime_version = runtimes.availability(config.backend).probe->version,
          .device = config.device,
          .precision = config.precision,
          .threads = config.threads,
          .scope = "generated networks",
          .instruction_set = instruction_set_of(runtimes.host().machine()),
          .int8 = runtimes.capabilities(config.backend).int8,
          .fixes_shapes = runtimes.capabilities(config.backend).fixes_shapes,
          .has_finer_context = true,
          .has_device_times = is_accelerator(config.device),
          // Its time then does not depend on where the cores lie.
          .reference_threads = 1};
}

// What the journal's timings must share with this run to be used in it.
std::string journal_key(Runtimes& runtimes, const SessionConfig& config, const Setting& setting) {
  const RunIdentity run = runtimes.identify(config);
  return fmt::format("{} {} {}{}{} {}", setting.label(), run.runtime, runtimes.host().machine().cpu,
                     run.device, join(run.op_libraries, ""), run.build);
}

// Kernels inside a loop or a branch cannot be traced to their nodes.
bool is_flat(const SizedModel& sized, const Setting& setting) {
  const Operations operations = operations_for(sized, setting);
  return !operations.has_control_flow && !operations.is_open_ended;
}

// Whether one of the user's models was timed with the cores as usual. If not, the fit knows better.
bool is_fit_to_keep(const TimedModel& own, const Setting& setting,
                    const CalibrationRequest& request) {
  if (is_placed_as_usual(own.timing.speed(), setting) &&
      is_placed_as_usual(own.timing.whole_speed, setting))
    return true;
  request.warn(quote(own.name) +
               " was left out, as the cores worked together at another speed than the profile's "
               "while it was timed; add it again with --model");
  return false;
}

void add_own_models(ModelTimer& timer, const CalibrationRequest& request, const Setting& setting,
                    TimedModels& timed_models) {
  constexpr int64_t calls = 9;
  constexpr int tries = 4;
  ProgressReport progress;
  for (const OwnModel& own : request.models) {
    const std::string& name = own.source->name();
    progress.say(setting.label() + ": timing " + quote(name));
    auto [sized, plan] = size_source(*own.source, own.inputs, own.batch);
    const bool is_converted = arithmetic_of(sized.model) != setting.precision;
    if (is_converted) check_convertible(precision_of(sized.model), setting.precision);
    Model model = with_tagged_names(
        is_converted ? sketch_conversion(sized.model, sized.inputs, setting, int8_costs_of(setting))
                     : sized.model);
    sized = size_model(model, plan.facts());
    if (!is_flat(sized, setting)) {
      request.warn(quote(name) +
                   " has control flow or work that the data decides, so it was left out");
      continue;
    }
    fill_weights(model, 0);
    const TensorMap inputs = generate_inputs(plan, own.inputs.seed);
    Timing timing;
    for (int attempt = 0; attempt < tries; ++attempt) {
      timing = timer.time(model, inputs, {.wants_whole = true, .least_calls = calls});
      if (timing.whole_speed.is_steady() && timing.speed().is_steady()) break;
    }
    timed_models.emplace_back(Path(name).filename().string(), std::move(sized), std::move(timing),
                              setting);
  }
}

class Calibrator {
 public:
  Calibrator(Runtimes& runtimes, const CalibrationRequest& request, Journal& journal)
      : runtimes_(runtimes),
        request_(request),
        journal_(journal),
        setting_(blank_setting(runtimes, request.config)),
        identity_(journal_key(runtimes, request.config, setting_)),
        timer_(runtimes, request.config, setting_.reference_threads) {}

  Setting run() {
    recall();
    if (setting_.precision == Precision::int8 && setting_.int8_scheme().chains) {
      setting_.int8_costs = measured_int8_costs(runtimes_, setting_.backend, setting_.int8_scheme(),
                                                ArtifactCache({.enabled = false}));
    }
    add_own_models(timer_, request_, setting_, timed_models_);
    while (wants_more()) {
      throw_if_interrupted();
      say("", request_.budget - spent());
      if (next_seed_ % 100 < timer_.lanes()) time_idle();
      time_next();
    }
    say(", fitting", fitting_time());
    const std::vector<Sample> elsewhere = tabulate();
    fit_setting(setting_);
    allow_for(elsewhere);
    if (!request_.models.empty()) setting_.scope = wider_scope;
    report_doubts();
    return std::move(setting_);
  }

 private:
  Seconds spent() const { return spent_before_ + (runtimes_.host().now() - start_); }
  Seconds fitting_time() const { return fitting_share * request_.budget; }
  bool wants_more() const {
    return timed_models_.size() < least_networks + request_.models.size() ||
           spent() + fitting_time() < request_.budget;
  }

  void say(std::string_view more, Seconds left) {
    progress_.say_left(fmt::format("{}: {} timed{}", setting_.label(),
                                   plural(std::ssize(timed_models_), "network"), more),
                       std::max(left, Seconds(0)));
  }

  void recall() {
    for (JournalEntry& entry : journal_.entries_for(identity_)) {
      spent_before_ = Seconds(entry.spent_s);
      if (entry.family == idle_family) {
        idle_.push_back(std::move(entry.timing));
        continue;
      }
      next_seed_ = entry.seed + 1;
      entry.timing.other_bytes = order_for(entry.seed, setting_).other_bytes;
      SizedModel sized = network_for(entry.seed, setting_);
      if (sized.model.graph.nodes.size() == entry.nodes && is_flat(sized, setting_))
        keep(entry, std::move(sized));
    }
  }

  // A time during which the machine changed its speed is dropped, once there are enough without it.
  void keep(JournalEntry& entry, SizedModel sized) {
    Timing& timing = entry.timing;
    if (!(timing.speed().ms() > 0)) return;
    if (timed_models_.size() >= least_networks) {
      if (!timing.speed().is_steady()) {
        ++unsteady_;
        return;
      }
      if (timing.whole_ms && !timing.whole_speed.is_steady()) timing.whole_ms.reset();
    }
    timed_models_.emplace_back(entry.family, std::move(sized), std::move(timing), setting_)
        .is_generated = true;
  }

  void time_idle() {
    if (!idle_.empty() && idle_.front().kernels.empty()) return;
    Model model = with_tagged_names(idle_network());
    fill_weights(model, 0);
    idle_.push_back(timer_.time(model, network_inputs(model),
                                {.wants_whole = true, .least_calls = 9, .fits_twice = true}));
    if (const std::string& device = timer_.effective().device; device != setting_.device)
      throw UnsupportedError(fmt::format("the runtime ran on {}, not as asked", device));
    journal_.add({identity_, std::string(idle_family), 0, 0, spent().count(), idle_.back()});
  }

  void time_next() {
    struct Started {
      uint64_t seed;
      SizedModel sized;
    };
    std::vector<Started> started;
    for (size_t lane = 0; lane < timer_.lanes(); ++lane) {
      const uint64_t seed = next_seed_++;
      try_network(seed, [&] {
        SizedModel sized = network_for(seed, setting_);
        if (!is_flat(sized, setting_)) return;
        Model filled = sized.model;
        fill_weights(filled, seed);
        timer_.start(started.size(), filled, network_inputs(filled), order_for(seed, setting_));
        started.push_back({seed, std::move(sized)});
      });
    }
    for (size_t lane = 0; lane < started.size(); ++lane) {
      Started& each = started[lane];
      try_network(each.seed, [&] {
        JournalEntry entry{identity_, std::string(family_for(each.seed).name), each.seed,
                           each.sized.model.graph.nodes.size()};
        entry.timing = timer_.finish(lane);
        entry.spent_s = spent().count();
        journal_.add(entry);
        keep(entry, std::move(each.sized));
      });
    }
  }

  void try_network(uint64_t seed, const std::function<void()>& step) {
    try {
      step();
    } catch (const CaseFailure& failure) {
      note_failure(family_for(seed), failure.what());
    } catch (const UnsupportedError& failure) {
      note_failure(family_for(seed), failure.what());
    }
  }

  void note_failure(const NetworkFamily& family, const std::string& why) {
    last_failure_ = fmt::format("a {} network: {}", family.name, shorten(why, 300));
    if (++failures_ > most_failures_at_first && timed_models_.size() < least_networks) {
      throw RunError("the runtime fails on most of the generated networks, such as " +
                     last_failure_);
    }
  }

  // Returns what was timed while the cores lay otherwise than usual, which the table leaves out.
  std::vector<Sample> tabulate() {
    setting_.rules = learn_rules(map_list(timed_models_, [](const auto& timed) { return &timed; }));
    setting_.reference_ms = undisturbed_reference_ms(timed_models_);
    setting_.profiler_ms = profiler_overhead_ms(idle_, setting_.reference_ms);
    setting_.pooled_share = usual_pooled_share(timed_models_);
    std::vector<Sample> elsewhere;
    for (const TimedModel& timed : timed_models_) {
      if (!timed.is_generated && !is_fit_to_keep(timed, setting_, request_)) continue;
      Sample sample = sample_of(timed, setting_);
      const bool is_usual = is_placed_as_usual(timed.timing.speed(), setting_);
      if (sample.ms && is_placed_as_usual(timed.timing.whole_speed, setting_) != is_usual)
        sample.ms.reset();
      (is_usual ? setting_.table : elsewhere).push_back(std::move(sample));
    }
    return elsewhere;
  }

  void allow_for(std::span<const Sample> elsewhere) {
    const double share =
        static_cast<double>(elsewhere.size()) / static_cast<double>(timed_models_.size());
    if (share < notable_share) return;
    const Interval factors = setting_.placement_factors = factors_of(elsewhere, setting_.fit);
    request_.warn(fmt::format(
        "for {:.0f}% of the time the cores worked together at another speed, as when a host moves "
        "them. The profile is for the rest, and its intervals reach to the {:.2f} to {:.2f} times "
        "their prediction that networks took then",
        100 * share, factors.low, factors.high));
  }

  void report_doubts() const {
    const auto kept = static_cast<int64_t>(timed_models_.size());
    if (setting_.table.size() < few_networks) {
      request_.warn(fmt::format("only {} were timed, so predictions will be rough; raise --time",
                                plural(std::ssize(setting_.table), "network")));
    }
    if (failures_ > 0) {
      request_.warn(fmt::format("{} did not run, such as {}",
                                plural(failures_, "generated network"), last_failure_));
    }
    if (unsteady_ > kept / 3) {
      request_.warn(fmt::format("the machine's speed changed under {}; close other programs",
                                plural(unsteady_, "network")));
    }
  }

  Runtimes& runtimes_;
  const CalibrationRequest& request_;
  Journal& journal_;
  Clock::time_point start_ = runtimes_.host().now();
  Seconds spent_before_{0};
  Setting setting_;
  std::string identity_;
  ModelTimer timer_;
  TimedModels timed_models_;
  std::vector<Timing> idle_;
  uint64_t next_seed_ = 0;
  int64_t failures_ = 0;
  int64_t unsteady_ = 0;
  std::string last_failure_;
  ProgressReport progress_;
};

}  // namespace

Setting calibrate(Runtimes& runtimes, const CalibrationRequest& request, Journal& journal) {
  return Calibrator(runtimes, request, journal).run();
}

void extend_setting(Runtimes& runtimes, const CalibrationRequest& request, Setting& setting) {
  const Setting now = blank_setting(runtimes, request.config);
  const std::string& version = now.runtime_version;
  if (setting.has_device_times != now.has_device_times) {
    throw InputError(fmt::format(
        "the profile's {} holds the times of launches; calibrate it again without --model",
        setting.label()));
  }
  if (setting.reference_ms <= 0 || setting.runtime_version != version) {
    throw InputError(
        fmt::format("the profile's {} was not calibrated with version {}; write to another file",
                    setting.label(), version));
  }
  ModelTimer timer(runtimes, request.config, setting.reference_threads);
  TimedModels timed_models;
  add_own_models(timer, request, setting, timed_models);
  if (timed_models.empty()) return;
  ProgressReport progress;
  progress.say(setting.label() + ": fitting");
  for (const TimedModel& timed : timed_models) {
    if (!is_fit_to_keep(timed, setting, request)) continue;
    Sample sample = sample_of(timed, setting);
    std::erase_if(setting.table, [&](const Sample& old) {
      return old.name == sample.name &&
             std::ranges::equal(old.rows, sample.rows, {}, &TableRow::key, &TableRow::key);
    });
    setting.table.push_back(std::move(sample));
  }
  setting.scope = wider_scope;
  fit_setting(setting);
}

}  // namespace infermeter
