#include "predict/imports/importing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "graph/core/graph.hpp"
#include "predict/imports/slim_model.hpp"
#include "predict/imports/slim_table.hpp"
#include "predict/imports/timing_csv.hpp"
#include "predict/sizing.hpp"

namespace infermeter {
namespace {

// The keys by which `predict` would look a model's kernels up.
std::vector<TableRow> rows_for(const SizedModel& sized, const Setting& setting) {
  const Plans::Plan plan = Plans(sized).for_setting(setting);
  std::vector<TableRow> rows(plan.kernels.size());
  for (size_t i = 0; i < rows.size(); ++i) rows[i].key = key_of(plan.kernels[i].spec);
  return rows;
}

Setting blank_setting(bool is_slim, Precision precision) {
  return {.precision = precision,
          .conversion = is_slim ? Conversion::products : Conversion::all,
          .has_context = false,
          .rules = is_slim ? paddle_lite_rules() : usual_fusion_rules()};
}

class Importer {
 public:
  explicit Importer(const ImportRequest& request) : request_(request) {}

  Imported run() {
    std::vector<SlimTable> tables;
    for (const Path& file : request_.files) {
      const Blob bytes = map_file(result_.files.emplace_back(file));
      if (is_pickle(bytes.view()) || lower(file.extension().string()) == ".pkl") {
        tables.push_back(parse_slim_table(bytes.view(), file));
      } else {
        add_csv(bytes.view(), file);
      }
    }
    is_slim_ = !tables.empty();
    if (is_slim_ && tables.size() < request_.files.size()) {
      throw InputError(
          "pickled tables and CSV files cannot go into one profile; import them apart");
    }
    DeviceProfile& profile = result_.profile;
    profile.device = request_.device;
    for (size_t i = 0; i < tables.size(); ++i) add_table(tables[i], request_.files[i]);
    if (profile.device.empty()) profile.device = request_.files.front().stem().string();
    std::vector<std::string> names;
    names.reserve(request_.files.size());
    for (const Path& file : request_.files) names.push_back(file.filename().string());
    profile.origin =
        (is_slim_ ? "imported from PaddleSlim's " : "imported from ") + join(names, ", ");
    for (const auto& [point, own] : samples_) {
      progress_.say("fitting the times", share_done(profile.settings.size(), samples_.size()));
      profile.settings.push_back(fitted(point.first, point.second));
    }
    return std::move(result_);
  }

 private:
  int64_t threads_of(std::optional<int64_t> stated, const std::string& lack) const {
    for (const auto& threads : {stated, request_.threads, request_.default_threads}) {
      if (threads) return *threads;
    }
    throw InputError(
        lack +
        "; pass --threads with the count that it was timed on to `profiles import` or `predict`");
  }

  void add_table(const SlimTable& table, const Path& file) {
    std::string& device = result_.profile.device;
    if (device.empty()) device = table.device;
    if (request_.device.empty() && !table.device.empty() && lower(table.device) != lower(device)) {
      throw InputError(
          fmt::format("the tables are named for two devices, {} and {}; import them apart",
                      quote(device), quote(table.device)));
    }
    result_.profile.warnings.add(table.warnings);
    if (table.threads) named_threads_.insert(*table.threads);
    if (request_.threads && named_threads_.size() > 1) {
      throw InputError(
          "the tables are named for different thread counts, which --threads would blend; leave it "
          "out, or import them apart");
    }
    const int64_t threads =
        threads_of(request_.threads ? request_.threads : table.threads,
                   "the name of " + quote(file.string()) + " gives no thread count");
    std::map<Precision, Sample> by_precision;
    std::set<std::string> exact;
    std::vector<std::pair<Precision, TableRow>> open;
    for (const SlimRow& row : table.rows) {
      const Precision precision =
          row.key.precision == Precision::unset ? Precision::fp32 : row.key.precision;
      const auto key = slim_row_key(row.key, precision);
      if (!key) continue;
      if (row.key.inputs.front().empty() || row.key.inputs.front().front() > 0) {
        by_precision[precision].rows.push_back({*exact.insert(*key).first, row.ms});
      } else {
        open.emplace_back(precision, TableRow{*key, row.ms});
      }
    }
    // A row whose batch is unknown stands in only where there is none for a batch of 1.
    for (auto& [precision, row] : open) {
      if (!exact.contains(row.key)) by_precision[precision].rows.push_back(std::move(row));
    }
    if (by_precision.empty())
      throw InputError(quote(file.string()) + " has no row for an operator that a profile can use");
    for (auto& [precision, sample] : by_precision) {
      sample.name = file.filename().string();
      samples_[{threads, precision}].push_back(std::move(sample));
    }
  }

