#include "cli/profile_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/json.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "predict/built_in/boards.hpp"

namespace infermeter {
namespace {

std::optional<double> if_validated(const Setting& setting, double error) {
  return setting.validation.count > 0 ? std::optional(error) : std::nullopt;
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

std::string profile_field(const Screenful& screen, const std::string& name,
                          const std::string& text) {
  constexpr size_t indent = 20;
  constexpr size_t widest = 3 * (terminal_width - indent);
  return labelled("  " + name, screen.is_verbose() ? text : shorten(printable(text), widest),
                  indent);
}

std::string setting_details(const Screenful& screen, const Setting& setting) {
  const auto field = std::bind_front(profile_field, std::cref(screen));
  const Validation& held = setting.validation;
  const std::string error = fmt::format(
      "{} mean, where FLOPs alone give {}; {} of {}", error_text(setting, held.mean_error),
      error_text(setting, held.flops_error), plural(held.count, "case"), held.basis);
  const int64_t rows = measured_rows(setting);
  return field("setting", setting.label()) +
         (setting.runtime_version.empty() ? "" : field("  version", setting.runtime_version)) +
         field("  fitted on", setting.scope) +
         field("  held-out error", held.count > 0 ? error : "not known: nothing was held out") +
         field("  90% interval",
               fmt::format("{:.2f} to {:.2f} times a prediction, or wider",
                           std::min(held.factors.low, setting.placement_factors.low),
                           std::max(held.factors.high, setting.placement_factors.high))) +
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
          {"models", setting.table.size()},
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

// One setting, or all those of one device.
struct ListedRow {
  std::string name;
  std::string device;
  std::string setting;
  std::vector<const Setting*> settings;
  std::string origin;
};

std::string error_range(const ListedRow& row, double Validation::* error) {
  const auto error_of = [&](const Setting* setting) { return setting->validation.*error; };
  std::vector<const Setting*> tried = row.settings;
  std::erase_if(tried, [](const Setting* setting) { return setting->validation.count == 0; });
  if (tried.empty()) return "-";
  const auto [least, most] = std::ranges::minmax(tried, {}, error_of);
  const std::string low = error_text(*least, error_of(least));
  return tried.size() == 1 ? low : low + " to " + error_text(*most, error_of(most));
}

bool is_board(const ShownProfile& shown) {
  return shown.kind == "built-in" &&
         has(built_in_boards().boards, shown.profile.name, &Board::name);
}

// A board's name is its device, its threads and its runtime.
std::string describe_boards(std::span<const ShownProfile> shown) {
  std::vector<std::string> devices;
  for (const ShownProfile& each : shown) {
    if (!is_board(each)) continue;
    const std::vector<std::string> words = split(each.profile.name, "-");
    const std::string device = join({words.begin(), words.end() - 2}, "-");
    if (!device.ends_with("-little")) add_new(devices, device);
  }
  return "the boards are " + join(devices, ", ");
}

// A phone's name starts with its device, and so does its description, up to a comma. The boards
// are too many for a row each, and go by their runtime.
std::vector<ListedRow> listed_rows(std::span<const ShownProfile> shown, bool is_by_device) {
  std::vector<ListedRow> rows;
  for (const ShownProfile& each : shown) {
    const auto& [profile, kind] = each;
    const std::string origin = kind + ": " + profile.origin;
    for (const Setting& setting : profile.settings) {
      if (!is_by_device || kind != "built-in") {
        rows.push_back({profile.name,
                        profile.device,
                        profile.settings.size() > 1 ? setting.label() : setting.backend,
                        {&setting},
                        origin});
        continue;
      }
      const std::vector<std::string> words = split(profile.name, "-");
      const std::string pattern = is_board(each) ? "*-" + words.back() : words.front() + "-*";
      const std::string device = is_board(each) ? "boards" : split(profile.device, ",").front();
      auto row = std::ranges::find(rows, pattern, &ListedRow::name);
      if (row == rows.end()) row = rows.insert(row, {pattern, device, "", {}, origin});
      row->settings.push_back(&setting);
      row->setting = plural(std::ssize(row->settings), is_board(each) ? "setting" : "profile");
    }
  }
  // The user's own must not be the ones that a full screen leaves out.
  std::ranges::stable_partition(
      rows, [](const ListedRow& row) { return !row.origin.starts_with("built-in"); });
  return rows;
}

}  // namespace

std::string error_text(const Setting& setting, double error) {
  return if_validated(setting, error) ? fmt::format("{:.1f}%", 100 * error) : "-";
}

void add_profile_list(Screenful& screen, std::span<const ShownProfile> shown, bool is_by_device) {
  Grid grid = {{"profile", true}, {"device", true}, {"setting", true},
               {"error"},         {"FLOPs"},        {"origin"}};
  std::vector<std::string> origins;
  for (const ListedRow& row : listed_rows(shown, is_by_device)) {
    add_new(origins, row.origin);
    add_line(grid,
             {row.name, row.device, row.setting, error_range(row, &Validation::mean_error),
              error_range(row, &Validation::flops_error),
              fmt::format("[{}]", std::ranges::find(origins, row.origin) - origins.begin() + 1)});
  }
  // A name must be whole to be of use, and `profiles show` has all of the device.
  constexpr size_t least_device_width = 12;
  Column& devices = grid[1];
  const size_t others =
      std::min(grid_width(grid) - devices.width(), terminal_width - least_device_width);
  for (std::string& cell : devices.cells) cell = shorten(cell, terminal_width - others);
  screen.add_table("row", std::move(grid));
  screen.add_gap();
  const auto built_in = std::ranges::find(shown, "built-in", &ShownProfile::kind);
  if (is_by_device && built_in != shown.end()) {
    const std::string& name = built_in->profile.name;
    screen.add(describe_boards(shown), 12);
    screen.add(
        fmt::format("`profiles list '{}-*'` shows one device's profiles, such as {}; -v shows all",
                    split(name, "-").front(), name));
  }
  screen.add(error_legend);
  screen.add_list({"origin", origins.size(), [&](size_t i) {
                     return screen.paragraph(fmt::format("[{}] {}", i + 1, origins[i]), 3);
                   }});
}

void add_profile_details(Screenful& screen, std::span<const ShownProfile> shown) {
  std::vector<std::pair<const ShownProfile*, const Setting*>> settings;
  for (const ShownProfile& each : shown) {
    for (const Setting& setting : each.profile.settings) settings.emplace_back(&each, &setting);
  }
  screen.add_list({"setting", settings.size(), [&](size_t i) {
                     const auto& [profile, kind] = *settings[i].first;
                     std::string details = setting_details(screen, *settings[i].second);
                     if (i > 0 && settings[i - 1].first == settings[i].first) return details;
                     return (i > 0 ? "\n" : "") +
                            screen.paragraph(fmt::format("{} ({})", profile.name, kind)) +
                            profile_field(screen, "device", profile.device) +
                            profile_field(screen, "origin", profile.origin) + details;
                   }});
}

Json profile_json(std::span<const ShownProfile> shown) {
  Json list = Json::array();
  for (const auto& [profile, kind] : shown) {
    list.push_back({{"name", profile.name},
                    {"kind", kind},
                    {"device", profile.device},
                    {"origin", profile.origin},
                    {"settings", map_list(profile.settings, setting_json)}});
  }
  return {{"schema", 1}, {"profiles", list}};
}

}  // namespace infermeter
