#include <algorithm>
#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/values.hpp"
#include "commands/output_paths.hpp"
#include "report/html.hpp"
#include "result/result_json.hpp"

namespace infermeter {
namespace {

struct Report {
  std::vector<Path> files;
  std::string output;

  void add(const Path& file) {
    if (std::ranges::any_of(files, [&](const Path& known) { return same_file(known, file); })) {
      print_message("warning", quote(file.string()) + " is named twice, and shown once");
    } else {
      files.push_back(file);
    }
  }

  int run() const {
    if (output.empty()) throw InputError("name the page to write, with -o FILE");
    // `report -o *.json` would replace the first result.
    if (lower(output).ends_with(".json")) {
      throw InputError("-o " + quote(output) + " looks like a result; name a .html file");
    }
    if (output != "-") check_output_path(output, Content::html, files);
    std::vector<NamedResult> results;
    for (const Path& file : files) {
      results.push_back({file.string(), load_result(file)});
      if (results.back().result.records.empty()) {
        throw InputError(quote(file.string()) + " holds no rows; leave it out");
      }
    }
    const std::string page = write_report(std::move(results));
    if (output == "-") {
      print(page);
    } else {
      write_output(output, Content::html, page);
    }
    return exit_ok;
  }
};

}  // namespace

Command report_command(const Context& /*context*/) {
  const auto report = std::make_shared<Report>();
  return {"report",
          "Write saved results as one HTML page that works offline",
          {"report result.json -o report.html", "report laptop.json server.json -o both.html"},
          {{"Report",
            {{"RESULT", "FILE", "Results saved with --json",
              [report](const std::string& name) { report->add(name); }},
             {"-o,--output", "FILE", "The page to write; - is standard output",
              into(report->output)}}}},
          [report] { return report->run(); }};
}

}  // namespace infermeter
