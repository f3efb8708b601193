#include "cli/outputs.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "record/result_json.hpp"
#include "report/formats.hpp"
#include "report/html.hpp"
#include "report/rows.hpp"

namespace infermeter {
namespace {

const std::map<std::string, std::string (*)(const Result&)> writers = {
    {"--json", write_result_json},
    {"--csv", write_csv},
    {"--markdown", write_markdown},
    {"--html", write_html}};

bool is_replaceable(const std::string& target) { return target != "-" && !is_stream(target); }

}  // namespace

void check_output_path(const Path& output, const std::vector<Path>& inputs) {
  if (std::ranges::any_of(inputs, [&](const Path& input) { return same_file(input, output); })) {
    throw InputError(quote(output.string()) + " is in use by this command; write to another file");
  }
  check_writable(output);
}

FlagGroup Outputs::flags() {
  FlagGroup group{"Output (- is standard output, in place of the table)", {}};
  for (const auto& writer : writers) {
    const std::string& flag = writer.first;
    group.flags.push_back({flag, "FILE", "Write the result as " + flag.substr(2),
                           [this, flag](const std::string& target) { targets_[flag] = target; }});
  }
  return group;
}

void Outputs::check(const std::vector<Path>& inputs) const {
  std::vector<Path> in_use = inputs;
  int printed = 0;
  for (const auto& [flag, target] : targets_) {
    if (target == "-") {
      if (++printed > 1) throw InputError("only one format can go to standard output");
      continue;
    }
    check_output_path(target, in_use);
    if (!is_stream(target)) in_use.emplace_back(target);
  }
}

bool Outputs::replaces_table() const {
  return std::ranges::any_of(targets_, [](const auto& target) { return target.second == "-"; });
}

std::optional<Path> Outputs::json_file() const {
  const auto found = targets_.find("--json");
  if (found == targets_.end() || !is_replaceable(found->second)) return std::nullopt;
  return found->second;
}

void Outputs::save_progress(const Result& result) const {
  for (const auto& [flag, target] : targets_) {
    try {
      if (is_replaceable(target)) write_file(target, writers.at(flag)(result));
    } catch (const RunError&) {
      continue;
    }
  }
}

void Outputs::finish(const Result& result) const {
  // The files come first, since printing to a closed pipe ends the process.
  std::vector<std::string> failures;
  auto* printed = write_terminal;
  for (const auto& [flag, target] : targets_) {
    try {
      if (target == "-") printed = writers.at(flag);
      if (target != "-") write_file(target, writers.at(flag)(result));
    } catch (const RunError& error) {
      failures.emplace_back(error.what());
    }
  }
  print(printed(result));
  const ResultView view = view_of(result);
  if (printed != write_terminal) {
    for (const std::string& failure : view.failures) print_message("error", failure);
  }
  for (const std::string& warning : view.warnings) print_message("warning", warning);
  if (!failures.empty()) throw RunError(join(failures, "; "));
}

FlagGroup JsonOutput::flags() {
  return {"Output",
          {{"--json", "FILE", "Write the same as JSON; - is standard output, in place of the text",
            [this](const std::string& target) { target_ = target; }}}};
}

void JsonOutput::check(const std::vector<Path>& inputs) const {
  if (target_ && target_ != "-") check_output_path(*target_, inputs);
}

void JsonOutput::finish(const std::string& text, const std::string& json) const {
  if (target_ && target_ != "-") write_file(*target_, json);
  print(target_ == "-" ? json : text);
}

}  // namespace infermeter
