#include <zip.h>

#include <memory>

#include "base/using_file.hpp"
#include "inputs/members.hpp"
#include "inputs/unpack.hpp"

namespace infermeter {
namespace {

constexpr size_t zip_piece_bytes = size_t{1} << 16U;
constexpr size_t pieces_between_releases = 64;

std::shared_ptr<zip_t> open_archive(const Blob& bytes) {
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
  zip_t* archive = source != nullptr ? zip_open_from_source(source, ZIP_RDONLY, nullptr) : nullptr;
  if (archive != nullptr) return {archive, zip_discard};
  zip_source_free(source);
  throw InputError("it is cut off, or is not a NumPy archive");
}

// An array in an archive, which it keeps open.
struct Entry {
  Blob bytes;
  std::shared_ptr<zip_t> archive;
  zip_stat_t stated;

  // It counts what really unpacks, since the size in the directory may be a lie.
  void unpack(const std::function<void(std::string_view)>& write) const {
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
        zip_fopen_index(archive.get(), stated.index, 0), zip_fclose);
    std::string piece(zip_piece_bytes, '\0');
    uint64_t size = 0;
    zip_int64_t got = file ? 1 : -1;
    for (size_t pieces = 1; got > 0 && size <= stated.size; ++pieces) {
      got = zip_fread(file.get(), piece.data(), piece.size());
      if (got > 0) write(std::string_view(piece).substr(0, got));
      if (got > 0) size += got;
      if (got <= 0 || pieces % pieces_between_releases == 0) bytes.release_pages();
    }
    if (got != 0 || size != stated.size) throw InputError("it is damaged or encrypted");
  }

  StoredArray load(Scratch* scratch) const {
    if (scratch == nullptr) {
      std::string unpacked;
      unpack([&](std::string_view piece) { unpacked += piece; });
      return locate_npy(Blob(std::move(unpacked)), ArraySize::one_input);
    }
    Spool spool(*scratch);
    unpack([&](std::string_view piece) { spool.write(piece); });
    return locate_npy(spool.finish());
  }
};

}  // namespace

std::vector<Member> list_archive(const Blob& bytes, Scratch* scratch) {
  Entry entry{bytes, open_archive(bytes), {}};
  uint64_t room = max_unpacked_bytes;
  std::vector<Member> members;
  for (zip_int64_t index = 0; index < zip_get_num_entries(entry.archive.get(), 0); ++index) {
    if (zip_stat_index(entry.archive.get(), index, 0, &entry.stated) != 0)
      throw InputError("it is damaged");
    std::string name = entry.stated.name;
    if (!name.ends_with(".npy") || name.starts_with("__MACOSX/")) continue;
    name.resize(name.size() - 4);
    if (scratch == nullptr && entry.stated.size > room)
      throw InputError("it unpacks to more than the limit of 4 GB");
    room -= std::min(room, entry.stated.size);
    const auto load = [=] {
      return at_place("in " + quote(name), [&] { return entry.load(scratch); });
    };
    // NumPy numbers the arrays that were saved with no names.
    members.push_back({name, number_after("arr_", name), load});
  }
  return members;
}

}  // namespace infermeter
