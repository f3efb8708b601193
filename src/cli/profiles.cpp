#include "predict/catalog/profiles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/flags.hpp"
#include "cli/outputs.hpp"
#include "cli/profile_text.hpp"
#include "cli/values.hpp"
#include "predict/imports/importing.hpp"
#include "predict/profile_file.hpp"
#include "result/axes.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

struct Request {
  std::vector<std::string> operands;  // the words after the action
  std::optional<std::string> name;
  bool replaces = false;
  std::optional<Path> output;
  ImportRequest tables;
  JsonOutput json;
};

std::string kind_of(const NamedProfile& named) {
  return named.file.empty() ? "built-in" : "installed";
}

int finish_action(const Request& request, Screenful& screen, const std::vector<ShownProfile>& shown,
                  const Json& more, const Warnings& warnings = {}) {
  Json json = profile_json(shown);
  json.update(more);
  screen.add_warnings(warnings);
  screen.finish(request.json, format_json(json));
  return exit_ok;
}

// A damaged profile must not hide the others.
int list(const Request& request) {
  std::vector<ShownProfile> shown;
  std::vector<Path> files = installed_profiles();
  request.json.check(files);
  Warnings warnings;
  for (const NamedProfile& named :
       find_profiles(request.operands.empty() ? "*" : request.operands.front())) {
    try {
      shown.push_back({named.open(), kind_of(named)});
    } catch (const InputError& error) {
      warnings.add(warning::general, fmt::format("{}, or drop it with `profiles remove {}`",
                                                 error.what(), named.name));
    }
  }
  // A pattern asks for each of its profiles.
  const bool is_overview = request.operands.empty();
  Screenful screen(request.json.is_verbose(), is_overview ? 0 : shown.size());
  add_profile_list(screen, shown, is_overview && !screen.is_verbose());
  return finish_action(request, screen, shown, {{"warnings", warnings.texts()}}, warnings);
}

int show(const Request& request) {
  const std::vector<NamedProfile> known = find_profiles("*");
  std::vector<ShownProfile> shown;
  std::vector<Path> files;
  for (DeviceProfile& profile : open_profiles(request.operands, files)) {
    const auto named = std::ranges::find(known, profile.name, &NamedProfile::name);
    const bool is_named = named != known.end() && !has(files, Path(profile.name));
    shown.push_back({std::move(profile), is_named ? kind_of(*named) : "file"});
  }
  request.json.check(files);
  Screenful screen(request.json.is_verbose());
  add_profile_details(screen, shown);
  return finish_action(request, screen, shown, Json::object());
}

// Returns its file.
std::string install_as(Screenful& screen, const DeviceProfile& profile, const std::string& name,
                       bool replaces) {
  std::string file = install_profile(profile, name, replaces);
  screen.add("installed " + file, 4);
  screen.add("use it with --profile " + name);
  return file;
}

int install(const Request& request) {
  const std::string& source = request.operands.front();
  std::vector<Path> files;
  const std::vector<DeviceProfile> profiles = open_profiles({source}, files);
  if (profiles.size() != 1) {
    throw InputError(fmt::format("{} stands for {} profiles; install one at a time", quote(source),
                                 profiles.size()));
  }
  request.json.check(files);
  Screenful screen(request.json.is_verbose());
  std::vector<ShownProfile> shown = {{profiles.front(), "installed"}};
  const std::string name = request.name.value_or(Path(source).stem().string());
  const std::string file = install_as(screen, profiles.front(), name, request.replaces);
  shown.front().profile.name = name;
  return finish_action(request, screen, shown, {{"installed", file}});
}

// An import may be repeated, but a profile's other settings may exist nowhere else.
void check_holds_no_more(const Path& file, const DeviceProfile& imported, bool replaces) {
  const std::optional<DeviceProfile> old = load_profile_to_replace(file);
  const auto is_imported = [&](const Setting& setting) {
    return has(imported.settings, setting.label(), &Setting::label);
  };
  if (replaces || !old || (!old->machine && std::ranges::all_of(old->settings, is_imported)))
    return;
  throw InputError(quote(file.string()) +
                   " holds timings that this import would lose; write to another file, or replace "
                   "it with --force");
}

