#include "report/html.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/json.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "report/formats.hpp"
#include "report/highlights.hpp"
#include "report/page_files.hpp"
#include "report/predictions.hpp"
#include "report/printout.hpp"
#include "report/rows.hpp"
#include "result/json_writer.hpp"
#include "result/kernel_totals.hpp"

namespace infermeter {
namespace {

constexpr int64_t most_bars = 48;
// The slowest kernels of each row are listed, and fewer of them where there are many rows.
constexpr size_t kernels_per_page = 20000;
constexpr size_t least_kernels = 16;
constexpr size_t most_nodes_named = 4;

// `[value]` or `[value, low, high]`.
std::vector<double> estimate_json(const Estimate& estimate) {
  if (!estimate.interval) return {estimate.value};
  return {estimate.value, estimate.interval->low, estimate.interval->high};
}

// All but the slowest 1% of the calls, in bars of equal width on a logarithmic axis.
void add_histogram(JsonWriter& io, const Histogram& histogram) {
  if (histogram.counts.empty()) return io.need("histogram", nullptr);
  const double last_ms = histogram.quantile_ms(0.99);
  const auto edge_ms = [](int64_t bin) {
    return std::pow(Histogram::bin_ratio, static_cast<double>(bin) - 0.5);
  };
  const int64_t first = histogram.counts.begin()->first;
  int64_t last = first;
  for (const auto& bin : histogram.counts) {
    if (edge_ms(bin.first) < last_ms) last = bin.first;
  }
  const int64_t width = (last - first) / most_bars + 1;
  std::vector<int64_t> bars((last - first) / width + 1);
  for (const auto& [bin, count] : histogram.counts) {
    if (bin <= last) bars[(bin - first) / width] += count;
  }
  io.need("histogram", [&] {
    io.need("from", edge_ms(first));
    io.need("to", edge_ms(first + width * std::ssize(bars)));
    io.need("bars", bars);
  });
}

void add_page_figures(JsonWriter& io, const Record& record, std::span<const Figure> shown) {
  for (const Figure& figure : shown) {
    const std::optional<double> value = figure.of(record);
    if (!value || (figure.has_cell != nullptr && !figure.has_cell(record))) continue;
    // A time or a size of 0 was not recorded.
    if (*value <= 0 && (figure.unit == Unit::ms || figure.unit == Unit::megabytes)) continue;
    // JSON has no infinity.
    io.need(figure.name, Json{std::fmin(*value, 1e300), format_for_page(figure.unit, *value)});
  }
}

void add_measured(JsonWriter& io, const Record& record, std::span<const Figure> shown) {
  io.need("ms", estimate_json(record.time()));
  add_histogram(io, record.measurement.histogram);
  io.need("calls", record.measurement.calls());
  io.need("processes", std::ssize(record.measurement.observations));
  io.need("figures", [&] { add_page_figures(io, record, shown); });
  io.object("load", record.load, [](JsonWriter& fields, const Load& load) {
    fields.need("rate", load.rate);
    fields.need("tails", Json(map_list(load.tails_ms, estimate_json)));
  });
  if (record.accuracy) {
    io.need("top1", estimate_json(estimate_top1(*record.accuracy)));
    io.need("samples", record.accuracy->samples);
  }
}

void add_kernel(JsonWriter& io, const KernelRow& kernel, const Record& record) {
  std::vector<std::string> nodes = kernel.nodes;
  if (nodes.size() > most_nodes_named) {
    nodes.resize(most_nodes_named);
    nodes.back() = "…";
  }
  std::erase(nodes, "");
  io.need("op", printable(kernel.op));
  io.need("name", printable(nodes.empty() ? kernel.name : join(nodes, " + ")));
  io.need("ms", estimate_json({kernel.ms, kernel.interval}));
  io.sparse("source", printable(kernel.source));
  const auto arithmetic = arithmetic_share(kernel, record.peaks);
  const auto bandwidth = bandwidth_share(kernel, record.peaks);
  if (arithmetic > 0 && bandwidth > 0) {
    io.need("flops", kernel.flops);
    io.need("bytes", kernel.bytes);
    io.need("ofRoof", std::max(arithmetic, bandwidth));
    io.need("bound", std::string_view(arithmetic < bandwidth ? "memory" : "compute"));
  }
}

void add_kernels(JsonWriter& io, const Record& record, size_t most) {
  io.need("kernelMs", total_of(record.kernels).sum.ms);
  io.sparse("idleMs", record.idle_ms);
  io.need("kernelCount", std::ssize(record.kernels));
  std::map<std::string, std::map<std::string, double>> ms_by_source;  // by operator
  for (const KernelRow& kernel : record.kernels)
    ms_by_source[kernel.op][printable(kernel.source)] += kernel.ms;
  io.objects("operators", totals_by_operator(record.kernels), [&](const KernelTotal& total) {
    io.need("op", printable(total.sum.op));
    io.need("count", total.count);
    io.need("ms", total.sum.ms);
    io.need("sources", ms_by_source[total.sum.op]);
  });
  auto slowest = map_list(record.kernels, [](const KernelRow& kernel) { return &kernel; });
  std::ranges::stable_sort(slowest, std::greater(), &KernelRow::ms);
  slowest.resize(std::min(slowest.size(), most));
  io.objects("kernels", slowest, [&](const KernelRow* kernel) { add_kernel(io, *kernel, record); });
}

std::vector<std::string> marks_of(const Prediction& prediction) {
  std::vector<std::string> marks = {"predicted"};
  if (prediction.is_lower_bound()) marks.emplace_back("lower bound");
  if (const auto verdict = prediction.verdict()) {
    marks.push_back(
        fmt::format("{} {}", format_ms(prediction.max_latency_ms.value()), name_of(*verdict)));
  }
  return marks;
}

std::vector<std::string> marks_of(const Merged& merged, size_t row) {
  const Record& record = merged.all.records[row];
  if (record.status != Status::ok) return {std::string(name_of(record.status))};
  if (!record.summary)
    return record.prediction ? marks_of(*record.prediction) : std::vector<std::string>{"not run"};
  std::vector<std::string> marks;
  if (!record.complete) marks.emplace_back("partial");
  if (record.complete && merged.ranks[row] != Rank::none)
    marks.emplace_back(name_of(merged.ranks[row]));
  for (const Tuning& tuning : merged.tunings) {
    if (tuning.pick == row) {
      marks.emplace_back(tuning.met ? "pick" : "nearest");
    } else if (has(tuning.ties, row)) {
      marks.emplace_back("tie");
    }
    if (tuning.baseline == row) marks.emplace_back("default");
  }
  if (record.load) marks.emplace_back(name_of(record.load->verdict));
  if (record.is_speed_only()) marks.emplace_back("speed only");
  if (!record.unchecked.empty()) marks.emplace_back("unchecked");
  if (record.effective && record.effective->fixed_shapes) marks.emplace_back("fixed shapes");
  if (record.has_large_error()) marks.emplace_back("large error");
  return marks;
}

void add_row(JsonWriter& io, const Merged& merged, size_t row, std::span<const Figure> shown,
             size_t most_kernels) {
  const Record& record = merged.all.records[row];
  io.need("source", static_cast<int64_t>(merged.source_of[row]));
  io.need("path", printable(record.point.model));
  io.need("batch", record.point.batch);
  io.need("marks", marks_of(merged, row));
  io.need("sound", can_be_recommended(record));
  io.need("warnings", map_list(real_warnings(record), printable));
  if (record.status != Status::ok) return io.need("reason", printable(record.reason));
  if (record.summary) add_measured(io, record, shown);
  io.need("outputs", map_list(record.outputs, [](const OutputRecord& each) {
            return printable(describe_output(each));
          }));
  io.sparse("unchecked", printable(record.unchecked));
  // An operator's first axis is no batch of samples.
  if (record.summary ? !record.work : record.prediction && !record.prediction->is_lower_bound())
    io.need("rate", estimate_json(record.throughput()));
  if (const auto& prediction = record.prediction) {
    io.need("predicted", prediction->is_lower_bound()
                             ? estimate_json({prediction->ms})
                             : estimate_json({prediction->ms, prediction->interval}));
    io.need("target", printable(prediction->target));
    io.need("basis", printable(prediction->basis));
    if (prediction->checked_ms) io.need("checked", estimate_json(*prediction->checked_ms));
  }
  if (!record.kernels.empty()) add_kernels(io, record, most_kernels);
  io.object("peaks", record.peaks, [](JsonWriter& fields, const Peaks& peaks) {
    fields.need("gflops", peaks.gflop_per_s);
    fields.need("gbs", peaks.gb_per_s);
    fields.need("isa", printable(peaks.instruction_set));
  });
}

std::string describe(const Environment& machine) {
  std::vector<std::string> facts = {machine.cpu};
  if (machine.usable_cpus > 0) facts.push_back(describe_processors(machine));
  if (machine.memory_mb > 0) facts.push_back(format_bytes(machine.memory_mb * bytes_per_mb));
  facts.push_back(machine.os);
  std::erase(facts, "");
  return printable(join(facts, ", "));
}

void add_origins(Json& json, const Merged& merged) {
  Json& machines = json["machines"] = Json::array();
  for (const auto& [name, environment] : merged.machines) {
    machines.push_back(
        {{"name", printable(name)}, {"facts", environment ? describe(*environment) : ""}});
  }
  Json& sources = json["sources"] = Json::array();
  for (const Source& source : merged.sources) {
    const Environment& environment = source.environment;
    std::vector<std::string> versions = {"infermeter " + environment.infermeter_version};
    for (const auto& [backend, version] : environment.runtimes) {
      versions.push_back(join({backend, version}, " "));
    }
    sources.push_back({{"name", printable(source.name)},
                       {"command", printable(source.command)},
                       {"date", printable(environment.date)},
                       {"versions", printable(join(versions, ", "))},
                       {"first", source.first_row},
                       {"count", source.rows}});
  }
}

void add_findings(Json& json, const Merged& merged, const std::vector<Highlight>& highlights) {
  json["highlights"] = map_list(highlights, [](const Highlight& each) -> Json {
    return {{"headline", printable(each.headline)},
            {"detail", printable(each.detail)},
            {"scope", each.scope}};
  });
  json["comparisons"] = map_list(merged.comparisons, [](const Comparison& each) -> Json {
    return {{"a", each.a},
            {"b", each.b},
            {"ratio", estimate_json(each.ratio)},
            {"verdict", name_of(each.verdict())}};
  });
  json["tradeOffs"] = map_list(merged.trade_offs, [](const TradeOff& each) -> Json {
    return {{"byTop1", each.by_top1}, {"rows", each.rows}, {"best", each.best}};
  });
  json["checks"] = Json::array();
  for (const PredictionCheck& check : merged.checks) {
    Json pairs = Json::array();
    for (const auto& [predicted, measured, ms, error, is_inside] : check.pairs) {
      pairs.push_back({{"predicted", predicted},
                       {"measured", measured},
                       {"ms", estimate_json(ms)},
                       {"error", error},
                       {"isInside", is_inside}});
    }
    json["checks"].push_back({{"sameDevice", check.same_device}, {"pairs", pairs}});
  }
}

// The JSON that the scripts in `page/` draw. It holds no `<`, so it cannot end its element.
std::string page_data(const Merged& merged, const Labels& labels,
                      const std::vector<Highlight>& highlights) {
  const std::vector<size_t> rows = started_rows(merged.all);
  Messages warnings = warnings_of(merged.all, rows);
  std::vector<std::string> notes = notes_on_rows(merged.all);
  append(notes, spell_out(take_notes(warnings)));
  // A row's own wording of a warning is in its details.
  Json json = {{"failures", map_list(spell_out(failures_of(merged.all, rows)), printable)},
               {"warnings", map_list(map_list(warnings, &Message::whole), printable)},
               {"notes", map_list(notes, printable)},
               {"kernelSources", kernel_sources},
               {"roundingError", rounding_error},
               {"tailPercentiles", tail_percentiles}};
  add_origins(json, merged);
  add_findings(json, merged, highlights);
  for (const RowSetting& setting : labels.settings()) {
    json["settings"].push_back({{"name", setting.name},
                                {"values", setting.values},
                                {"phrases", setting.phrases},
                                {"isNumber", setting.is_number},
                                {"isWorkload", setting.is_workload},
                                {"unsaid", setting.unsaid},
                                {"isWorthSaying", setting.is_worth_saying}});
  }
  const std::vector<Figure> shown = figures_in(Figure::page_column | Figure::page_details);
  for (const Figure& figure : shown) {
    json["figures"].push_back({{"name", figure.name},
                               {"title", figure.title},
                               {"isColumn", (figure.places & Figure::page_column) != 0}});
  }

  const std::vector<Record>& records = merged.all.records;
  const auto profiled = static_cast<size_t>(
      std::ranges::count_if(records, [](const Record& record) { return !record.kernels.empty(); }));
  const size_t most_kernels = std::max(least_kernels, kernels_per_page / (profiled + 1));
  JsonWriter io(JsonText::Layout::one_line);
  io.write([&] {
    for (const auto& [key, value] : json.items()) io.need(key, value);
    io.objects("rows", std::views::iota(size_t{0}, records.size()),
               [&](size_t row) { add_row(io, merged, row, shown, most_kernels); });
  });
  return replace_all(trim(io.take()), "<", "\\u003c");
}

// The scripts share one scope, and each may use those before it.
constexpr std::string_view scripts =
    "elements.js figures.js rows.js scales.js plot.js strips.js latency.js batch.js load.js "
    "trade_offs.js kernels.js predictions.js table.js main.js";

std::string html_text(std::string_view text) {
  return replace_all(replace_all(text, "&", "&amp;"), "<", "&lt;");
}

// For viewers that run no scripts.
std::string plain_text(const Highlight& lead, const std::vector<std::string>& tables) {
  return fmt::format("<h1>{}</h1><p>{}</p><p>{}</p><pre>{}</pre>",
                     html_text(printable(lead.headline)), html_text(lead.scope),
                     html_text(printable(lead.detail)), html_text(join(tables, "\n")));
}

// In one pass, so that a slot's name in a model's name stays text.
std::string fill_slots(std::string_view page,
                       const std::map<std::string_view, std::string>& slots) {
  std::string out;
  for (size_t open = page.find("{{"); open != std::string_view::npos; open = page.find("{{")) {
    const size_t close = page.find("}}", open);
    out.append(page.substr(0, open)).append(slots.at(page.substr(open + 2, close - open - 2)));
    page.remove_prefix(close + 2);
  }
  return out.append(page);
}

}  // namespace

Page write_report(std::vector<NamedResult> results) {
  constexpr size_t most_plain_kernels = 12;
  std::vector<std::string> tables;
  for (const auto& [name, result] : results) {
    std::string& table =
        tables.emplace_back(printable(name) + "\n" + write_terminal(result, most_plain_kernels));
    const Printout messages = messages_printout(result, true);
    for (const std::string& warning : messages.warnings) table += wrap("warning: " + warning);
    for (const std::string& note : messages.notes) table += wrap("note: " + note);
  }
  Merged merged = merge_results(std::move(results));
  const Labels labels(merged);
  const std::vector<Highlight> highlights = highlights_of(merged, labels);

  const auto files = page_files();
  std::string script;
  for (const std::string& name : split(scripts, " ")) script += files.at(name);
  std::string html = fill_slots(files.at("page.html"),
                                {{"title", html_text(printable(highlights.front().headline))},
                                 {"style", std::string(files.at("page.css"))},
                                 {"text", plain_text(highlights.front(), tables)},
                                 {"data", page_data(merged, labels, highlights)},
                                 {"script", script}});
  return {std::move(html), std::move(merged)};
}

std::string write_html(const Result& result) {
  std::vector<NamedResult> results;
  results.push_back({"", result});
  return write_report(std::move(results)).html;
}

}  // namespace infermeter
