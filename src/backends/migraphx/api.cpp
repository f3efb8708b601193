#include "backends/migraphx/api.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iostream>

#include "base/error.hpp"
#include "base/text.hpp"
#include "device/gpu_runtime.hpp"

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

}  // namespace

MigraphxMessages::MigraphxMessages() : earlier_(std::cerr.rdbuf(&text_)) {}

MigraphxMessages::~MigraphxMessages() { std::cerr.rdbuf(earlier_); }

void MigraphxMessages::fail(migraphx_status status) const {
  const std::string reason = reason_in(text_.view());
  const std::string message =
      "MIGraphX: " + (reason.empty() ? fmt::format("status {}", static_cast<int>(status)) : reason);
  constexpr std::array refusals = {"unknown operator", "not support", "unsupported", "only support",
                                   "not implemented"};
  const auto is_said = [text = lower(reason)](const char* words) { return contains(text, words); };
  if (std::ranges::any_of(refusals, is_said)) throw UnsupportedError(message);
  throw RunError(message);
}

MigraphxApi load_migraphx(const std::string& named) {
  const Path file = find_library(named);
  if (dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL | own_symbols_first) == nullptr) {
    throw UnsupportedError(fmt::format(
        "{}; install ROCm's migraphx package, or pass --runtime migraphx=PATH", dlerror()));
  }
  return {Library(file)};
}

}  // namespace infermeter
