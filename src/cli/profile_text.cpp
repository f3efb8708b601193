#include "cli/profile_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "report/grid.hpp"

namespace infermeter {
namespace {

std::optional<double> if_validated(const Setting& setting, double error) {
  return setting.validation.count > 0 ? std::optional(error) : std::nullopt;
}

std::string error_text(const Setting& setting, double error) {
  return if_validated(setting, error) ? fmt::format("{:.1f}%", 100 * error) : "-";
}

int64_t measured_rows(const Setting& setting) {
  int64_t count = 0;
  for (const Sample& sample : setting.table) {
    count +=
        std::ranges::count_if(sample.rows, [](const TableRow& row) { return row.ms.has_value(); });
  }
  return count;
}

std::vector<std::string> kernel_types(const Setting& setting) {
  std::vector<std::string> types;
  for (const auto& [name, model] : setting.fit.models) {
    const std::string type = split(name, " ").front();
    if (model.rows > 0 && (types.empty() || types.back() != type)) types.push_back(type);
  }
  return types;
}

std::string field(std::string_view name, const std::string& text) {
  constexpr size_t indent = 20;
  return fmt::format("  {:<{}}", name, indent - 2) +
         wrap(std::string(indent, '.') + printable(text), indent).substr(indent);
}

std::string setting_details(const Setting& setting) {
  const Validation& held = setting.validation;
  const std::string error = fmt::format(
      "{} mean, where FLOPs alone give {}; {} of {}", error_text(setting, held.mean_error),
      error_text(setting, held.flops_error), plural(held.count, "case"), held.basis);
  const int64_t rows = measured_rows(setting);
  return field("setting", setting.label()) +
         (setting.runtime_version.empty() ? "" : field("  version", setting.runtime_version)) +
         field("  fitted on", setting.scope) +
         field("  held-out error", held.count > 0 ? error : "not known: nothing was held out") +
         field("  90% interval", fmt::format("{:.2f} to {:.2f} times a prediction, or wider",
                                             held.factors.low, held.factors.high)) +
         field("  table", rows > 0 ? plural(rows, "measured row") : "none; parameters only") +
         field("  kernel types", join(kernel_types(setting), ", "));
}

Json setting_json(const Setting& setting) {
  const Validation& held = setting.validation;
  return {{"backend", setting.backend},
          {"runtime_version", setting.runtime_version},
          {"device", setting.device},
          {"precision", setting.precision},
          {"threads", setting.threads},
          {"scope", setting.scope},
          {"rows", measured_rows(setting)},
          {"kernel_types", kernel_types(setting)},
          {"validation",
           {{"basis", held.basis},
            {"count", held.count},
            {"mean_error", or_null(if_validated(setting, held.mean_error))},
            {"flops_error", or_null(if_validated(setting, held.flops_error))},
            {"low_factor", held.factors.low},
            {"high_factor", held.factors.high}}}};
}

}  // namespace

std::string write_profile_list(std::span<const ShownProfile> shown) {
  constexpr size_t device_width = 42;
  Grid grid = {{"profile", true}, {"device", true}, {"setting", true},
               {"error"},         {"FLOPs"},        {"origin"}};
  std::vector<std::string> origins;
  for (const auto& [profile, kind] : shown) {
    const std::string origin = kind + ": " + profile.origin;
    add_new(origins, origin);
    for (const Setting& setting : profile.settings) {
      add_line(grid,
               {profile.name, shorten(printable(profile.device), device_width),
                profile.settings.size() > 1 ? setting.label() : setting.backend,
                error_text(setting, setting.validation.mean_error),
                error_text(setting, setting.validation.flops_error),
                fmt::format("[{}]", std::ranges::find(origins, origin) - origins.begin() + 1)});
    }
  }
  std::string text = join(grid_lines(grid), "\n") + "\n\n" +
                     wrap(
                         "error is the mean on held-out cases, and FLOPs is the same for a "
                         "prediction from FLOPs alone");
  for (size_t i = 0; i < origins.size(); ++i) {
    text += wrap(fmt::format("[{}] {}", i + 1, printable(origins[i])), 4);
  }
  return text;
}

std::string write_profile_details(std::span<const ShownProfile> shown) {
  std::vector<std::string> parts;
  for (const auto& [profile, kind] : shown) {
    parts.push_back(fmt::format("{} ({})\n", printable(profile.name), kind) +
                    field("device", profile.device) + field("origin", profile.origin));
    for (const Setting& setting : profile.settings) parts.back() += setting_details(setting);
  }
  return join(parts, "\n");
}

std::string write_profile_json(std::span<const ShownProfile> shown) {
  Json list = Json::array();
  for (const auto& [profile, kind] : shown) {
    list.push_back({{"name", profile.name},
                    {"kind", kind},
                    {"device", profile.device},
                    {"origin", profile.origin},
                    {"settings", map_list(profile.settings, setting_json)}});
  }
  return format_json({{"schema", 1}, {"profiles", list}});
}

}  // namespace infermeter
