#include "report/labels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/files.hpp"
#include "base/text.hpp"
#include "report/rows.hpp"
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

std::string phrase_of(const Axis& axis, const std::string& value) {
  if (axis.most == 0) return value;
  if (!axis.name.ends_with('s')) return fmt::format("{} {}", axis.name, value);
  return plural(parse_int(value).value_or(0), axis.name.substr(0, axis.name.size() - 1));
}

bool varies(const RowSetting& setting, std::span<const size_t> rows) {
  return std::ranges::any_of(
      rows, [&](size_t row) { return setting.values[row] != setting.values[rows.front()]; });
}

}  // namespace

Labels::Labels(const Merged& merged)
    : merged_(merged), settings_{{"machine"}, {"profile"}, {"model"}, {"dims"}} {
  for (const Axis& axis : axes()) settings_.push_back({std::string(axis.name)});
  settings_.push_back({"flags"});
  settings_.push_back({"runtime"});
  const auto models = short_model_names(merged.all.records);
  for (const Record& record : merged.all.records) {
    auto setting = settings_.begin();
    const auto add = [&](const std::string& value, const std::string& phrase) {
      setting->values.push_back(printable(value));
      setting->phrases.push_back(value.empty() ? "" : shorten(printable(phrase), longest_phrase));
      ++setting;
    };
    const Case& point = record.point;
    const std::string profile = record.prediction ? record.prediction->profile : "";
    add(record.machine, "machine " + record.machine);
    add(profile, "profile " + profile);
    add(models.at(point.model), models.at(point.model));
    add(format_dim_sizes(point.dims), format_dim_sizes(point.dims));
    for (const Axis& axis : axes()) {
      // A count of 0 was never settled.
      const std::string value = as_run(axis, record);
      add(value == "0" ? "" : value, phrase_of(axis, value));
    }
    add(format_gpu_flags(point), format_gpu_flags(point));
    const std::string runtime = runtime_label(record, merged.all.records);
    add(runtime, runtime);
  }
  for (const RowSetting& setting : settings_) {
    std::set<std::string> distinct(setting.values.begin(), setting.values.end());
    distinct.erase("");
    worth_saying_.push_back(distinct.size() > 1 || setting.name == "model" ||
                            setting.name == "profile");
  }
}

std::vector<std::string> Labels::tell_apart(std::span<const size_t> rows) const {
  std::vector<std::string> labels(rows.size());
  const auto append = [&](size_t index, const std::string& phrase) {
    if (!phrase.empty()) labels[index].append(labels[index].empty() ? "" : ", ").append(phrase);
  };
  const auto append_to_twins = [&](const auto& phrase_for) {
    std::map<std::string, std::vector<size_t>> users;
    for (size_t index = 0; index < rows.size(); ++index) users[labels[index]].push_back(index);
    for (const auto& [label, twins] : users) {
      if (twins.size() < 2 && !label.empty()) continue;
      for (const size_t index : twins) append(index, phrase_for(rows[index]));
    }
  };
  for (const RowSetting& setting : settings_) {
    if (!varies(setting, rows)) continue;
    for (size_t index = 0; index < rows.size(); ++index)
      append(index, setting.phrases[rows[index]]);
  }
  const auto file = [&](size_t row) { return merged_.source_of[row]; };
  if (std::ranges::any_of(rows, [&](size_t row) { return file(row) != file(rows.front()); })) {
    append_to_twins([&](size_t row) { return printable(merged_.sources[file(row)].name); });
  }
  append_to_twins([](size_t row) { return fmt::format("row {}", row + 1); });
  return labels;
}

std::string Labels::shared_by(std::span<const size_t> rows) const {
  std::vector<std::string> phrases;
  for (size_t index = 0; index < settings_.size(); ++index) {
    if (worth_saying_[index] && !varies(settings_[index], rows)) {
      phrases.push_back(settings_[index].phrases[rows.front()]);
    }
  }
  std::erase(phrases, "");
  return join(phrases, ", ");
}

}  // namespace infermeter
