#include "graph/onnx/wire.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/error.hpp"

namespace infermeter {
namespace {

enum class Message { model, graph, node, attribute, tensor };

struct Nesting {
  Message outer;
  uint64_t field;
  Message inner;
};

// The paths from a model to its tensors, with the field numbers of onnx.proto.
constexpr auto nestings = std::to_array<Nesting>({
    {Message::model, 7, Message::graph},
    {Message::graph, 1, Message::node},
    {Message::graph, 5, Message::tensor},
    {Message::node, 5, Message::attribute},
    {Message::attribute, 5, Message::tensor},
    {Message::attribute, 6, Message::graph},
});

// float_data, raw_data and double_data: each holds plain little-endian elements.
constexpr std::array<uint64_t, 3> data_fields = {4, 9, 10};
constexpr uint64_t external_data_field = 13;
constexpr uint64_t length_delimited = 2;
constexpr int max_depth = 96;
constexpr size_t release_every_bytes = size_t{16} << 20U;

void put_varint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7U) out += static_cast<char>((value & 0x7FU) | 0x80U);
  out += static_cast<char>(value);
}

void put_field(std::string& out, uint64_t field, std::string_view bytes) {
  put_varint(out, field << 3U | length_delimited);
  put_varint(out, bytes.size());
  out += bytes;
}

void put_external_entry(std::string& out, std::string_view key, size_t value) {
  std::string entry;
  put_field(entry, 1, key);
  put_field(entry, 2, std::to_string(value));
  put_field(out, external_data_field, entry);
}

class Stripper {
 public:
  explicit Stripper(const Blob& file) : file_(file) {}

  std::string copy(Message kind, size_t end, int depth) {
    if (depth > max_depth) throw InputError("its subgraphs are nested more than 30 deep");
    std::string out;
    while (at_ < end) {
      const size_t start = at_;
      const uint64_t tag = varint(end);
      const size_t size = payload_size(tag, end);
      const bool large = (tag & 7U) == length_delimited && size >= large_tensor_bytes;
      const uint64_t field = tag >> 3U;
      const auto* nesting = std::ranges::find_if(
          nestings, [&](const Nesting& n) { return n.outer == kind && n.field == field; });
      if (large && nesting != nestings.end()) {
        put_field(out, field, copy(nesting->inner, at_ + size, depth + 1));
      } else if (large && kind == Message::tensor && std::ranges::count(data_fields, field) > 0) {
        put_external_entry(out, in_model_file_key, 1);
        put_external_entry(out, "offset", at_);
        put_external_entry(out, "length", size);
        skip(size);
      } else {
        out += file_.view().substr(start, at_ + size - start);
        skip(size);
      }
    }
    return out;
  }

 private:
  uint64_t varint(size_t end) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && at_ < end; shift += 7) {
      const auto byte = static_cast<unsigned char>(file_.view()[at_++]);
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    fail(at_ == file_.size());
  }

  // Reads a varint field whole, and otherwise up to the payload.
  size_t payload_size(uint64_t tag, size_t end) {
    if (tag >> 3U == 0) fail(false);
    uint64_t size = 0;
    // clang-format off
    switch (tag & 7U) {
      case 0: varint(end); break;
      case 1: size = 8; break;
      case length_delimited: size = varint(end); break;
      case 5: size = 4; break;
      default: fail(false);
    }
    // clang-format on
    if (size > end - at_) fail(end == file_.size());
    return size;
  }

  // The kernel maps the pages around each one that is touched, which adds up over many tensors.
  void skip(size_t size) {
    at_ += size;
    if (at_ - released_ < release_every_bytes) return;
    file_.slice(released_, at_ - released_).release_pages();
    released_ = at_;
  }

  [[noreturn]] void fail(bool ran_off_the_end) const {
    // Every exporter starts with field 1, the IR version.
    if (file_.view().front() != '\x08') throw InputError("it is not an ONNX model");
    if (ran_off_the_end) {
      throw InputError(
          fmt::format("it is cut off after {} bytes; download or copy it again", file_.size()));
    }
    throw InputError(fmt::format("it is damaged near byte {}; export or copy it again", at_));
  }

  const Blob& file_;
  size_t at_ = 0;
  size_t released_ = 0;
};

}  // namespace

std::string strip_large_tensors(const Blob& file) {
  return Stripper(file).copy(Message::model, file.size(), 0);
}

}  // namespace infermeter
