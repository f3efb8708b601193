#include "backends/tvm/compiler.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "backends/tvm/artifact.hpp"
#include "backends/tvm/helper_files.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/scratch.hpp"
#include "base/text.hpp"
#include "base/writing.hpp"

namespace infermeter {
namespace {

using Words = std::vector<std::string>;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// The helper runs in a folder of its own.
std::string absolute_or_empty(const Path& path) {
  return path.empty() ? path : std::filesystem::absolute(path);
}

// Packages lie in PREFIX/lib/python3.N/site-packages. A prefix such as ~/.local has no Python of
// its own, and belongs to the one of that version on the path.
Path find_python(const Path& packages) {
  const Path versioned = packages.parent_path();
  Words folders = split(variable("PATH"), ":");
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

Words environment_with(const std::map<std::string, std::string>& changes) {
  Words entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!changes.contains(split(*entry, "=").front())) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : changes) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> pointers_to(const Words& words) {
  std::vector<char*> pointers(words.size() + 1, nullptr);
  std::ranges::transform(words, pointers.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  return pointers;
}

// Unlike a ChildProcess it stays in this process's group, so that whoever ends that group also ends
// the linker and the tuner's workers. Returns the wait status.
int run_in(const Path& folder, const Words& command, const Words& environment, const Path& log) {
  const Descriptor output(open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  const std::vector<char*> arguments = pointers_to(command);
  const std::vector<char*> variables = pointers_to(environment);
  const pid_t parent = getpid();
  const pid_t child = output ? fork() : -1;
  if (child < 0) throw RunError("cannot start TVM's compiler: " + errno_text());
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(output.get(), STDOUT_FILENO);
    dup2(output.get(), STDERR_FILENO);
    if (getppid() == parent && chdir(folder.c_str()) == 0) {
      execve(arguments[0], arguments.data(), variables.data());
    }
    _exit(127);
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

std::string failure(int status, const Path& python, const Path& log) {
  if (WIFSIGNALED(status)) {
    return fmt::format("TVM's compiler died ({}); {}", strsignal(WTERMSIG(status)),
                       WTERMSIG(status) == SIGKILL ? "it may have run out of memory"
                                                   : "use another --backend for this model");
  }
  const std::string last_line = split(trim(map_file(log).view()), "\n").back();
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
    const std::string others = variable("LD_LIBRARY_PATH");
    changes["LD_LIBRARY_PATH"] = library_folder.string() + (others.empty() ? "" : ":" + others);
  }
  const int status = run_in(folder, {python, "main.py", "request.json", "reply.json"},
                            environment_with(changes), folder / "log");
  if (status != 0) throw RunError(failure(status, python, folder / "log"));

  const Json reply = Json::parse(map_file(folder / "reply.json").view());
  if (reply.contains("refusal")) throw UnsupportedError(reply["refusal"].get<std::string>());
  if (library.empty()) return;
  write_tvm_artifact(targets.artifact, map_file(library), reply.at("description").dump());
}

}  // namespace infermeter
