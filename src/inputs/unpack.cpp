#include "inputs/unpack.hpp"

#include <fmt/format.h>

#define ZLIB_CONST
#include <zlib.h>

#include <memory>

#include "base/decode_text.hpp"
#include "base/error.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr size_t piece_bytes = size_t{1} << 20U;
constexpr std::string_view gzip_magic = "\x1F\x8B";

Blob gunzip(const Blob& bytes, Scratch& scratch) {
  constexpr int with_gzip_header = MAX_WBITS + 16;
  z_stream stream{};
  if (inflateInit2(&stream, with_gzip_header) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> guard(&stream, inflateEnd);
  Spool spool(scratch);
  std::string piece(piece_bytes, '\0');
  for (size_t at = 0;;) {
    const std::string_view packed = bytes.view().substr(at, piece_bytes);
    stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
    stream.avail_in = static_cast<uInt>(packed.size());
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = static_cast<uInt>(piece.size());
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status == Z_BUF_ERROR) throw InputError("it is cut off; fetch it again");
    if (status != Z_OK && status != Z_STREAM_END) throw InputError("it is damaged; fetch it again");
    spool.write(std::string_view(piece).substr(0, piece.size() - stream.avail_out));
    at += packed.size() - stream.avail_in;
    bytes.release_pages();
    if (status != Z_STREAM_END) continue;
    // Another stream may follow, or padding.
    if (bytes.view().find_first_not_of('\0', at) == std::string_view::npos) return spool.finish();
    inflateReset(&stream);
  }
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
    bytes.release_pages();
  }
  return spool.finish();
}

}  // namespace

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
