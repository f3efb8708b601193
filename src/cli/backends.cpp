#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "base/json.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "cli/check_report.hpp"
#include "cli/console.hpp"
#include "cli/flags.hpp"
#include "cli/outputs.hpp"
#include "cli/values.hpp"
#include "report/grid.hpp"
#include "result/axes.hpp"

namespace infermeter {
namespace {

struct BackendsCommand {
  RuntimesSettings settings;
  JsonOutput output;
  bool checks = false;
  bool verbose = false;
  AxisValues chosen;
  GpuSettings gpu;

  FlagGroup check_flags() {
    FlagGroup group{
        "Checking",
        {{"--check", "", "Run the conformance cases on every device; exit with 1 if one fails",
          turn_on(checks)}}};
    // These three are read as `bench` reads them.
    const auto borrow = [&](const FlagGroup& from, const std::string& name, std::string help) {
      group.flags.push_back(*std::ranges::find(from.flags, name, &Flag::name));
      group.flags.back().help = std::move(help);
    };
    borrow(axis_flags(chosen), "--backend", "Check only these back ends");
    borrow(axis_flags(chosen), "--device", "Check only these devices");
    borrow(gpu_flags(gpu), "--gpu", "Which GPU to check, from 0");
    group.flags.push_back(
        {"-v,--verbose", "", "Also say what each case that passed saw", turn_on(verbose)});
    return group;
  }

  int run() {
    if (!checks && (!chosen.empty() || gpu.index != 0 || verbose))
      throw InputError("--backend, --device, --gpu and -v are for a check; add --check");
    output.check({});
    Runtimes runtimes = start_runtimes(settings);
    return checks ? check(runtimes) : list(runtimes);
  }

  int check(Runtimes& runtimes) {
    CheckOptions options{chosen["backend"], chosen["device"], gpu.index, ProgressLine::show};
    const std::string known = join(checkable_backends(settings), ",") + ",all";
    for (std::string& name : options.backends) name = read_choice("--backend", name, known);
    if (has(options.backends, "all")) options.backends.clear();
    std::vector<DeviceCheck> results;
    {
      const ProgressLine progress;
      results = check_backends(runtimes, options);
    }
    const CheckReport report = report_check(runtimes.host().machine(), std::move(results), verbose);
    output.finish(report.text, report.json);
    if (report.outcome == Outcome::passed) return exit_ok;
    return report.outcome == Outcome::failed ? exit_gate_failed : exit_case_failed;
  }

  int list(Runtimes& runtimes) const {
    std::string text;
    Json entries = Json::array();
    for (const std::string& name : settings.backends) {
      const Availability& found = runtimes.availability(name);
      Json& entry =
          entries.emplace_back(Json{{"name", name}, {"available", found.probe.has_value()}});
      if (const auto& probe = found.probe) {
        text += fmt::format("{} {} on {}\n  {}\n", name, printable(probe->version),
                            join(probe->devices, ", "), printable(probe->library));
        for (const auto& [device, cause] : probe->obstacles)
          text += wrap(fmt::format("{} cannot use {}: {}", name, device, cause));
        entry.update({{"obstacles", probe->obstacles},
                      {"version", probe->version},
                      {"devices", probe->devices},
                      {"library", probe->library}});
      } else {
        text += wrap(fmt::format("{} is missing: {}", name, found.reason));
        entry["reason"] = found.reason;
      }
    }
    output.finish(text, format_json({{"schema", 1}, {"backends", entries}}));
    return exit_ok;
  }
};

}  // namespace

Command backends_command(const Context& context) {
  const auto command = std::make_shared<BackendsCommand>(context.runtimes);
  return {"backends",
          "List each back end with its version and devices, or check that they work",
          {"backends", "backends --runtime ort=build/Release", "backends --check",
           "backends --check --backend ort --device cuda"},
          {command->check_flags(), runtime_flags(command->settings), command->output.flags()},
          [command] { return command->run(); }};
}

}  // namespace infermeter
