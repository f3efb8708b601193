#include "backends/migraphx/mxr_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr int max_depth = 64;

struct PrecisionSign {
  std::string_view key;
  std::string_view part;  // of the text under that key
  std::string_view precision;
};

// From the narrowest. An int8 tensor alone may be mere data, so operators are the sign of int8.
constexpr auto precision_signs = std::to_array<PrecisionSign>({
    {"type", "fp8", "fp8"},
    {"name", "quant", "int8"},
    {"symbol_name", "quant", "int8"},
    {"type", "half_type", "fp16"},
    {"type", "bf16_type", "bf16"},
});

// The file is one MessagePack map. A general parser would copy every weight on its way through.
class Reader {
 public:
  Reader(std::string_view bytes, std::string_view name) : rest_(bytes), name_(name) {}

  MxrFacts read() {
    value("", "", 0);
    if (facts_.version.empty() || !rest_.empty()) refuse();
    if (narrowest_ != precision_signs.end()) facts_.precision = narrowest_->precision;
    return facts_;
  }

 private:
  // Reads a value that lies under `key`, within the top-level entry `section`. Returns its text.
  std::string_view value(std::string_view section, std::string_view key, int depth) {
    if (depth > max_depth) refuse();
    const auto tag = static_cast<unsigned>(number(1));
    const auto within = [tag](unsigned first, unsigned last) {
      return first <= tag && tag <= last;
    };
    if (within(0xa0, 0xbf) || within(0xd9, 0xdb)) {
      const std::string_view text = take(tag <= 0xbf ? tag - 0xa0 : number(1U << (tag - 0xd9)));
      note(section, key, text);
      return text;
    }
    if (within(0x80, 0x8f) || within(0xde, 0xdf)) {
      for (size_t n = tag <= 0x8f ? tag - 0x80 : number(2U << (tag - 0xde)); n > 0; --n) {
        const std::string_view entry = value("", "", depth + 1);
        value(depth == 0 ? entry : section, entry, depth + 1);
      }
    } else if (within(0x90, 0x9f) || within(0xdc, 0xdd)) {
      for (size_t n = tag <= 0x9f ? tag - 0x90 : number(2U << (tag - 0xdc)); n > 0; --n) {
        value(section, key, depth + 1);
      }
    } else if (within(0xc4, 0xc6)) {  // bytes
      take(number(1U << (tag - 0xc4)));
    } else if (within(0xca, 0xcb)) {  // floats
      take(4U << (tag - 0xca));
    } else if (within(0xcc, 0xd3)) {  // integers
      take(1U << (tag % 4));
    } else if (tag == 0xc1 || within(0xc7, 0xd8)) {  // extensions, which MIGraphX never writes
      refuse();
    }
    return {};
  }

  void note(std::string_view section, std::string_view key, std::string_view text) {
    if (section == "migraphx_version") facts_.version = text;
    if (section == "targets" && key == "name" && facts_.target.empty()) facts_.target = text;
    if (section != "modules") return;
    if (key == "name" && text == "hip::copy_from_gpu") facts_.offload_copy = true;
    if (key == "name" && text.ends_with("nonzero")) facts_.padded_operator = "NonZero";
    if (key == "name" && text == "nonmaxsuppression") facts_.padded_operator = "NonMaxSuppression";
    narrowest_ = std::find_if(precision_signs.begin(), narrowest_, [&](const PrecisionSign& sign) {
      return key == sign.key && contains(text, sign.part);
    });
  }

  std::string_view take(size_t size) {
    if (size > rest_.size()) refuse();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  size_t number(size_t width) {
    size_t big_endian = 0;
    for (const char byte : take(width)) big_endian = big_endian << 8 | static_cast<uint8_t>(byte);
    return big_endian;
  }

  [[noreturn]] void refuse() const {
    throw RunError(fmt::format("{} is damaged, or is no MIGraphX program; compile the model again",
                               quote(name_)));
  }

  std::string_view rest_;
  std::string_view name_;
  MxrFacts facts_;
  const PrecisionSign* narrowest_ = precision_signs.end();
};

}  // namespace

MxrFacts read_mxr_facts(std::string_view bytes, std::string_view name) {
  return Reader(bytes, name).read();
}

}  // namespace infermeter
