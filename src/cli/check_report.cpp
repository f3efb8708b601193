#include "cli/check_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/json.hpp"
#include "base/lists.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "cli/screenful.hpp"

namespace infermeter {
namespace {

constexpr auto all_outcomes =
    std::to_array({Outcome::failed, Outcome::passed, Outcome::unsupported, Outcome::not_checked});

std::string outcome_key(Outcome outcome) {
  constexpr auto keys = std::to_array({"passed", "failed", "unsupported", "not_checked"});
  return keys.at(static_cast<size_t>(outcome));
}

std::string outcome_words(Outcome outcome) { return replace_all(outcome_key(outcome), "_", " "); }

// A host called `run` must not change "runtime".
std::string replace_whole(std::string text, const std::string& name, const std::string& with) {
  const auto is_in_word = [&](size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  if (name.empty()) return text;
  for (size_t at = text.find(name); at != std::string::npos; at = text.find(name, at)) {
    const bool starts_inside = is_in_word(at) && at > 0 && is_in_word(at - 1);
    if (starts_inside || is_in_word(at + name.size())) {
      ++at;
      continue;
    }
    text.replace(at, name.size(), with);
    at += with.size();
  }
  return text;
}

std::string tally(const DeviceCheck& check) {
  std::vector<std::string> parts;
  for (const Outcome outcome : all_outcomes) {
    if (check.count(outcome) > 0)
      parts.push_back(fmt::format("{} {}", check.count(outcome), outcome_words(outcome)));
  }
  return parts.empty() ? outcome_words(Outcome::not_checked) : join(parts, ", ");
}

std::string hardware_of(const DeviceCheck& check) {
  return check.driver.empty() ? check.gpu : check.gpu + ", driver " + check.driver;
}

Grid table_of(const std::vector<DeviceCheck>& checks) {
  Grid grid = {
      {"backend", true}, {"version", true}, {"device", true}, {"cases", true}, {"gpu", true}};
  for (const DeviceCheck& check : checks)
    add_line(grid, {check.backend, check.version, check.device, tally(check), hardware_of(check)});
  if (grid.back().is_blank()) grid.pop_back();
  return grid;
}

// Cases that ended alike, as they do after a crash at every load, share a line.
std::vector<std::string> notes_of(const DeviceCheck& check, Outcome outcome, bool verbose) {
  const std::string place = check.backend + (check.device.empty() ? "" : " on " + check.device);
  if (check.cases.empty() && outcome == Outcome::not_checked)
    return {fmt::format("not checked: {}: {}", place, check.reason)};
  std::vector<std::string> details;
  std::map<std::string, std::vector<std::string>> names;
  for (const CaseResult& result : check.cases) {
    if (result.outcome != outcome) continue;
    std::vector<std::string> parts;
    if (verbose || outcome != Outcome::passed) parts.push_back(result.detail);
    if (!result.cpu_nodes.empty())
      parts.push_back(plural(std::ssize(result.cpu_nodes), "node") + " ran on the CPU");
    if (parts.empty()) continue;
    const std::string detail = join(parts, "; ");
    if (!names.contains(detail)) details.push_back(detail);
    names[detail].push_back(result.name);
  }
  return map_list(details, [&](const std::string& detail) {
    return fmt::format("{}: {} ({}): {}", outcome_words(outcome), place,
                       join(names.at(detail), ", "), detail);
  });
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json json_of(const DeviceCheck& check) {
  Json cases = Json::array();
  for (const CaseResult& result : check.cases) {
    cases.push_back({{"name", result.name},
                     {"status", outcome_key(result.outcome)},
                     {"detail", result.detail},
                     {"cpu_nodes", result.cpu_nodes}});
  }
  return {{"backend", check.backend},
          {"version", text_or_null(check.version)},
          {"device", text_or_null(check.device)},
          {"gpu", text_or_null(check.gpu)},
          {"driver", text_or_null(check.driver)},
          {"software_adapter", check.software_adapter},
          {"status", outcome_key(check.outcome())},
          {"reason", text_or_null(check.reason)},
          {"cases", cases}};
}

void hide_names(const std::string& host, std::vector<DeviceCheck>& checks) {
  const std::string home = environment_variable("HOME");
  const std::string folder = home.substr(0, home.find_last_not_of('/') + 1);
  // The loader names a library by its path with the links followed.
  std::error_code absent;
  const std::string resolved = std::filesystem::canonical(folder, absent);
  const auto hide = [&](std::string& text) {
    text = replace_whole(replace_whole(text, resolved, "~"), folder, "~");
    text = replace_whole(text, host, "HOST");
  };
  for (DeviceCheck& check : checks) {
    hide(check.reason);
    for (CaseResult& result : check.cases) hide(result.detail);
  }
}

std::string headline(Outcome outcome, const std::string& cases,
                     const std::vector<DeviceCheck>& checks) {
  if (outcome == Outcome::not_checked) return "Nothing was checked.";
  if (outcome == Outcome::failed) return fmt::format("The check failed: {}.", cases);
  const bool has_gpu = std::ranges::any_of(checks, [](const DeviceCheck& check) {
    return !check.gpu.empty() && !check.software_adapter;
  });
  return fmt::format("The check passed{}: {}.", has_gpu ? "" : ", but no GPU took part", cases);
}

}  // namespace

CheckReport report_check(const Environment& machine, std::vector<DeviceCheck> checks,
                         bool verbose) {
  hide_names(machine.host, checks);
  DeviceCheck all;
  for (const DeviceCheck& check : checks) append(all.cases, check.cases);
  const Outcome outcome =
      all.outcome() == Outcome::unsupported ? Outcome::not_checked : all.outcome();
  std::vector<std::string> notes;
  for (const Outcome each : all_outcomes) {
    for (const DeviceCheck& check : checks) append(notes, notes_of(check, each, verbose));
  }
  Screenful screen(verbose);
  screen.add(headline(outcome, tally(all), checks));
  screen.add(fmt::format("infermeter {} on {} {}, {}", machine.infermeter_version, machine.os,
                         machine.architecture, machine.cpu));
  screen.add_gap();
  screen.add_table("device", table_of(checks));
  screen.add_gap();
  screen.add_paragraphs("note", notes, 4);
  return {outcome, screen.text(),
          format_json({{"schema", 1},
                       {"status", outcome_key(outcome)},
                       {"environment",
                        {{"infermeter_version", machine.infermeter_version},
                         {"os", machine.os},
                         {"architecture", machine.architecture},
                         {"cpu", machine.cpu}}},
                       {"checks", map_list(checks, json_of)}})};
}

}  // namespace infermeter
