#include "calibration/calibrate.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/signals.hpp"
#include "base/text.hpp"
#include "calibration/lessons.hpp"
#include "calibration/syllabus.hpp"
#include "data/generate.hpp"
#include "jobs/converter.hpp"
#include "jobs/sizing.hpp"
#include "measure/machine.hpp"
#include "model/graph.hpp"
#include "precision/groundwork.hpp"
#include "predict/sketch.hpp"
#include "profile/tags.hpp"

namespace infermeter {
namespace {

constexpr std::string_view idle_theme = "idle";
constexpr std::string_view wider_scope = "generated networks and models that its maker added";
constexpr size_t least_networks = 8;
constexpr size_t few_networks = 100;
constexpr int most_failures_at_first = 12;
// The shares of the budget at which the fit so far steers what is timed next.
constexpr std::array reviews = {0.3, 0.6};

Setting blank_setting(Lab& lab, const SessionConfig& config) {
  return {.backend = config.backend,
          .runtime_version = lab.availability(config.backend).probe->version,
          .device = config.device,
          .precision = config.precision,
          .threads = config.threads,
          .scope = "generated networks",
          .instruction_set = host_instruction_set(),
          .fixes_shapes = config.backend != "ort",
          .has_device_times = is_accelerator(config.device)};
}

// Kernels inside a loop or a branch cannot be traced to their nodes.
bool is_flat(const SizedModel& sized, const Setting& setting) {
  const Operations operations = operations_for(sized, setting);
  return !operations.has_control_flow && !operations.is_open_ended;
}

void add_own_models(Stopwatch& stopwatch, const CalibrationRequest& request, const Setting& setting,
                    Lessons& lessons) {
  constexpr int64_t calls = 9;
  constexpr int tries = 4;
  for (const OwnModel& own : request.models) {
    const std::string& name = own.subject->name();
    auto [sized, plan] = size_subject(*own.subject, own.inputs, own.batch);
    const bool is_converted = precision_of(sized.model) != setting.precision;
    if (is_converted) check_convertible(precision_of(sized.model), setting.precision);
    Model model = with_tagged_names(
        is_converted ? sketch_conversion(sized.model, sized.inputs, setting, false) : sized.model);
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
      timing = stopwatch.time(model, inputs, true, calls);
      if (timing.whole_speed.is_steady() &&
          (timing.kernels.empty() || timing.kernels_speed.is_steady()))
        break;
    }
    lessons.emplace_back(Path(name).filename().string(), std::move(sized), std::move(timing),
                         setting);
  }
}

class Calibrator {
 public:
  Calibrator(Lab& lab, const CalibrationRequest& request, Journal& journal)
      : request_(request),
        journal_(journal),
        setting_(blank_setting(lab, request.config)),
        identity_(
            fmt::format("{} {} {} {}", setting_.label(), setting_.runtime_version,
                        request.config.runtime.options,
                        describe_machine().cpu +
                            (setting_.has_device_times ? lab.check_device(request.config) : ""))),
        stopwatch_(lab, request.config) {}

  Setting run() {
    recall();
    add_own_models(stopwatch_, request_, setting_, lessons_);
    const size_t own = request_.models.size();
    size_t reviews_done = 0;
    while (lessons_.size() < least_networks + own || spent() + fitting_time() < request_.budget) {
      throw_if_interrupted();
      request_.show({lessons_.size(), std::max(request_.budget - spent(), Seconds(0))});
      if (next_seed_ % 100 == 0) time_idle();
      time_next();
      if (reviews_done < reviews.size() && spent() > reviews[reviews_done] * request_.budget) {
        ++reviews_done;
        if (spent() < 0.8 * request_.budget && lessons_.size() >= few_networks) review();
      }
    }
    request_.show({lessons_.size(), fitting_time(), true});
    tabulate();
    fit_setting(setting_);
    if (own > 0) setting_.scope = wider_scope;
    report_doubts();
    return std::move(setting_);
  }

 private:
  Seconds spent() const { return spent_before_ + (Clock::now() - start_); }
  // Fitting takes a time that follows the number of networks, and the reviews have shown how long.
  Seconds fitting_time() const {
    return fit_time_for_each_ * static_cast<double>(lessons_.size()) + 0.01 * request_.budget;
  }

  void recall() {
    for (JournalEntry& entry : journal_.entries_for(identity_)) {
      spent_before_ = Seconds(entry.spent_s);
      if (entry.theme == idle_theme) {
        idle_.push_back(std::move(entry.timing));
        continue;
      }
      next_seed_ = entry.seed + 1;
      const Theme* theme = syllabus_.find(entry.theme);
      if (theme == nullptr) continue;
      SizedModel sized = network_for(*theme, entry.seed, setting_);
      if (sized.model.graph.nodes.size() == entry.nodes && is_flat(sized, setting_))
        keep(entry, std::move(sized));
    }
  }