int import_tables(const Request& request) {
  if (!request.output && !request.name) {
    throw InputError("name the file to write with -o, or install the profile with --name");
  }
  ImportRequest tables = request.tables;
  tables.files.assign(request.operands.begin(), request.operands.end());
  auto [profile, files] = import_profile(tables);
  profile.name = request.output ? request.output->string() : *request.name;
  std::vector<Path> in_use = files;
  if (request.output) in_use.push_back(*request.output);
  request.json.check(in_use);
  std::optional<PathLock> lock;
  if (request.output) {
    check_output_path(*request.output, Content::checked_by_owner, files);
    lock.emplace(*request.output, announce_wait);
    check_holds_no_more(*request.output, profile, request.replaces);
  }
  Screenful screen(request.json.is_verbose());
  const Warnings warnings = profile.warnings;
  Json more = {{"output", nullptr}, {"installed", nullptr}, {"warnings", warnings.texts()}};
  if (request.name)
    more["installed"] = install_as(screen, profile, *request.name, request.replaces);
  if (request.output) {
    write_file(*request.output, write_profile(profile));
    screen.add("wrote " + quote(request.output->string()), 4);
    more["output"] = request.output->string();
  }
  const std::vector<ShownProfile> shown = {
      {std::move(profile), request.output ? "file" : "installed"}};
  screen.add_gap();
  add_profile_list(screen, shown);
  return finish_action(request, screen, shown, more, warnings);
}

int remove(const Request& request) {
  request.json.check(installed_profiles());
  const std::string file = remove_profile(request.operands.front());
  Screenful screen(request.json.is_verbose());
  screen.add("removed " + file, 4);
  return finish_action(request, screen, {}, {{"removed", file}});
}

struct Action {
  std::string_view name;
  std::string_view operands;  // as the help writes them
  size_t least;
  size_t most;
  std::string_view flags;  // those that it takes besides --json and -v, between spaces
  int (*run)(const Request&);
};

constexpr auto actions = std::to_array<Action>({
    {"list", "[PATTERN]", 0, 1, "", list},
    {"show", "P...", 1, SIZE_MAX, "", show},
    {"import", "FILE...", 1, SIZE_MAX, "-o --name --force --threads --device --backend",
     import_tables},
    {"install", "P", 1, 1, "--name --force", install},
    {"remove", "NAME", 1, 1, "", remove},
});

std::string usage_of(const Action& action) {
  return fmt::format("{} {}", action.name, action.operands);
}

class Profiles {
 public:
  std::vector<FlagGroup> flags() {
    const std::vector<std::string> usages = map_list(actions, usage_of);
    std::vector<FlagGroup> groups = {
        {"Action",
         {{"ACTION", "ACTION",
           "One of " + join(usages, ", ") + "; P is a profile's FILE, its name or a pattern",
           onto(words_)}}},
        {"Installing",
         {{"--name", "NAME", "The name to install the profile under (default: its file's name)",
           into(request_.name)},
          {"--force", "", "Replace a profile that has that name or file",
           turn_on(request_.replaces)}}},
        {"Importing",
         {{"-o,--output", "FILE", "The file to write an imported profile to",
           into(request_.output)},
          {"--threads", "N",
           "The threads that imported times were measured on, if the table does not say",
           count_into(request_.tables.threads, 1, max_threads)},
          {"--device", "WORDS", "The device that imported times were measured on",
           into(request_.tables.device)},
          {"--backend", "NAME", "The runtime that imported times were measured with",
           [this](Text text) { request_.tables.backend = lower(text); }}}},
        request_.json.flags()};
    note_uses(std::span(groups).subspan(1, groups.size() - 2), used_);
    return groups;
  }

  int run() {
    const auto names = map_list(actions, [](const Action& each) { return std::string(each.name); });
    const std::string name = read_choice("the action", words_.front(), join(names, ","));
    const Action& action = *std::ranges::find(actions, name, &Action::name);
    request_.operands.assign(words_.begin() + 1, words_.end());
    if (request_.operands.size() < action.least || request_.operands.size() > action.most) {
      throw InputError(fmt::format("write it as `profiles {}`", usage_of(action)));
    }
    std::ranges::sort(used_);
    for (const std::string& flag : used_) {
      if (!has(split(action.flags, " "), flag)) {
        throw InputError(fmt::format("`profiles {}` takes no {}; drop it", name, flag));
      }
    }
    return action.run(request_);
  }

 private:
  std::vector<std::string> words_;
  std::vector<std::string> used_;
  Request request_;
};

}  // namespace

Command profiles_command(const Context& /*context*/) {
  const auto job = std::make_shared<Profiles>();
  return {"profiles",
          "List, show, import and install device profiles",
          {"profiles list", "profiles show pixel4-1large-fp32",
           "profiles install laptop.json --name laptop", "profiles remove laptop",
           "profiles import SD710_threads_4_power_mode_0.pkl --name SD710"},
          job->flags(),
          [job] { return job->run(); }};
}

}  // namespace infermeter
