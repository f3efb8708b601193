#include <isa-l/crc.h>
#include <zip.h>

#include <memory>

#include "base/signals.hpp"
#include "base/using_file.hpp"
#include "inputs/members.hpp"
#include "inputs/unpack.hpp"

namespace infermeter {
namespace {

using Sink = std::function<void(std::string_view)>;

[[noreturn]] void refuse_entry() { throw InputError("it is damaged or encrypted"); }

// An array in an archive, which it keeps open.
struct Entry {
  explicit Entry(Blob archive_bytes)
      : bytes(std::move(archive_bytes)),
        source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr)) {
    zip_t* opened = source != nullptr ? zip_open_from_source(source, ZIP_RDONLY, nullptr) : nullptr;
    if (opened == nullptr) {
      zip_source_free(source);
      throw InputError("it is cut off, or is not a NumPy archive");
    }
    archive = {opened, zip_discard};
  }

  auto open(zip_flags_t flags) const {
    std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
        zip_fopen_index(archive.get(), stated.index, flags), zip_fclose);
    if (!file || stated.encryption_method != ZIP_EM_NONE) refuse_entry();
    return file;
  }

  // libzip does not say where an entry lies, but reading its first byte shows it.
  Blob packed() const {
    const auto file = open(ZIP_FL_COMPRESSED);
    char first = 0;
    if (zip_fread(file.get(), &first, 1) != 1) return {};
    const auto start = static_cast<size_t>(zip_source_tell(source) - 1);
    if (start > bytes.size() || stated.comp_size > bytes.size() - start) refuse_entry();
    return bytes.slice(start, stated.comp_size);
  }

  // NumPy uses no other methods than these first two.
  void unpack_unchecked(const Sink& write) const {
    if (stated.comp_method == ZIP_CM_STORE) return packed().for_each_piece(write);
    if (stated.comp_method == ZIP_CM_DEFLATE) {
      inflate_stream(packed(), Packing::deflate, write);
      return;
    }
    const auto file = open(0);
    std::string piece(size_t{1} << 20U, '\0');
    for (zip_int64_t got = 0; (got = zip_fread(file.get(), piece.data(), piece.size())) > 0;) {
      write(std::string_view(piece).substr(0, got));
      bytes.release_pages();
    }
  }

  // It counts what really unpacks, since the size in the directory may be a lie.
  void unpack(const Sink& write) const {
    uint64_t size = 0;
    uint32_t checksum = 0;
    unpack_unchecked([&](std::string_view piece) {
      throw_if_interrupted();
      size += piece.size();
      if (size > stated.size) refuse_entry();
      checksum = crc32_gzip_refl(checksum, reinterpret_cast<const unsigned char*>(piece.data()),
                                 piece.size());
      write(piece);
    });
    if (size != stated.size || checksum != stated.crc) refuse_entry();
  }

  StoredArray load(Scratch* scratch) const {
    const ArraySize size = scratch != nullptr ? ArraySize::any : ArraySize::one_input;
    if (stated.comp_method == ZIP_CM_STORE) {
      unpack([](std::string_view) {});
      return locate_npy(packed(), size);
    }
    if (scratch == nullptr) {
      std::string unpacked;
      // Deflate packs no more tightly than this.
      unpacked.reserve(std::min(stated.size, std::min(stated.comp_size, bytes.size()) * 1032));
      unpack([&](std::string_view piece) { unpacked += piece; });
      return locate_npy(Blob(std::move(unpacked)), size);
    }
    Spool spool(*scratch);
    unpack([&](std::string_view piece) { spool.write(piece); });
    return locate_npy(spool.finish());
  }

  Blob bytes;
  zip_source_t* source;  // the archive owns it
  std::shared_ptr<zip_t> archive;
  zip_stat_t stated{};
};

}  // namespace

std::vector<Member> list_archive(const Blob& bytes, Scratch* scratch) {
  Entry entry(bytes);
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