  // A time during which the machine changed its speed is dropped, once there are enough without it.
  void keep(JournalEntry& entry, SizedModel sized) {
    Timing& timing = entry.timing;
    const Speed& speed = timing.kernels.empty() ? timing.whole_speed : timing.kernels_speed;
    if (!(speed.ms() > 0)) return;
    if (lessons_.size() >= least_networks) {
      if (!speed.is_steady()) {
        ++unsteady_;
        return;
      }
      if (timing.whole_ms && !timing.whole_speed.is_steady()) timing.whole_ms.reset();
    }
    lessons_.emplace_back(entry.theme, std::move(sized), std::move(timing), setting_);
  }

  void time_idle() {
    if (!idle_.empty() && idle_.front().kernels.empty()) return;
    const Model model = with_tagged_names(idle_network());
    idle_.push_back(stopwatch_.time(model, network_inputs(model), true, 15));
    journal_.add({identity_, std::string(idle_theme), 0, 0, spent().count(), idle_.back()});
    const Effective& ran = stopwatch_.effective();
    if (ran.threads != setting_.threads || ran.device != setting_.device) {
      throw UnsupportedError(fmt::format("the runtime ran on {} with {}, not as asked", ran.device,
                                         plural(ran.threads, "thread")));
    }
  }

  void time_next() {
    const uint64_t seed = next_seed_++;
    const Theme& theme = syllabus_.theme_for(seed);
    try {
      SizedModel sized = network_for(theme, seed, setting_);
      if (!is_flat(sized, setting_)) return;
      Model filled = sized.model;
      fill_weights(filled, seed);
      const bool wants_whole = seed % 2 == 0 || lessons_.size() < few_networks;
      JournalEntry entry{
          identity_, std::string(theme.name),
          seed,      filled.graph.nodes.size(),
          0,         stopwatch_.time(filled, network_inputs(filled), wants_whole, 3)};
      entry.spent_s = spent().count();
      journal_.add(entry);
      keep(entry, std::move(sized));
    } catch (const CaseFailure& failure) {
      note_failure(theme, failure.what());
    } catch (const UnsupportedError& failure) {
      note_failure(theme, failure.what());
    }
  }

  void note_failure(const Theme& theme, const std::string& why) {
    last_failure_ = fmt::format("a {} network: {}", theme.name, shorten(why, 300));
    if (++failures_ > most_failures_at_first && lessons_.size() < least_networks) {
      throw RunError("the runtime fails on most of the generated networks, such as " +
                     last_failure_);
    }
  }

  void tabulate() {
    setting_.rules = learn_rules(lessons_);
    setting_.reference_ms = typical_reference_ms(lessons_);
    setting_.profiler_ms = profiler_overhead_ms(idle_, setting_.reference_ms);
    setting_.table.clear();
    for (const Lesson& lesson : lessons_) setting_.table.push_back(sample_of(lesson, setting_));
  }

  void review() {
    const auto start = Clock::now();
    tabulate();
    const auto tabulated = Clock::now();
    const size_t half = setting_.table.size() / 2;
    std::vector<const Sample*> earlier(half);
    for (size_t i = 0; i < half; ++i) earlier[i] = &setting_.table[i];
    syllabus_.weigh_by_errors(fit_kernels(earlier), std::span(setting_.table).subspan(half));
    // The last fit is one on all the samples, and four on three quarters of them.
    fit_time_for_each_ = (Seconds(tabulated - start) + 8 * Seconds(Clock::now() - tabulated)) /
                         static_cast<double>(lessons_.size());
  }

  void report_doubts() const {
    const auto kept = static_cast<int64_t>(lessons_.size());
    if (lessons_.size() < few_networks) {
      request_.warn(fmt::format("only {} were timed, so predictions will be rough; raise --time",
                                plural(kept, "network")));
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

  const CalibrationRequest& request_;
  Journal& journal_;
  Clock::time_point start_ = Clock::now();
  Seconds spent_before_{0};
  Seconds fit_time_for_each_{0.015};
  Setting setting_;
  std::string identity_;
  Stopwatch stopwatch_;
  Syllabus syllabus_;
  Lessons lessons_;
  std::vector<Timing> idle_;
  uint64_t next_seed_ = 0;
  int64_t failures_ = 0;
  int64_t unsteady_ = 0;
  std::string last_failure_;
};

}  // namespace

Setting calibrate(Lab& lab, const CalibrationRequest& request, Journal& journal) {
  return Calibrator(lab, request, journal).run();
}

void extend_setting(Lab& lab, const CalibrationRequest& request, Setting& setting) {
  const Setting now = blank_setting(lab, request.config);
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
  Stopwatch stopwatch(lab, request.config);
  Lessons lessons;
  add_own_models(stopwatch, request, setting, lessons);
  if (lessons.empty()) return;
  request.show({setting.table.size() + lessons.size(), {}, true});
  for (const Lesson& lesson : lessons) {
    Sample sample = sample_of(lesson, setting);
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
