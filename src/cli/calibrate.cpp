#include "commands/calibrate/calibrate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <memory>

#include "base/lists.hpp"
#include "base/progress.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/flags.hpp"
#include "cli/profile_text.hpp"
#include "cli/values.hpp"
#include "commands/output_paths.hpp"
#include "predict/profile_file.hpp"
#include "predict/sizing.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

// Leaves room, within a minute, for starting and for writing the file.
constexpr Seconds usual_calibration_budget{58};

std::string label_of(const Case& point) {
  return Setting{point.backend, "", point.device, point.precision, point.threads}.label();
}

// Threads that take turns on fewer processors would be stored as that many running at once.
void check_thread_count(int64_t threads, const Environment& machine) {
  const auto by_quota = std::max<int64_t>(static_cast<int64_t>(machine.cpu_quota), 1);
  const bool is_rationed = machine.cpu_quota > 0 && by_quota < machine.usable_cpus;
  const int64_t most = is_rationed ? by_quota : machine.usable_cpus;
  if (threads <= most) return;
  throw InputError(fmt::format("{} cannot run at once, as {} {}; pass --threads {} or fewer",
                               plural(threads, "thread"),
                               is_rationed ? "the container's quota is" : "this process may use",
                               plural(most, "processor"), most));
}

class Calibrating {
 public:
  explicit Calibrating(const Context& context) : runtimes_(context.runtimes) {}

  std::vector<FlagGroup> flags() {
    return {{"Profile",
             {{"-o,--output", "FILE", "The profile to write, or to add settings to", into(output_)},
              {"--time", "SECONDS", "The time to spend in all (default: a minute for each setting)",
               into(budget_, read_seconds)},
              {"--model", "MODEL", "Learn from this model too, at each --batch; repeat it for more",
               onto(sweep_.models), Repeat::adds},
              {"--resume", "", "Go on from where an interrupted run stopped (the default)",
               turn_on(resumes_)},
              {"--restart", "", "Throw away what an interrupted run had timed", turn_on(restarts_)},
              {"--journal", "FILE", "Keep the raw timings here, to go on from with a larger --time",
               into(kept_journal_)}}},
            axis_flags(sweep_.axes),
            input_flags(sweep_.inputs, sweep_.dims),
            gpu_flags(sweep_.gpu),
            runtime_flags(runtimes_),
            report_.flags()};
  }

  int run() {
    if (output_.empty()) throw InputError("name the profile to write with -o FILE");
    if (resumes_ && restarts_) throw InputError("--resume and --restart contradict; drop one");
    Runtimes runtimes(runtimes_);
    const std::vector<Case> cases = settings_asked(runtimes);
    std::vector<Path> files;
    const std::vector<OwnModel> models = own_models(files);
    const Path journal_path = kept_journal_.empty() ? output_ + ".journal" : kept_journal_;
    check_output_path(output_, Content::checked_by_owner, files);
    files.emplace_back(output_);
    check_output_path(journal_path, Content::checked_by_owner, files);
    files.push_back(journal_path);
    report_.check(files);

    // Each calibration adds to what the one before it wrote.
    watch_signals();
    const PathLock profile_lock(output_, announce_wait);
    const PathLock journal_lock(journal_path, announce_wait);
    DeviceProfile profile = profile_to_add_to(runtimes.host().machine());
    Journal journal(journal_path);
    const auto forget_these = [&] {
      for (const Case& point : cases) journal.forget(label_of(point) + " ");
    };
    if (restarts_) forget_these();

    if (models.empty()) announce_replacements(cases, profile);

    const Seconds budget =
        budget_ ? *budget_ / static_cast<double>(cases.size()) : usual_calibration_budget;
    try {
      ProgressReport progress;
      for (size_t i = 0; i < cases.size(); ++i) {
        const std::string label = label_of(cases[i]);
        if (cases.size() > 1) {
          progress.say_left(fmt::format("setting {} of {}", i + 1, cases.size()),
                            budget * static_cast<double>(cases.size() - i));
        }
        const auto warn = [&](const std::string& text) {
          warnings_.add(warning::general, cases.size() > 1 ? quote(label) + ": " + text : text);
        };
        add_setting(runtimes, cases[i],
                    {.config = sweep_.config_for(cases[i]),
                     .budget = budget,
                     .models = models,
                     .warn = warn},
                    journal, profile);
      }
    } catch (const Interrupted&) {
      if (!made_.empty()) describe(profile, cases.size());
      print_message("interrupted", "run the same command again to go on from here");
      throw;
    } catch (const InputError&) {
      if (!made_.empty()) describe(profile, cases.size());
      throw;
    }
    if (failures_.empty() && kept_journal_.empty()) forget_these();
    describe(profile, cases.size());
    return failures_.empty() ? exit_ok : exit_case_failed;
  }

 private:
  std::vector<Case> settings_asked(Runtimes& runtimes) const {
    if (sweep_.models.empty() && sweep_.axes.contains("batch")) {
      throw InputError("a profile covers every batch; --batch is for the models of --model");
    }
    AxisValues axes = sweep_.axes;
    axes.erase("batch");
    if (has(axes["backend"], "all")) {
      axes["backend"] = runtimes_.backends;
      std::erase_if(axes["backend"], [&](const std::string& name) {
        return !runtimes.availability(name).probe ||
               runtimes_.capabilities.at(name).default_device != "cpu";
      });
    }
    std::vector<Case> cases = expand({.backend = default_backend,
                                      .precision = Precision::fp32,
                                      .threads = runtimes.host().cores()},
                                     axes, {});
    for (Case& point : cases) {
      if (point.streams != 1) throw InputError("profiles are of one stream; drop --streams");
      point.backend = read_choice("--backend", point.backend, join(runtimes_.backends, ","));
      read_choice("--precision", std::string(name_of(point.precision)), "fp32,fp16,int8");
      if (point.device.empty())
        point.device = runtimes_.capabilities.at(point.backend).default_device;
      if (point.device == "cpu") check_thread_count(point.threads, runtimes.host().machine());
    }
    return cases;
  }

