#include <zip.h>

#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"
#include "inputs/npy.hpp"

namespace infermeter {
namespace {

constexpr size_t piece_bytes = size_t{1} << 16U;
constexpr size_t pieces_between_releases = 64;

std::shared_ptr<zip_t> open_archive(const Blob& bytes) {
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
  zip_t* archive = source != nullptr ? zip_open_from_source(source, ZIP_RDONLY, nullptr) : nullptr;
  if (archive != nullptr) return {archive, zip_discard};
  zip_source_free(source);
  throw InputError("it is cut off, or is not a NumPy archive");
}

}  // namespace

NpzArchive::NpzArchive(Blob bytes) : bytes_(std::move(bytes)), archive_(open_archive(bytes_)) {
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive_.get(), 0); ++index) {
    zip_stat_t entry;
    if (zip_stat_index(archive_.get(), index, 0, &entry) != 0) throw InputError("it is damaged");
    std::string name = entry.name;
    if (name.ends_with('/') || name.starts_with("__MACOSX/")) continue;
    const bool is_npy = name.ends_with(".npy");
    if (is_npy) name.resize(name.size() - 4);
    members_.push_back({name, is_npy, entry.index, entry.size});
  }
}

// It counts what really unpacks, since the size in the directory may be a lie.
void NpzArchive::unpack(const Member& member,
                        const std::function<void(std::string_view)>& write) const {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(archive_.get(), member.index, 0), zip_fclose);
  std::string piece(piece_bytes, '\0');
  uint64_t size = 0;
  zip_int64_t got = file ? 1 : -1;
  for (size_t pieces = 1; got > 0 && size <= member.size; ++pieces) {
    got = zip_fread(file.get(), piece.data(), piece.size());
    if (got > 0) write(std::string_view(piece).substr(0, got));
    if (got > 0) size += got;
    if (got <= 0 || pieces % pieces_between_releases == 0) bytes_.release_pages();
  }
  if (got != 0 || size != member.size) throw InputError("it is damaged or encrypted");
}

std::vector<std::pair<std::string, Tensor>> parse_npz(const Blob& bytes) {
  const NpzArchive archive(bytes);
  uint64_t room = max_unpacked_bytes;
  for (const auto& member : archive.members()) {
    if (member.size > room) throw InputError("it unpacks to more than the limit of 4 GB");
    room -= member.size;
  }
  std::vector<std::pair<std::string, Tensor>> arrays;
  for (const auto& member : archive.members()) {
    try {
      std::string unpacked;
      archive.unpack(member, [&](std::string_view piece) { unpacked += piece; });
      arrays.emplace_back(member.name, parse_npy(Blob(std::move(unpacked))));
    } catch (const InputError& error) {
      throw InputError("in " + quote(member.name) + ": " + error.what());
    }
  }
  return arrays;
}

}  // namespace infermeter
