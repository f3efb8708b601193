#include "backends/tvm/compiler.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "backends/tvm/artifact.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "base/scratch.hpp"
#include "base/text.hpp"
#include "base/writing.hpp"

namespace infermeter {
namespace {

using Words = std::vector<std::string>;

// The helper runs in a folder of its own.
std::string absolute_or_empty(const Path& path) {
  return path.empty() ? path : std::filesystem::absolute(path);
}

// Packages lie in PREFIX/lib/python3.N/site-packages. A prefix such as ~/.local has no Python of
// its own, and belongs to the one of that version on the path.
Path find_python(const Path& packages) {
  const Path versioned = packages.parent_path();
  Words folders = split(environment_variable("PATH"), ":");
  std::erase_if(folders, [](const std::string& folder) { return !folder.starts_with('/'); });
  Words names = {"python3"};
  if (versioned.filename().string().starts_with("python3")) {
    folders.insert(folders.begin(), versioned.parent_path().parent_path() / "bin");
    names.insert(names.begin(), versioned.filename());
  }
  for (const std::string& name : names) {
    for (const Path folder : folders) {
      if (access((folder / name).c_str(), X_OK) == 0) return folder / name;
    }
  }
  throw UnsupportedError("TVM compiles in Python, but there is no python3; put its own on PATH");
}

std::string failure(const Completion& ended, const Path& python) {
  const int status = ended.status;
  if (WIFSIGNALED(status)) {
    return fmt::format("TVM's compiler died ({}); {}", strsignal(WTERMSIG(status)),
                       WTERMSIG(status) == SIGKILL ? "it may have run out of memory"
                                                   : "use another --backend for this model");
  }
  const std::string last_line = split(trim(ended.output), "\n").back();
  return fmt::format("TVM's compiler failed in {}: {}", quote(python.string()),
                     last_line.empty() ? "it did not start" : printable(shorten(last_line, 400)));
}

std::string to_text(const Json& request) {
  try {
    return request.dump();
  } catch (const Json::exception&) {
    throw UnsupportedError("TVM needs the names of files and inputs in UTF-8; rename them");
  }
}

}  // namespace

TvmOptions read_tvm_options(const RuntimeSettings& settings) {
  constexpr int64_t most_trials = 1'000'000'000;  // MetaSchedule counts in 32 bits
  TvmOptions options;
  for (const auto& [key, value] : settings.options) {
    if (key == "trials") {
      options.trials = parse_int(value).value_or(-1);
      if (options.trials < 0 || options.trials > most_trials) {
        throw InputError(fmt::format("tvm:trials takes a count, such as 64, not {}", quote(value)));
      }
    } else if (key == "database") {
      options.database = value;
    } else if (key == "mcpu") {
      options.mcpu = value == "native" ? "" : value;
    } else if (key == "arch") {
      options.arch = value;
      if (!compute_capability(value)) {
        throw InputError(
            fmt::format("tvm:arch takes a CUDA architecture, such as sm_80, not {}", quote(value)));
      }
    }
  }
  return options;
}

std::optional<int64_t> compute_capability(std::string_view arch) {
  if (!arch.starts_with("sm_")) return std::nullopt;
  if (arch.ends_with('a') || arch.ends_with('f')) arch.remove_suffix(1);
  const auto number = parse_int(arch.substr(3));
  return number >= 10 ? number : std::nullopt;
}

std::string stored_schedules(const TvmOptions& options) {
  if (options.database.empty() || options.trials > 0) return "";
  std::set<std::string> digests;
  std::error_code absent;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(options.database, absent)) {
    if (entry.is_regular_file() && entry.file_size() > 0)
      digests.insert(digest(map_file(entry.path())));
  }
  return join({digests.begin(), digests.end()}, " ");
}

void compile_with_tvm(const Path& runtime_library, const Path& library_folder,
                      const SessionConfig& config, const TvmOptions& options,
                      const CompileTargets& targets) {
  const Path packages = runtime_library.parent_path().parent_path().parent_path();
  const Path python = find_python(packages);
  const Scratch scratch;
  const Path& folder = scratch.folder();
  const Path library = targets.artifact.empty() ? "" : folder / "model.so";
  for (const auto& [name, text] : tvm_helper_files()) write_file(folder / name, text);
  write_file(folder / "request.json",
             to_text({{"packages", packages.string()},
                      {"model", absolute_or_empty(config.model_path)},
                      {"shapes", config.input_shapes},
                      {"precision", config.precision},
                      {"device", config.device},
                      {"gpu_index", config.gpu.index},
                      {"threads", config.threads},
                      {"mcpu", options.mcpu},
                      {"arch", options.arch},
                      {"trials", options.trials},
                      {"database", absolute_or_empty(options.database)},
                      {"library", library.string()},
                      {"source_folder", absolute_or_empty(targets.source_folder)}}));

  std::map<std::string, std::string> changes = {{"TMPDIR", folder}};
  if (!library_folder.empty()) {
    const std::string others = environment_variable("LD_LIBRARY_PATH");
    changes["LD_LIBRARY_PATH"] = library_folder.string() + (others.empty() ? "" : ":" + others);
  }
  const Completion ended =
      run_to_end({python, "main.py", "request.json", "reply.json"}, folder, changes);
  if (ended.status != 0) throw RunError(failure(ended, python));

  const Json reply = Json::parse(map_file(folder / "reply.json").view());
  if (reply.contains("refusal")) throw UnsupportedError(reply["refusal"].get<std::string>());
  if (library.empty()) return;
  write_tvm_artifact(targets.artifact, map_file(library), reply.at("description").dump());
}

}  // namespace infermeter