  std::vector<OwnModel> own_models(std::vector<Path>& files) {
    AxisValues batches;
    if (sweep_.axes.contains("batch")) batches["batch"] = sweep_.axes.at("batch");
    std::vector<OwnModel> models;
    std::vector<const Model*> graphs;
    for (const std::string& name : sweep_.models) {
      const ModelSource& source = sources_.emplace_back(name);
      graphs.push_back(&source.model());
      append(files, source.files());
      for (const Case& size : expand({}, batches, sweep_.dims)) {
        OwnModel& model =
            models.emplace_back(&source, sweep_.inputs.load(size.batch, files), size.batch);
        model.inputs.dims = size.dims;
        size_source(source, model.inputs, model.batch);
      }
    }
    if (!models.empty()) check_option_names(graphs, models.front().inputs);
    return models;
  }

  DeviceProfile profile_to_add_to(const Environment& machine) const {
    DeviceProfile profile = load_profile_to_replace(output_).value_or(DeviceProfile{
        .device = machine.cpu, .origin = "calibrated by infermeter", .machine = machine});
    if (!profile.machine || profile.machine->cpu != machine.cpu) {
      throw InputError(
          fmt::format("{} is a profile of {}, not of this machine; write to another file",
                      quote(output_), quote(profile.device)));
    }
    return profile;
  }

  // At the start, while the user can still interrupt.
  static void announce_replacements(const std::vector<Case>& cases, const DeviceProfile& profile) {
    std::vector<std::string> labels = map_list(cases, label_of);
    std::erase_if(labels,
                  [&](Text label) { return !has(profile.settings, label, &Setting::label); });
    if (labels.empty()) return;
    print_message("warning", fmt::format("the profile has {}, which will be replaced with all that "
                                         "was added to it; pass another -o to keep both",
                                         quote_list(labels, 2)));
  }

  void add_setting(Runtimes& runtimes, const Case& point, CalibrationRequest request,
                   Journal& journal, DeviceProfile& profile) {
    const std::string label = label_of(point);
    try {
      request.config.runtime = runtimes.runtime(point.backend);
      runtimes.check_device(request.config);
      const auto known = std::ranges::find(profile.settings, label, &Setting::label);
      if (known != profile.settings.end() && !request.models.empty()) {
        Setting extended = *known;
        extend_setting(runtimes, request, extended);
        profile.put(std::move(extended));
      } else {
        profile.put(calibrate(runtimes, request, journal));
      }
    } catch (const InputError&) {
      throw;
    } catch (const std::runtime_error& error) {
      failures_[error.what()].push_back(label);
      return;
    }
    write_file(output_, write_profile(profile));
    made_.push_back(*std::ranges::find(profile.settings, label, &Setting::label));
  }

  void describe(const DeviceProfile& profile, size_t asked) const {
    Screenful screen(report_.is_verbose(), asked - 1);
    Grid grid = {{"setting", true}, {"models timed"}, {"held out"}, {"error"}, {"FLOPs"}};
    for (const Setting& setting : made_) {
      const Validation& held = setting.validation;
      add_line(grid,
               {setting.label(), std::to_string(setting.table.size()), std::to_string(held.count),
                error_text(setting, held.mean_error), error_text(setting, held.flops_error)});
    }
    if (!made_.empty()) {
      screen.add(fmt::format("wrote {}; use it with `infermeter predict MODEL --profile {}`",
                             quote(output_), shell_quote(output_)),
                 4);
      screen.add_gap();
      screen.add_table("setting", std::move(grid));
      screen.add_gap();
      screen.add(error_legend);
    }
    const std::vector<std::string> errors = map_list(failures_, [](const auto& failure) {
      const auto& [reason, labels] = failure;
      return (labels.size() == 1 ? labels.front() : quote_list(labels, 2)) + ": " + reason;
    });
    screen.add_warnings(warnings_);
    screen.add_errors(errors);
    const ShownProfile shown{
        {.name = output_, .device = profile.device, .origin = profile.origin, .settings = made_},
        "file"};
    Json json = profile_json({&shown, made_.empty() ? 0U : 1U});
    json.update({{"output", made_.empty() ? Json() : Json(output_)},
                 {"warnings", warnings_.texts()},
                 {"errors", errors}});
    screen.finish(report_, format_json(json));
  }

  RuntimesSettings runtimes_;
  SweepOptions sweep_;
  std::string output_;
  std::string kept_journal_;
  std::optional<Seconds> budget_;
  bool resumes_ = false;
  bool restarts_ = false;
  std::deque<ModelSource> sources_;
  JsonOutput report_;
  std::vector<Setting> made_;
  Warnings warnings_;
  std::map<std::string, std::vector<std::string>> failures_;  // the settings, by the reason
};

}  // namespace

Command calibrate_command(const Context& context) {
  const auto job = std::make_shared<Calibrating>(context);
  return {"calibrate",
          "Build this machine's device profile, for `predict`",
          {"calibrate -o laptop.json",
           "calibrate -o laptop.json --backend openvino --precision fp32,int8 --threads 1",
           "calibrate -o laptop.json --model model.onnx --batch 1,8"},
          job->flags(),
          [job] { return job->run(); },
          "--output --backend --precision --threads --time --model --restart --json --verbose"};
}

}  // namespace infermeter
