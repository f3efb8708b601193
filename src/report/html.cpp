#include "report/html.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "report/formats.hpp"
#include "report/page_data.hpp"
#include "report/page_files.hpp"
#include "report/rows.hpp"

namespace infermeter {
namespace {

// The scripts share one scope, and each may use those before it.
constexpr std::string_view scripts =
    "elements.js figures.js rows.js scales.js plot.js strips.js latency.js batch.js trade_offs.js "
    "kernels.js predictions.js table.js main.js";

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

std::string write_report(std::vector<NamedResult> results) {
  std::vector<std::string> tables;
  for (const auto& [name, result] : results) {
    std::string& table = tables.emplace_back(printable(name) + "\n" + write_terminal(result));
    for (const std::string& warning : view_of(result).warnings) {
      table += wrap("warning: " + warning);
    }
  }
  const Merged merged = merge_results(std::move(results));
  const Labels labels(merged);
  const std::vector<Highlight> highlights = highlights_of(merged, labels);

  const auto files = page_files();
  std::string script;
  for (const std::string& name : split(scripts, " ")) script += files.at(name);
  return fill_slots(files.at("page.html"),
                    {{"title", html_text(printable(highlights.front().headline))},
                     {"style", std::string(files.at("page.css"))},
                     {"text", plain_text(highlights.front(), tables)},
                     {"data", page_data(merged, labels, highlights)},
                     {"script", script}});
}

std::string write_html(const Result& result) { return write_report({{"", result}}); }

}  // namespace infermeter
