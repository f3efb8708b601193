#include <fmt/format.h>

#include <memory>

#include "base/json.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "cli/flags.hpp"
#include "cli/outputs.hpp"
#include "report/grid.hpp"

namespace infermeter {
namespace {

struct ListBackends {
  LabSettings settings;
  JsonOutput output;

  int run() const {
    output.check({});
    watch_signals();
    Lab lab(settings);
    std::string text;
    Json list = Json::array();
    for (const std::string& name : settings.backends) {
      const Availability& found = lab.availability(name);
      Json& entry = list.emplace_back(Json{{"name", name}, {"available", found.probe.has_value()}});
      if (const auto& probe = found.probe) {
        text += fmt::format("{} {} on {}\n  {}\n", name, printable(probe->version),
                            join(probe->devices, ", "), printable(probe->library));
        entry.update({{"version", probe->version},
                      {"devices", probe->devices},
                      {"library", probe->library}});
      } else {
        text += wrap(fmt::format("{} is missing: {}", name, found.reason));
        entry["reason"] = found.reason;
      }
    }
    output.finish(text, format_json({{"schema", 1}, {"backends", list}}));
    return exit_ok;
  }
};

}  // namespace

Command backends_command(const Context& context) {
  const auto list = std::make_shared<ListBackends>(context.lab);
  return {"backends",
          "List each back end with its version and devices, or why it is missing",
          {"backends", "backends --runtime ort=build/Release"},
          {runtime_flags(list->settings), list->output.flags()},
          [list] { return list->run(); }};
}

}  // namespace infermeter
