// The library starts the executable that was installed with it. Workers, signal handlers and
// runtimes then stay out of the caller's process, and so do the libraries that they need.

#include <dlfcn.h>
#include <fcntl.h>
#include <infermeter/infermeter.h>
#include <rapidjson/document.h>
#include <rapidjson/pointer.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cmath>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"

using infermeter::Descriptor;

struct InfermeterResult {
  int status = 3;
  std::string messages;
  std::string text;
  // Parsed when a field is first read, so a caller who only passes the JSON on never pays for it.
  mutable std::once_flag parsing;
  mutable rapidjson::Document document;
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
  struct stat facts{};
  if (fstat(file.get(), &facts) != 0) fail("cannot read the command's output");
  std::string text(facts.st_size, '\0');
  for (off_t done = 0; done < facts.st_size;) {
    const ssize_t got = pread(file.get(), &text[done], facts.st_size - done, done);
    if (got <= 0) fail("cannot read the command's output");
    done += got;
  }
  return text;
}

// A message's line goes on after two spaces, or after four where a word was split.
std::string unwrapped(std::string_view messages) {
  std::string text;
  while (!messages.empty()) {
    const bool splits_word = messages.starts_with("\n    ");
    const bool goes_on = messages.starts_with("\n  ");
    if (!splits_word) text += goes_on ? ' ' : messages.front();
    messages.remove_prefix(splits_word ? 5 : (goes_on ? 3 : 1));
  }
  return text;
}

// Their output is a page, a table or a script.
bool has_no_json(std::string_view command) {
  return command == "report" || command == "completion";
}

std::string as_document(const std::string& printed) {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer writer(buffer);
  writer.StartObject();
  writer.Key("text");
  writer.String(printed.data(), static_cast<rapidjson::SizeType>(printed.size()));
  writer.EndObject();
  return std::string(buffer.GetString()) + "\n";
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
  const bool prints_text = count > 0 && has_no_json(words[0]);
  if (!prints_text) command.insert(command.end(), {"--json", "-"});
  const Descriptor out = memory_file();
  const Descriptor errors = memory_file();
  result.status = run_to_end(std::move(command), out, errors);
  result.messages = unwrapped(read_all(errors));
  std::string text = read_all(out);
  if (prints_text && result.status == 0) text = as_document(text);
  // One that was killed may have been in the middle of its JSON.
  if (text.starts_with('{') && text.ends_with("}\n")) {
    result.text = std::move(text);
  } else if (result.messages.empty()) {
    result.messages = "error: the command ended with status " + std::to_string(result.status) +
                      " and no result\n";
  }
}

const rapidjson::Value* find(const InfermeterResult* result, const char* pointer) {
  std::call_once(result->parsing, [result] {
    result->document.Parse<rapidjson::kParseFullPrecisionFlag>(result->text.c_str());
  });
  const rapidjson::Pointer path(pointer);
  return path.IsValid() ? path.Get(result->document) : nullptr;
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
  const rapidjson::Value* value = find(result, pointer);
  if (value != nullptr && value->IsBool()) return value->GetBool() ? 1 : 0;
  return value != nullptr && value->IsNumber() ? value->GetDouble() : NAN;
}

const char* infermeter_text(const InfermeterResult* result, const char* pointer) {
  const rapidjson::Value* value = find(result, pointer);
  return value != nullptr && value->IsString() ? value->GetString() : nullptr;
}

size_t infermeter_length(const InfermeterResult* result, const char* pointer) {
  const rapidjson::Value* value = find(result, pointer);
  return value != nullptr && value->IsArray() ? value->Size() : 0;
}
