// The library starts the executable that was installed with it. Workers, signal handlers and
// runtimes then stay out of the caller's process, and so do the libraries that they need.

#include <dlfcn.h>
#include <fcntl.h>
#include <infermeter/infermeter.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <memory>
#include <sstream>
#include <vector>

#include "base/descriptor.hpp"
#include "base/json.hpp"

using infermeter::Descriptor;
using infermeter::Json;

struct InfermeterResult {
  int status = 3;
  std::string messages;
  std::string text;
  std::unique_ptr<Json> document;
};

namespace {

[[noreturn]] void fail(const std::string& what, int error = errno) {
  throw std::system_error(error, std::generic_category(), what);
}

std::string find_executable() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&find_executable), &library);
  std::error_code error;
  return std::filesystem::canonical(library.dli_fname, error).parent_path().parent_path() /
         "bin/infermeter";
}

// Found on loading, since the library's own path may be relative to a folder that the caller
// leaves.
const std::string executable = find_executable();

// Its number is above those of the standard streams, even where the caller has closed them.
Descriptor memory_file() {
  const Descriptor file(memfd_create("infermeter", MFD_CLOEXEC));
  Descriptor moved(file ? fcntl(file.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1);
  if (!moved) fail("cannot make a file in memory");
  return moved;
}

std::string read_all(const Descriptor& file) {
  std::ostringstream text;
  text << std::ifstream("/proc/self/fd/" + std::to_string(file.get())).rdbuf();
  return text.str();
}

int run_to_end(std::vector<const char*> words, const Descriptor& out, const Descriptor& errors) {
  words.push_back(nullptr);
  std::vector<const char*> variables = {"INFERMETER_END_WITH_PARENT=1"};
  for (char** entry = environ; *entry != nullptr; ++entry) variables.push_back(*entry);
  variables.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, out.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors.get(), STDERR_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, words[0], &actions, nullptr, const_cast<char* const*>(words.data()),
                  const_cast<char* const*>(variables.data()));
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail("cannot start " + executable + ", which belongs with the library", error);

  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) fail("cannot get the command's exit status; do not ignore SIGCHLD");
  }
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void run(const char* const* words, size_t count, InfermeterResult& result) {
  std::vector<const char*> command = {executable.c_str()};
  command.insert(command.end(), words, words + count);
  command.insert(command.end(), {"--json", "-"});
  const Descriptor out = memory_file();
  const Descriptor errors = memory_file();
  result.status = run_to_end(std::move(command), out, errors);
  result.messages = read_all(errors);
  std::string text = read_all(out);
  result.document = std::make_unique<Json>(Json::parse(text, nullptr, false));
  if (result.document->is_object()) {
    result.text = std::move(text);
  } else if (result.messages.empty()) {
    result.messages = "error: the command ended with status " + std::to_string(result.status) +
                      " and no result\n";
  }
}

const Json* find(const InfermeterResult* result, const char* pointer) {
  try {
    return result->document ? &result->document->at(Json::json_pointer(pointer)) : nullptr;
  } catch (const std::exception&) {
    return nullptr;
  }
}

}  // namespace

const char* infermeter_version() { return INFERMETER_VERSION; }

InfermeterResult* infermeter_run(const char* const* words, size_t count) {
  try {
    auto result = std::make_unique<InfermeterResult>();
    try {
      run(words, count, *result);
    } catch (const std::system_error& error) {
      result->messages = std::string("error: ") + error.what() + "\n";
    }
    return result.release();
  } catch (const std::exception&) {
    return nullptr;
  }
}

void infermeter_free(InfermeterResult* result) { delete result; }
int infermeter_status(const InfermeterResult* result) { return result->status; }
const char* infermeter_messages(const InfermeterResult* result) { return result->messages.c_str(); }
const char* infermeter_json(const InfermeterResult* result) { return result->text.c_str(); }

double infermeter_number(const InfermeterResult* result, const char* pointer) {
  const Json* value = find(result, pointer);
  if (value != nullptr && value->is_boolean()) return value->get<bool>() ? 1 : 0;
  return value != nullptr && value->is_number() ? value->get<double>() : NAN;
}

const char* infermeter_text(const InfermeterResult* result, const char* pointer) {
  const Json* value = find(result, pointer);
  return value != nullptr && value->is_string() ? value->get_ptr<const std::string*>()->c_str()
                                                : nullptr;
}

size_t infermeter_length(const InfermeterResult* result, const char* pointer) {
  const Json* value = find(result, pointer);
  return value != nullptr && value->is_array() ? value->size() : 0;
}
