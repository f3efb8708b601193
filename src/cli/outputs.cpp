#include "cli/outputs.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/values.hpp"
#include "report/formats.hpp"
#include "report/html.hpp"
#include "report/screen.hpp"
#include "result/result_json.hpp"

namespace infermeter {
namespace {

using Targets = std::vector<OutputTarget>;

bool is_printed(const OutputTarget& target) { return target.path == "-"; }

bool is_replaceable(const OutputTarget& target) {
  return !is_printed(target) && !is_stream(target.path);
}

Flag target_flag(std::string name, std::string help, const OutputTarget& kind, Targets& targets) {
  const auto take = [&targets, kind](Text path) {
    add_new(targets, {kind.content, path, kind.write});
  };
  return {std::move(name), "FILE", std::move(help), take, Repeat::adds};
}

void check_targets(const Targets& targets, std::vector<Path> in_use) {
  if (std::ranges::count_if(targets, is_printed) > 1)
    throw InputError("only one format can go to standard output");
  for (const OutputTarget& target : targets) {
    if (is_printed(target)) continue;
    check_output_path(target.path, target.content, in_use);
    in_use.emplace_back(target.path);
  }
}

// Returns the failures, so that one file that cannot be written costs no other.
std::vector<std::string> write_targets(
    const Targets& targets, const std::function<std::string(const OutputTarget&)>& text) {
  std::vector<std::string> failures;
  for (const OutputTarget& target : targets) {
    try {
      if (!is_printed(target)) write_output(target.path, target.content, text(target));
    } catch (const std::runtime_error& error) {
      failures.emplace_back(error.what());
    }
  }
  return failures;
}

}  // namespace

Flag verbose_flag(bool& is_verbose) {
  return {"-v,--verbose", "", "Show everything that the short output leaves out",
          turn_on(is_verbose)};
}

void print(const Printout& printout) {
  print(printout.text);
  for (const std::string& error : printout.errors) print_message("error", error);
  for (const std::string& warning : printout.warnings) print_message("warning", warning);
  for (const std::string& note : printout.notes) print_message("note", note);
}

FlagGroup Outputs::flags() {
  const auto flag = [&](Text name, Content content, std::string (*write)(const Result&)) {
    return target_flag("--" + name, "Write the result as " + name, {content, "", write}, targets_);
  };
  return {"Output (- is standard output, in place of the table)",
          {verbose_flag(is_verbose_), flag("csv", Content::csv, write_csv),
           flag("html", Content::html, write_html), flag("json", Content::json, write_result_json),
           flag("markdown", Content::markdown, write_markdown)}};
}

void Outputs::check(const std::vector<Path>& inputs) const { check_targets(targets_, inputs); }

bool Outputs::replaces_table() const { return std::ranges::any_of(targets_, is_printed); }

std::optional<Path> Outputs::json_file() const {
  for (const OutputTarget& target : targets_) {
    if (target.write == write_result_json && is_replaceable(target)) return target.path;
  }
  return std::nullopt;
}

void Outputs::save_progress(const Result& result) {
  constexpr double bytes_for_each_call = 32 << 10;
  constexpr double bytes_for_each_second = 1 << 20;
  const double allowed = ++saves_asked_ * bytes_for_each_call +
                         Seconds(Clock::now() - start_).count() * bytes_for_each_second;
  Targets files;
  std::ranges::copy_if(targets_, std::back_inserter(files), [&](const OutputTarget& target) {
    return bytes_saved_[target.path] <= allowed && is_replaceable(target);
  });
  write_targets(files, [&](const OutputTarget& target) {
    std::string text = target.write(result);
    bytes_saved_[target.path] += static_cast<double>(text.size());
    return text;
  });
}

void Outputs::finish(const Result& result,
                     const std::function<Result(const Path&)>& for_file) const {
  // The files come first, since printing to a closed pipe ends the command.
  const auto failures = write_targets(targets_, [&](const OutputTarget& target) {
    return for_file ? target.write(for_file(target.path)) : target.write(result);
  });
  if (replaces_table()) {
    print(std::ranges::find_if(targets_, is_printed)->write(result));
    print(messages_printout(result, is_verbose_));
  } else {
    print(is_verbose_ ? full_printout(result) : short_printout(result));
  }
  if (!failures.empty()) throw RunError(fit_last("error", join(failures, "; ")));
}

void Outputs::conclude(std::string_view kind, std::string_view text) const {
  print_message(kind, fit_last(kind, text));
}

std::string Outputs::fit_last(std::string_view kind, std::string_view text) const {
  if (is_verbose_) return std::string(text);
  return cut_to_lines(text, closing_lines, std::string(kind) + ": ");
}

FlagGroup JsonOutput::flags() {
  return {
      "Output",
      {verbose_flag(is_verbose_),
       target_flag("--json", "Write the same as JSON; - is standard output, in place of the text",
                   {Content::json}, targets_)}};
}

void JsonOutput::check(const std::vector<Path>& inputs) const { check_targets(targets_, inputs); }

void JsonOutput::finish(const std::string& text, const std::string& json) const {
  const auto failures = write_targets(targets_, [&](const OutputTarget&) { return json; });
  print(std::ranges::any_of(targets_, is_printed) ? json : text);
  if (!failures.empty()) throw RunError(join(failures, "; "));
}

}  // namespace infermeter
