#include <zip.h>

#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/npy.hpp"

namespace infermeter {
namespace {

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

Archive open_archive(const Blob& bytes) {
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
  zip_t* archive = source != nullptr ? zip_open_from_source(source, ZIP_RDONLY, nullptr) : nullptr;
  if (archive != nullptr) return {archive, zip_discard};
  zip_source_free(source);
  throw InputError("it is cut off, or is not a NumPy archive");
}

// It grows with what really unpacks, since the size in the directory may be a lie.
std::string unpack(zip_t* archive, const zip_stat_t& entry) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(archive, entry.index, 0), zip_fclose);
  std::string bytes;
  std::string piece(size_t{1} << 16U, '\0');
  zip_int64_t got = file ? 1 : -1;
  while (got > 0 && bytes.size() <= entry.size) {
    got = zip_fread(file.get(), piece.data(), piece.size());
    if (got > 0) bytes.append(piece, 0, got);
  }
  if (got != 0 || bytes.size() != entry.size) throw InputError("it is damaged or encrypted");
  return bytes;
}

}  // namespace

std::vector<std::pair<std::string, Tensor>> parse_npz(const Blob& bytes) {
  const Archive archive = open_archive(bytes);
  std::vector<zip_stat_t> entries(zip_get_num_entries(archive.get(), 0));
  uint64_t room = max_unpacked_bytes;
  for (size_t index = 0; index < entries.size(); ++index) {
    if (zip_stat_index(archive.get(), index, 0, &entries[index]) != 0)
      throw InputError("it is damaged");
    if (entries[index].size > room) throw InputError("it unpacks to more than the limit of 4 GB");
    room -= entries[index].size;
  }
  std::vector<std::pair<std::string, Tensor>> arrays;
  for (const zip_stat_t& entry : entries) {
    std::string name = entry.name;
    if (name.ends_with('/') || name.starts_with("__MACOSX/")) continue;
    if (name.ends_with(".npy")) name.resize(name.size() - 4);
    try {
      arrays.emplace_back(name, parse_npy(Blob(unpack(archive.get(), entry))));
    } catch (const InputError& error) {
      throw InputError("in " + quote(name) + ": " + error.what());
    }
  }
  return arrays;
}

}  // namespace infermeter
