#include <algorithm>
#include <memory>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/outputs.hpp"
#include "cli/values.hpp"
#include "commands/output_paths.hpp"
#include "report/html.hpp"
#include "report/screen.hpp"
#include "result/result_json.hpp"

namespace infermeter {
namespace {

struct Report {
  std::vector<Path> files;
  std::vector<std::string> repeated;
  std::string output;
  bool is_verbose = false;

  void add(const Path& file) {
    if (std::ranges::any_of(files, [&](const Path& known) { return same_file(known, file); })) {
      add_new(repeated, file.string());
    } else {
      files.push_back(file);
    }
  }

  std::vector<NamedResult> load() const {
    std::vector<NamedResult> results;
    for (const Path& file : files) {
      results.push_back({file.string(), load_result(file)});
      if (results.back().result.records.empty()) {
        throw InputError(quote(file.string()) + " holds no rows; leave it out");
      }
    }
    return results;
  }

  // Several results in short are described once they are merged.
  std::vector<Printout> describe_singly(const std::vector<NamedResult>& results) const {
    if (output == "-" || (results.size() > 1 && !is_verbose)) return {};
    return map_list(results, [&](const NamedResult& each) {
      Printout printout = is_verbose ? full_printout(each.result) : short_printout(each.result);
      if (results.size() > 1)
        printout.text =
            (&each == results.data() ? "" : "\n") + wrap(each.name + ":") + printout.text;
      return printout;
    });
  }

  int run() const {
    // `report -o *.json` would replace the first result.
    if (lower(output).ends_with(".json")) {
      throw InputError("-o " + quote(output) + " looks like a result; name a .html file");
    }
    if (!output.empty() && output != "-") check_output_path(output, Content::html, files);
    std::vector<NamedResult> results = load();
    std::vector<Printout> printouts = describe_singly(results);
    if (output.empty()) {
      if (printouts.empty()) printouts = {short_printout(merge_results(std::move(results)))};
    } else if (const Page page = write_report(std::move(results)); output == "-") {
      print(page.html);
    } else {
      write_output(output, Content::html, page.html);
      if (printouts.empty()) printouts = {short_printout(page.merged)};
    }
    for (const Printout& printout : printouts) print(printout);
    if (!repeated.empty())
      say("warning", quote_list(repeated, 1) + " is named twice, and shown once");
    if (!output.empty() && output != "-") say("wrote", quote(output));
    return exit_ok;
  }

  // Two of these fit into what a printout leaves of the screen.
  static void say(const std::string& kind, const std::string& text) {
    print_message(kind, cut_to_lines(text, closing_lines / 2, kind + ": "));
  }
};

}  // namespace

Command report_command(const Context& /*context*/) {
  const auto report = std::make_shared<Report>();
  return {"report",
          "Show saved results again, or write them as one HTML page",
          {"report result.json", "report result.json -o report.html",
           "report laptop.json server.json -o both.html"},
          {{"Report",
            {{"RESULT", "FILE", "Results saved with --json",
              [report](const std::string& name) { report->add(name); }},
             {"-o,--output", "FILE", "A page to write, which works offline; - is standard output",
              into(report->output)},
             verbose_flag(report->is_verbose)}}},
          [report] { return report->run(); }};
}

}  // namespace infermeter
