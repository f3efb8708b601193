#include "graph/onnx/wire.hpp"

#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/error.hpp"
#include "base/lists.hpp"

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

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

void put_varint(std::string& out, uint64_t value) {
  std::array<uint8_t, 10> bytes{};
  out.append(bytes.data(), CodedOutputStream::WriteVarint64ToArray(value, bytes.data()));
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
  explicit Stripper(const Blob& file)
      : file_(file),
        in_(reinterpret_cast<const uint8_t*>(file.data()), static_cast<int>(file.size())) {}

  std::string copy(Message kind, size_t end, int depth) {
    if (depth > max_depth) throw InputError("its subgraphs are nested more than 30 deep");
    std::string out;
    while (at() < end) {
      const size_t start = at();
      const uint64_t tag = varint(end);
      const size_t size = payload_size(tag, end);
      const bool large = (tag & 7U) == length_delimited && size >= large_tensor_bytes;
      const uint64_t field = tag >> 3U;
      const auto* nesting = std::ranges::find_if(
          nestings, [&](const Nesting& n) { return n.outer == kind && n.field == field; });
      if (large && nesting != nestings.end()) {
        put_field(out, field, copy(nesting->inner, at() + size, depth + 1));
      } else if (large && kind == Message::tensor && has(data_fields, field)) {
        put_external_entry(out, in_model_file_key, 1);
        put_external_entry(out, "offset", at());
        put_external_entry(out, "length", size);
        skip(size);
      } else {
        out += file_.view().substr(start, at() + size - start);
        skip(size);
      }
    }
    return out;
  }

 private:
  size_t at() const { return in_.CurrentPosition(); }

  uint64_t varint(size_t end) {
    uint64_t value = 0;
    if (!in_.ReadVarint64(&value) || at() > end) fail(end == file_.size() && at() == end);
    return value;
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
    if (size > end - at()) fail(end == file_.size());
    return size;
  }

  // The kernel maps the pages around each one that is touched, which adds up over many tensors.
  void skip(size_t size) {
    if (!in_.Skip(static_cast<int>(size))) fail(true);
    if (at() - released_ < release_every_bytes) return;
    file_.slice(released_, at() - released_).release_pages();
    released_ = at();
  }

  [[noreturn]] void fail(bool ran_off_the_end) const {
    // Every exporter starts with field 1, the IR version.
    if (file_.view().front() != '\x08') throw InputError("it is not an ONNX model");
    if (ran_off_the_end) {
      throw InputError(
          fmt::format("it is cut off after {} bytes; download or copy it again", file_.size()));
    }
    throw InputError(fmt::format("it is damaged near byte {}; export or copy it again", at()));
  }

  const Blob& file_;
  CodedInputStream in_;
  size_t released_ = 0;
};

}  // namespace

std::string strip_large_tensors(const Blob& file) {
  return Stripper(file).copy(Message::model, file.size(), 0);
}

}  // namespace infermeter
