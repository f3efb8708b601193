#include "backends/migraphx/api.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <iostream>

#include "backends/migraphx/mxr_file.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "runtime/checks.hpp"
#include "runtime/gpu/gpu_runtime.hpp"

namespace infermeter {
namespace {

namespace fs = std::filesystem;

constexpr const char* library_name = "libmigraphx_c.so.3";

// MIGraphX reads ONNX with a protobuf of its own, whose symbols would otherwise be taken from this
// program's. AddressSanitizer forbids the flag that prevents it.
#ifdef __SANITIZE_ADDRESS__
constexpr int own_symbols_first = 0;
#else
constexpr int own_symbols_first = RTLD_DEEPBIND;
#endif

Path find_library(const std::string& named) {
  std::error_code error;
  if (!named.empty() && !fs::is_directory(named, error)) return fs::absolute(named);
  const Path home = named.empty() ? toolkit_folder(GpuApi::hip) : fs::absolute(named);
  for (const Path& folder : {home, home / "lib"}) {
    if (fs::exists(folder / library_name, error)) return folder / library_name;
  }
  if (named.empty()) return library_name;
  throw UnsupportedError(fmt::format("{} holds no {}", quote(named), library_name));
}

// `function: Error: file.cpp:12: function: reason` comes last, after any warnings.
std::string reason_in(std::string_view text) {
  constexpr std::string_view lead = ": Error: ";
  if (const size_t at = text.rfind(lead); at != text.npos) text.remove_prefix(at + lead.size());
  const size_t place_end = text.find(": ");
  if (place_end != text.npos && contains(text.substr(0, place_end), "pp:")) {
    text.remove_prefix(place_end + 2);
  }
  return one_line(text);
}

void open_library(const Path& file) {
  if (dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL | own_symbols_first) != nullptr) return;
  // The loader's message begins with what it could not open, which may be a dependency.
  std::string cause = dlerror();
  if (cause.starts_with(fmt::format("{}: cannot open", library_name))) {
    cause = fmt::format("{} was not found", library_name);
  }
  throw UnsupportedError(cause +
                         "; install ROCm's migraphx package, or pass --runtime migraphx=PATH");
}

// The library tells its version only in the files that it saves.
std::string read_version(const MigraphxApi& api) {
  Scratch scratch;
  const auto empty = api.make(api.program_destroy, api.program_create);
  const Blob bytes = api.serialize(empty.get(), scratch);
  try {
    return read_mxr_facts(bytes.view(), "").version;
  } catch (const RunError&) {
    throw UnsupportedError(fmt::format(
        "{} saved a program with no version that infermeter can read; make room in {}, or pass "
        "--runtime migraphx=PATH with another release",
        quote(api.library.path().string()), quote(scratch.folder().parent_path().string())));
  }
}

std::optional<size_t> scalar_size(const MigraphxApi& api, mgx::TypeNumber type) {
  try {
    const auto scalar = api.make(api.shape_destroy, api.shape_create_scalar, type);
    return api.get(api.shape_bytes, scalar.get());
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

}  // namespace

MigraphxMessages::MigraphxMessages() : earlier_(std::cerr.rdbuf(&text_)) {}

MigraphxMessages::~MigraphxMessages() { std::cerr.rdbuf(earlier_); }

void MigraphxMessages::fail(mgx::Status status) const {
  const std::string reason = reason_in(text_.view());
  throw_failure(
      "MIGraphX: " + (reason.empty() ? fmt::format("status {}", static_cast<int>(status)) : reason),
      {"unknown operator", "not support", "unsupported", "only support", "not implemented"});
}

Blob MigraphxApi::serialize(mgx::Program* program, Scratch& scratch) const {
  const Path path = scratch.new_path(".mxr");
  const auto options = make(file_options_destroy, file_options_create);
  call(save, program, path.c_str(), options.get());
  return map_file(path);
}

MigraphxApi load_migraphx(const std::string& named) {
  const Path file = find_library(named);
  open_library(file);
  MigraphxApi api{Library(file)};
  api.version = read_version(api);
  api.types = choose_migraphx_types(api.library.path(), api.version,
                                    [&](mgx::TypeNumber type) { return scalar_size(api, type); });
  return api;
}

}  // namespace infermeter
