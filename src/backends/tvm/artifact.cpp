#include "backends/tvm/artifact.hpp"

#include <elf.h>
#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/writing.hpp"

namespace infermeter {
namespace {

// The footer is the size of the description in decimal, the digest, and the mark.
constexpr size_t field_size = 16;
constexpr std::string_view mark = "infermeter-tvm-1";
constexpr size_t footer_size = 2 * field_size + mark.size();

std::string joint_digest(const Blob& library, std::string_view description) {
  return digest(Blob(digest(library).append(description)));
}

std::string machine() {
  utsname system{};
  uname(&system);
  return system.machine;
}

[[noreturn]] void refuse(const Path& path, std::string_view fault) {
  throw RunError(fmt::format("{} {}; make it with `infermeter compile --backend tvm`",
                             quote(path.string()), fault));
}

// Loading a library runs its code, and one that is cut short kills the loader.
std::pair<Blob, std::string_view> split_checked(const Path& path, const Blob& file) {
  const std::string_view bytes = file.view();
  if (!bytes.starts_with(ELFMAG)) refuse(path, "is not a TVM artifact, nor any shared library");
  if (bytes.size() < footer_size || !bytes.ends_with(mark)) {
    refuse(path, contains(bytes, "__tvm_ffi")
                     ? "is damaged, stripped, or a TVM library from another tool: it lacks the "
                       "description of its inputs"
                     : "is damaged, or a shared library that is not a TVM artifact");
  }
  const size_t end = bytes.size() - footer_size;
  const int64_t size = parse_int(bytes.substr(end, field_size)).value_or(-1);
  if (size >= 0 && std::cmp_less(size, end)) {
    const Blob library = file.slice(0, end - size);
    const std::string_view description = bytes.substr(library.size(), size);
    if (joint_digest(library, description) == bytes.substr(end + field_size, field_size)) {
      return {library, description};
    }
  }
  refuse(path, "is damaged: its contents do not match its digest");
}

std::vector<Port> read_ports(const Json& list) {
  return map_list(list, [](const Json& port) {
    const auto type = parse_element_type(port.at("type").get<std::string>());
    return Port{port.at("name"), type.value_or(ElementType::undefined), port.at("shape")};
  });
}

void check_processor(const Path& path, const TvmArtifact& artifact, const std::string& built_on) {
  const std::vector<std::string> words = split(read_system_file("/proc/cpuinfo"), " \t\n");
  std::vector<std::string> missing = artifact.cpu_flags;
  std::erase_if(missing, [&](const auto& flag) { return has(words, flag); });
  if (built_on != machine()) missing = {built_on};
  if (missing.empty()) return;
  throw UnsupportedError(
      fmt::format("{} needs instructions that this processor lacks ({}); compile it on this "
                  "machine, without the option tvm:mcpu",
                  quote(path.string()), join(missing, ", ")));
}

}  // namespace

void write_tvm_artifact(const Path& path, const Blob& library, std::string_view description) {
  AtomicFile file(path);
  file.write(library);
  file.write(description);
  file.write(fmt::format("{:0{}}{}{}", description.size(), field_size,
                         joint_digest(library, description), mark));
  file.commit();
}

TvmArtifact read_tvm_artifact(const Path& path) {
  const Blob file = map_file(path);
  const auto [library, description] = split_checked(path, file);
  try {
    const Json json = Json::parse(description);
    TvmArtifact artifact{
        .version = json.at("version"),
        .device = json.at("device"),
        .target = json.at("target"),
        .processor = json.at("processor"),
        .cpu_flags = json.at("cpu_flags"),
        .pipeline = json.at("pipeline"),
        .precision = json.at("precision"),
        .kernels_by_precision = json.at("kernels_by_precision"),
        .signature = {read_ports(json.at("inputs")), read_ports(json.at("outputs"))},
        .parallel = json.at("parallel")};
    for (const Json& call : json.value("calls", Json::array())) {
      artifact.calls.push_back({call.at("symbol"), call.at("values"), call.at("precision")});
    }
    check_processor(path, artifact, json.at("machine"));
    return artifact;
  } catch (const Json::exception& error) {
    refuse(path, "has a damaged description: " + json_error_text(error));
  }
}

}  // namespace infermeter
