#include "backends/tvm/options.hpp"

#include <fmt/format.h>

#include <set>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace infermeter {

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
    } else {
      options.warnings.push_back(fmt::format(
          "TVM has no option {}; it takes trials, database, mcpu and arch", quote(key)));
    }
  }
  if (!settings.op_libraries.empty()) {
    options.warnings.emplace_back("TVM takes no operator library, so it ignores --op-library");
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

}  // namespace infermeter
