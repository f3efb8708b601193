#include "report/labels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "result/axes.hpp"

namespace infermeter {
namespace {

constexpr size_t longest_phrase = 80;

// A path is cut to its file's name, unless another model has that name too.
std::map<std::string, std::string> short_model_names(const std::vector<Record>& records) {
  std::map<std::string, std::string> names;
  std::map<std::string, std::set<Path>> users;
  for (const Record& record : records) {
    const std::string& model = record.point.model;
    if (names.contains(model)) continue;
    const Path path = Path(model).lexically_normal();
    const bool is_file = path.has_extension() && !model.starts_with("op:");
    names[model] = is_file ? path.filename().string() : model;
    users[names[model]].insert(path);
  }
  for (auto& [model, name] : names) {
    if (users[name].size() > 1) name = model;
  }
  return names;
}

// `ort 1.20.1` where rows hold several versions of one runtime, and `ort 1.20.1 build 2` where they
// hold several builds of one version. Otherwise empty.
class RuntimeLabels {
 public:
  explicit RuntimeLabels(const std::vector<Record>& records) {
    for (const Record& record : records) {
      if (!record.effective) continue;
      Builds& builds = seen_[record.point.backend][record.effective->runtime_version];
      if (!record.digests.runtime.empty() && find(builds, record) == builds.end())
        builds.push_back(&record.digests);
    }
  }

  std::string operator()(const Record& record) const {
    if (!record.effective) return "";
    const auto& versions = seen_.at(record.point.backend);
    const Builds& builds = versions.at(record.effective->runtime_version);
    const std::string label = record.point.backend + " " + record.effective->runtime_version;
    if (builds.size() > 1 && !record.digests.runtime.empty())
      return fmt::format("{} build {}", label, find(builds, record) - builds.begin() + 1);
    return versions.size() > 1 ? label : "";
  }

 private:
  using Builds = std::vector<const Digests*>;

  static Builds::const_iterator find(const Builds& builds, const Record& record) {
    return std::ranges::find_if(
        builds, [&](const Digests* known) { return known->has_runtime_of(record.digests); });
  }

  std::map<std::string, std::map<std::string, Builds>> seen_;  // by back end and version
};

RowSetting setting_of(const std::vector<Record>& records, std::string name,
                      const std::function<std::string(const Record&)>& value_of,
                      const std::string& lead = "") {
  RowSetting setting{std::move(name)};
  for (const Record& record : records)
    setting.phrases.push_back(lead + setting.values.emplace_back(value_of(record)));
  return setting;
}

bool varies(const RowSetting& setting, std::span<const size_t> rows) {
  return std::ranges::any_of(
      rows, [&](size_t row) { return setting.values[row] != setting.values[rows.front()]; });
}

}  // namespace

std::string with_variant(const std::string& name, const Record& record) {
  return record.variant == 0 ? name : fmt::format("{} ({})", name, record.variant);
}

std::vector<RowSetting> case_settings(const std::vector<Record>& records) {
  std::vector<RowSetting> settings = {setting_of(
      records, "dims", [](const Record& record) { return format_dim_sizes(record.point.dims); })};
  settings.push_back(setting_of(
      records, "shapes", [](const Record& record) { return format_input_shapes(record.point); }));
  for (RowSetting& setting : settings) setting.is_workload = true;
  for (const Axis& axis : axes()) {
    RowSetting& setting = settings.emplace_back(
        setting_of(records, std::string(axis.name),
                   [&](const Record& record) { return axis.as_run(record); }));
    for (std::string& phrase : setting.phrases) phrase = axis.phrase(phrase);
    setting.is_number = axis.is_number() || axis.is_rate();
    setting.is_workload = axis.is_workload;
    if (axis.is_optional) setting.unsaid = axis.text(Case{});
  }
  settings.push_back(setting_of(
      records, "flags", [](const Record& record) { return format_gpu_flags(record.point); }));
  settings.push_back(setting_of(records, "runtime", RuntimeLabels(records)));
  return settings;
}

Labels::Labels(const Merged& merged) : Labels(merged.all.records) { merged_ = &merged; }

Labels::Labels(const std::vector<Record>& records) {
  const auto models = short_model_names(records);
  settings_ = {
      setting_of(records, "machine", &Record::machine, "machine "),
      setting_of(
          records, "profile",
          [](const Record& r) { return r.prediction ? r.prediction->profile : ""; }, "profile "),
      setting_of(records, "model",
                 [&](const Record& r) { return with_variant(models.at(r.point.model), r); })};
  append(settings_, case_settings(records));
  for (RowSetting& setting : settings_) {
    for (size_t row = 0; row < records.size(); ++row) {
      std::string& value = setting.values[row];
      // A count of 0 was never settled.
      value = setting.is_number && value == "0" ? "" : printable(value);
      setting.phrases[row] =
          value.empty() ? "" : shorten(printable(setting.phrases[row]), longest_phrase);
    }
    std::set<std::string> distinct(setting.values.begin(), setting.values.end());
    distinct.erase("");
    setting.is_worth_saying =
        distinct.size() > 1 || setting.name == "model" || setting.name == "profile";
  }
}

std::map<size_t, std::string> Labels::tell_apart(std::span<const size_t> rows) const {
  std::map<size_t, std::string> labels;
  const auto extend = [&](size_t row, const std::string& phrase) {
    if (!phrase.empty()) labels[row].append(labels[row].empty() ? "" : ", ").append(phrase);
  };
  const auto extend_twins = [&](const auto& phrase_for) {
    std::map<std::string, std::set<size_t>> users;
    for (const size_t row : rows) users[labels[row]].insert(row);
    for (const auto& [label, twins] : users) {
      if (twins.size() < 2 && !label.empty()) continue;
      for (const size_t row : twins) extend(row, phrase_for(row));
    }
  };
  for (const RowSetting& setting : settings_) {
    if (!varies(setting, rows)) continue;
    for (const size_t row : rows) extend(row, setting.phrases[row]);
  }
  const auto file = [&](size_t row) { return merged_ != nullptr ? merged_->source_of[row] : 0; };
  if (std::ranges::any_of(rows, [&](size_t row) { return file(row) != file(rows.front()); })) {
    extend_twins([&](size_t row) { return printable(merged_->sources[file(row)].name); });
  }
  extend_twins([](size_t row) { return fmt::format("row {}", row + 1); });
  return labels;
}

std::string Labels::shared_by(std::span<const size_t> rows) const {
  std::vector<std::string> phrases;
  for (const RowSetting& setting : settings_) {
    if (setting.is_worth_saying && !varies(setting, rows))
      phrases.push_back(setting.phrases[rows.front()]);
  }
  std::erase(phrases, "");
  return join(phrases, ", ");
}

Wins count_wins(std::span<const Rivals> groups, const Labels& labels) {
  Wins wins;
  std::map<std::string, int64_t> counts;
  for (const Rivals& group : groups) {
    const std::vector<size_t>& won = group.winners;
    ++(won.size() == 1 ? counts[labels.tell_apart(group.rows).at(won.front())] : wins.ties);
  }
  wins.by_setting.assign(counts.begin(), counts.end());
  std::ranges::stable_sort(wins.by_setting, std::greater(),
                           [](const auto& entry) { return entry.second; });
  return wins;
}

}  // namespace infermeter
