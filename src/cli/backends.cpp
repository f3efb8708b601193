#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "base/json.hpp"
#include "base/lists.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "cli/check_report.hpp"
#include "cli/flags.hpp"
#include "cli/screenful.hpp"
#include "cli/values.hpp"
#include "report/grid.hpp"
#include "result/axes.hpp"

namespace infermeter {
namespace {

struct BackendsCommand {
  RuntimesSettings settings;
  JsonOutput output;
  bool checks = false;
  AxisValues chosen;
  GpuSettings gpu;

  FlagGroup check_flags() {
    FlagGroup group{
        "Checking",
        {{"--check", "", "Run small known models on every device, and exit with 1 if one fails",
          turn_on(checks)}}};
    // These three are read as `bench` reads them.
    const auto borrow = [&](const FlagGroup& from, const std::string& name, std::string help) {
      group.flags.push_back(*std::ranges::find(from.flags, name, &Flag::name));
      group.flags.back().help = std::move(help);
    };
    borrow(axis_flags(chosen), "--backend", "Check only these back ends");
    borrow(axis_flags(chosen), "--device", "Check only these devices");
    borrow(gpu_flags(gpu), "--gpu", "Which GPU to check, counted from 0");
    return group;
  }

  int run() {
    if (!checks && (!chosen.empty() || gpu.index != 0))
      throw InputError("--backend, --device and --gpu are for a check; add --check");
    output.check({});
    Runtimes runtimes = start_runtimes(settings);
    return checks ? check(runtimes) : list(runtimes);
  }

  int check(Runtimes& runtimes) {
    ProgressReport progress;
    CheckOptions options{chosen["backend"], chosen["device"], gpu.index,
                         [&](Text step) { progress.say(step); }};
    const std::string known = join(checkable_backends(settings), ",") + ",all";
    for (std::string& name : options.backends) name = read_choice("--backend", name, known);
    if (has(options.backends, "all")) options.backends.clear();
    const CheckReport report = report_check(runtimes.host().machine(),
                                            check_backends(runtimes, options), output.is_verbose());
    output.finish(report.text, report.json);
    if (report.outcome == Outcome::passed) return exit_ok;
    return report.outcome == Outcome::failed ? exit_gate_failed : exit_case_failed;
  }

  int list(Runtimes& runtimes) const {
    Screenful screen(output.is_verbose());
    Grid grid = {{"backend", true}, {"version", true}, {"devices", true}};
    std::vector<std::string> notes;
    Json entries = Json::array();
    ProgressReport progress;
    for (const std::string& name : settings.backends) {
      progress.say("loading " + name);
      const Availability& found = runtimes.availability(name);
      Json& entry =
          entries.emplace_back(Json{{"name", name}, {"available", found.probe.has_value()}});
      if (const auto& probe = found.probe) {
        add_line(grid, {name, probe->version, join(probe->devices, ", ")});
        if (screen.is_verbose() || !entry_or(settings.runtimes, name, {}).library.empty())
          notes.push_back(fmt::format("{} is loaded from {}", name, probe->library));
        for (const auto& [device, cause] : probe->obstacles)
          notes.push_back(fmt::format("{} cannot use {}: {}", name, device, cause));
        entry.update({{"obstacles", probe->obstacles},
                      {"version", probe->version},
                      {"devices", probe->devices},
                      {"library", probe->library}});
      } else {
        add_line(grid, {name, "missing", ""});
        notes.push_back(fmt::format("{} is missing: {}", name, found.reason));
        entry["reason"] = found.reason;
      }
    }
    screen.add_table("back end", std::move(grid));
    screen.add_gap();
    screen.add_paragraphs("note", notes, 4);
    screen.finish(output, format_json({{"schema", 1}, {"backends", entries}}));
    return exit_ok;
  }
};

}  // namespace

Command backends_command(const Context& context) {
  const auto command = std::make_shared<BackendsCommand>(context.runtimes);
  return {"backends",
          "List each back end with its version and devices, or check that they work",
          {"backends", "backends --check", "backends --runtime ort=build/Release",
           "backends --check --backend ort --device cuda"},
          {command->check_flags(), runtime_flags(command->settings), command->output.flags()},
          [command] { return command->run(); },
          "--check --backend --device --runtime --json --verbose"};
}

}  // namespace infermeter
