#include "graph/onnx/wire.hpp"

#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"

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

const Nesting* nesting_of(Message outer, uint64_t tag) {
  const auto* found = std::ranges::find_if(nestings, [&](const Nesting& each) {
    return each.outer == outer && each.field == tag >> 3U;
  });
  return found != nestings.end() && (tag & 7U) == length_delimited ? found : nullptr;
}

Pieces as_field(uint64_t field, Pieces content) {
  std::string head;
  put_varint(head, field << 3U | length_delimited);
  put_varint(head, content.size);
  Pieces whole{Blob(std::move(head))};
  whole.add(std::move(content));
  return whole;
}

class Rewriter {
 public:
  explicit Rewriter(const Blob& file)
      : file_(file),
        in_(reinterpret_cast<const uint8_t*>(file.data()), static_cast<int>(file.size())) {}

  Pieces strip(Message kind, size_t end, int depth) {
    if (depth > max_depth) throw InputError("its subgraphs are nested more than 30 deep");
    return rewrite(end, [&](uint64_t tag, size_t size) -> std::optional<Pieces> {
      if ((tag & 7U) != length_delimited || size < large_tensor_bytes) return std::nullopt;
      if (const Nesting* nesting = nesting_of(kind, tag))
        return as_field(nesting->field, strip(nesting->inner, at() + size, depth + 1));
      if (kind != Message::tensor || !has(data_fields, tag >> 3U)) return std::nullopt;
      std::string entries;
      put_external_entry(entries, in_model_file_key, 1);
      put_external_entry(entries, "offset", at());
      put_external_entry(entries, "length", size);
      skip(size);
      return Pieces(Blob(std::move(entries)));
    });
  }

  Pieces restore(Message kind, size_t end, const std::vector<Blob>& data) {
    if (kind == Message::tensor) return restore_tensor(end, data);
    return rewrite(end, [&](uint64_t tag, size_t size) -> std::optional<Pieces> {
      const Nesting* nesting = nesting_of(kind, tag);
      if (nesting == nullptr || !contains(file_.view().substr(at(), size), held_back_location))
        return std::nullopt;
      return as_field(nesting->field, restore(nesting->inner, at() + size, data));
    });
  }

 private:
  // Goes through a message's fields. `replace` reads a field's payload and gives what stands for
  // the field, or reads nothing and gives nothing to keep it.
  Pieces rewrite(size_t end,
                 const std::function<std::optional<Pieces>(uint64_t, size_t)>& replace) {
    Pieces out;
    size_t copied = at();
    while (at() < end) {
      const size_t start = at();
      const uint64_t tag = varint(end);
      const size_t size = payload_size(tag, end);
      if (auto other = replace(tag, size)) {
        out.add(Pieces(file_.slice(copied, start - copied)));
        out.add(std::move(*other));
        copied = at();
      } else {
        skip(size);
      }
    }
    out.add(Pieces(file_.slice(copied, end - copied)));
    return out;
  }

  Pieces restore_tensor(size_t end, const std::vector<Blob>& data) {
    const Blob own = file_.slice(at(), end - at());
    skip(own.size());
    onnx::TensorProto tensor;
    if (!tensor.ParseFromString(own.view()) || tensor.external_data_size() < 2 ||
        tensor.external_data(0).value() != held_back_location)
      return Pieces(own);
    const Blob& bytes = data.at(parse_int(tensor.external_data(1).value()).value());
    tensor.clear_external_data();
    tensor.clear_data_location();
    Pieces out{Blob(tensor.SerializeAsString())};
    out.add(as_field(onnx::TensorProto::kRawDataFieldNumber, Pieces(bytes)));
    return out;
  }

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

void Pieces::add(Pieces more) {
  size += more.size;
  if (more.size > 0) append(blobs, std::move(more.blobs));
}

std::string strip_large_tensors(const Blob& file) {
  const Pieces pieces = Rewriter(file).strip(Message::model, file.size(), 0);
  std::string graph;
  graph.reserve(pieces.size);
  // Reading a piece of the file maps the pages around it again.
  constexpr size_t release_every_pieces = 256;
  for (size_t done = 0; const Blob& piece : pieces.blobs) {
    graph += piece.view();
    if (++done % release_every_pieces == 0) file.release_pages();
  }
  return graph;
}

Pieces restore_large_tensors(const Blob& model, const std::vector<Blob>& data) {
  return Rewriter(model).restore(Message::model, model.size(), data);
}

}  // namespace infermeter
