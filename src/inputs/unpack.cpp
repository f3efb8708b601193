#include "inputs/unpack.hpp"

#include <fmt/format.h>
#include <isa-l/igzip_lib.h>

#include <future>
#include <memory>

#include "base/decode_text.hpp"
#include "base/error.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr size_t piece_bytes = size_t{1} << 20U;
constexpr std::string_view gzip_magic = "\x1F\x8B";

Blob gunzip(Blob bytes, Scratch& scratch) {
  Spool spool(scratch);
  // Another stream may follow, or padding.
  while (bytes.view().find_first_not_of('\0') != std::string_view::npos) {
    const size_t used =
        inflate_stream(bytes, Packing::gzip, [&](std::string_view piece) { spool.write(piece); });
    bytes = bytes.slice(used, bytes.size() - used);
  }
  return spool.finish();
}

Blob utf16_to_utf8(const Blob& bytes, Scratch& scratch) {
  const std::string mark(bytes.view().substr(0, 2));
  const size_t high_byte = mark == "\xFE\xFF" ? 0 : 1;
  Spool spool(scratch);
  for (std::string_view rest = bytes.view().substr(2); !rest.empty();) {
    const bool splits_a_pair =
        rest.size() > piece_bytes && (rest[piece_bytes - 2 + high_byte] & 0xFC) == 0xD8;
    const std::string_view piece = rest.substr(0, piece_bytes + (splits_a_pair ? 2 : 0));
    spool.write(decode_text(mark + std::string(piece)));
    rest.remove_prefix(piece.size());
    bytes.release_behind(bytes.size() - rest.size());
  }
  return spool.finish();
}

}  // namespace

size_t inflate_stream(const Blob& packed, Packing packing,
                      const std::function<void(std::string_view)>& write) {
  const auto stream = std::make_unique_for_overwrite<inflate_state>();
  isal_inflate_init(stream.get());
  stream->crc_flag = packing == Packing::gzip ? ISAL_GZIP : ISAL_DEFLATE;
  size_t at = 0;
  const auto unpack_into = [&](std::string& piece) {
    const std::string_view next = packed.view().substr(at, piece_bytes);
    // It only reads them.
    stream->next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(next.data()));
    stream->avail_in = next.size();
    stream->next_out = reinterpret_cast<uint8_t*>(piece.data());
    stream->avail_out = piece.size();
    if (isal_inflate(stream.get()) != ISAL_DECOMP_OK)
      throw InputError("it is damaged; fetch it again");
    if (next.empty() && stream->avail_out > 0 && stream->block_state != ISAL_BLOCK_FINISH)
      throw InputError("it is cut off; fetch it again");
    at += next.size() - stream->avail_in;
    packed.release_behind(at);
    return std::string_view(piece).substr(0, piece.size() - stream->avail_out);
  };
  // A small stream, of which a file may have thousands, needs only small pieces and no thread.
  std::string ready(size_t{1} << 16U, '\0');
  std::string other;
  std::string_view piece = unpack_into(ready);
  while (stream->block_state != ISAL_BLOCK_FINISH) {
    other.resize(piece_bytes);
    auto following = std::async(std::launch::async, unpack_into, std::ref(other));
    write(piece);
    piece = following.get();
    ready.swap(other);
  }
  write(piece);
  return at;
}

Spool::Spool(Scratch& scratch) : name_(scratch.new_path(".data")), file_(name_.path()) {
  std::error_code unknown;
  room_ = std::filesystem::space(scratch.folder(), unknown).available / 10 * 9;
}

void Spool::write(std::string_view bytes) {
  throw_if_interrupted();
  if (size() + bytes.size() > room_) {
    throw InputError(fmt::format(
        "it unpacks to more than the {} that the temporary folder can spare; set TMPDIR to a "
        "larger one",
        format_bytes(static_cast<double>(room_))));
  }
  file_.write(bytes);
}

Blob Spool::finish() {
  file_.commit(Durability::scratch);
  return map_file(name_.path());
}

void check_holds_data(std::string_view bytes) {
  if (bytes.empty()) throw InputError("it is empty");
  if (bytes.starts_with("version https://git-lfs"))
    throw InputError("it is a Git LFS pointer; run `git lfs pull`");
  if (bytes.size() > 2 && bytes[0] == '\x80' && bytes[1] >= 2 && bytes[1] <= 5) {
    throw InputError(
        "it holds pickled Python objects, which can run code and are never read; save it as .npz");
  }
}

Blob unwrap(Blob bytes, Scratch& scratch) {
  if (bytes.view().starts_with(gzip_magic)) bytes = gunzip(bytes, scratch);
  if (is_utf16(bytes.view())) bytes = utf16_to_utf8(bytes, scratch);
  check_holds_data(bytes.view());
  return bytes;
}

}  // namespace infermeter