  static std::optional<std::string> slim_row_key(const SlimKey& key, Precision precision) {
    const auto sized = model_of(key);
    if (!sized) return std::nullopt;
    Setting alone = blank_setting(true, precision);
    alone.rules.clear();
    try {
      const std::vector<TableRow> rows = rows_for(*sized, alone);
      return rows.size() == 1 ? std::optional(rows.front().key) : std::nullopt;
    } catch (const UnsupportedError&) {
      return std::nullopt;
    }
  }

  void add_csv(std::string_view bytes, const Path& file) {
    int64_t at = 0;
    try {
      const auto lines = parse_timing_csv(bytes);
      const std::string doing = "reading " + quote(file.filename().string());
      for (const TimingLine& line : lines) {
        progress_.say(doing, share_done(line.line, lines.back().line));
        at = line.line;
        add_line(line, file);
      }
    } catch (const std::runtime_error& error) {
      throw InputError(fmt::format("cannot import {}: {}{}", quote(file.string()),
                                   at > 0 ? fmt::format("line {}: ", at) : "", error.what()));
    }
  }

  void add_line(const TimingLine& line, const Path& file) {
    const bool is_named = !format_of(line.model).is_file;
    const ModelSource source =
        open_graph(is_named ? line.model : (file.parent_path() / line.model).string()).source;
    std::ranges::move(source.files(), std::back_inserter(result_.files));
    InputOptions inputs;
    const auto& declared = source.model().graph.inputs;
    if (line.shape && !declared.empty()) inputs.shapes[declared.front().name] = *line.shape;
    auto [sized, plan] = size_source(source, inputs, line.batch);
    if (std::ranges::any_of(plan.inputs, &InputPlan::shape_guessed)) {
      throw InputError(
          "the model has open sizes; give those that were timed in a column named shape");
    }
    const Precision precision =
        line.precision == Precision::unset ? arithmetic_of(sized.model) : line.precision;
    Setting setting = blank_setting(false, precision);
    if (source.format().is_operator) {
      setting.rules.clear();
      // A spec's weights are inputs unless it says otherwise, and a dense layer's never are.
      const Node& node = sized.model.graph.nodes.front();
      if (node.op == "Gemm") sized.model.graph.weights.try_emplace(node.inputs.at(1));
    }
    std::vector<TableRow> rows = rows_for(sized, setting);
    const int64_t threads =
        threads_of(line.threads, "it has no thread count in a column named threads");
    std::vector<Sample>& samples = samples_[{threads, precision}];
    if (!source.format().is_operator) {
      samples.push_back({Path(line.model).filename().string(), line.ms, std::move(rows)});
      return;
    }
    if (rows.size() != 1) throw InputError("the operator is not one kernel; time it as a model");
    if (samples.empty() || samples.back().ms) samples.push_back({file.filename().string()});
    samples.back().rows.push_back({rows.front().key, line.ms});
  }

  Setting fitted(int64_t threads, Precision precision) const {
    Setting setting = blank_setting(is_slim_, precision);
    setting.backend =
        !request_.backend.empty() ? request_.backend : (is_slim_ ? "paddle-lite" : "imported");
    setting.threads = threads;
    setting.table = samples_.at({threads, precision});
    // In Paddle Lite only products change their precision, and not always all of them.
    if (const auto wide = samples_.find({threads, Precision::fp32});
        is_slim_ && precision != Precision::fp32 && wide != samples_.end()) {
      setting.table.insert(setting.table.end(), wide->second.begin(), wide->second.end());
    }
    int64_t wholes = 0;
    int64_t operators = 0;
    for (const Sample& sample : setting.table)
      sample.ms ? ++wholes : operators += std::ssize(sample.rows);
    setting.scope = fmt::format("the times of {} and {}", plural(operators, "operator"),
                                plural(wholes, "whole model"));
    fit_setting(setting);
    return setting;
  }

  const ImportRequest& request_;
  Imported result_;
  ProgressReport progress_;
  bool is_slim_ = false;
  std::set<int64_t> named_threads_;
  // By threads and precision.
  std::map<std::pair<int64_t, Precision>, std::vector<Sample>> samples_;
};

}  // namespace

Imported import_profile(const ImportRequest& request) { return Importer(request).run(); }

}  // namespace infermeter
