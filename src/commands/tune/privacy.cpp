#include "commands/tune/privacy.hpp"

#include <cctype>
#include <filesystem>

#include "base/json.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "result/result_json.hpp"

namespace infermeter {
namespace {

bool may_start_path(std::string_view text, size_t at) {
  if (text[at] != '/') return false;
  if (at == 0) return true;
  const auto before = static_cast<unsigned char>(text[at - 1]);
  return std::isalnum(before) == 0 && before < 128 && !contains("._-/", text.substr(at - 1, 1));
}

// Asking the file system finds the end of a folder whose name holds spaces or quotes.
size_t length_of_folders(std::string_view text) {
  std::error_code absent;
  size_t length = text.size() > 1 && std::filesystem::exists(text, absent) ? 1 : 0;
  for (size_t end = text.find('/', 1);
       end != std::string_view::npos && std::filesystem::is_directory(text.substr(0, end), absent);
       end = text.find('/', end + 1))
    length = end + 1;
  return length;
}

void remove_folders(Json& json) {
  if (json.is_string()) json = without_folders(json.get<std::string>());
  if (!json.is_structured()) return;
  for (Json& part : json) remove_folders(part);
}

void remove_warnings(Warnings& warnings, const Warnings& unwanted) {
  Warnings kept;
  for (const Warning& warning : warnings) {
    if (!has(unwanted, warning.text, &Warning::text)) kept.add(warning);
  }
  warnings = std::move(kept);
}

}  // namespace

std::string without_folders(std::string_view text) {
  std::string rest;
  for (size_t at = 0; at < text.size();) {
    const size_t folders = may_start_path(text, at) ? length_of_folders(text.substr(at)) : 0;
    at += folders;
    if (folders == 0) rest += text[at++];
  }
  return rest;
}

std::string public_result_json(Result result, const Warnings& about_data) {
  result.environment.host.clear();
  // A folder's name must read as it does on the disk, and not as a shell quotes it.
  result.command = replace_all(result.command, R"('\'')", "'");
  remove_warnings(result.warnings, about_data);
  for (Record& row : result.records) {
    remove_warnings(row.warnings, about_data);
    if (!row.reason.empty()) row.reason = "the reason is left out, as it could quote a sample";
    // A digest confirms a guess at a sample.
    row.fingerprint.clear();
    row.digests = {.model = row.digests.model};
    for (InputRecord& input : row.inputs) {
      input.digest.clear();
      if (input.values.starts_with("from ")) input.values = "from a file";
    }
    // Classes can be named after people.
    if (row.accuracy) row.accuracy->classes.clear();
  }
  Json json = Json::parse(write_result_json(result));
  remove_folders(json);
  return format_json(json);
}

}  // namespace infermeter
