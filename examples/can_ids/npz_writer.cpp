#include "npz_writer.hpp"
#include "base/writing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <bit>

// The records are those of PKWARE's APPNOTE.TXT, always in their ZIP64 form. libzip would need to
// seek in the output, which an AtomicFile or a pipe cannot do.
namespace infermeter::can {
namespace {

static_assert(std::endian::native == std::endian::little, "values are written as they lie");

constexpr uint16_t zip64_version = 45;
constexpr uint32_t see_zip64 = 0xFFFFFFFF;
constexpr uint16_t first_of_january_1980 = 0x21;

/// The fields end to end, each as wide as its type.
template <class... Field>
std::string pack(Field... fields) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&fields), sizeof fields), ...);
  return bytes;
}

std::string npy_header(const StreamedArray& array) {
  constexpr size_t preamble_bytes = 10;
  std::string text = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({},)}}",
                                 array.type, fmt::join(array.shape, ", "));
  text.append(63 - (preamble_bytes + text.size()) % 64, ' ');
  text += '\n';
  return "\x93NUMPY" + pack(uint8_t{1}, uint8_t{0}, static_cast<uint16_t>(text.size())) + text;
}

/// What a member's own header and its entry in the directory have in common.
std::string shared_fields(uint32_t checksum, const std::string& name, const std::string& extra) {
  const uint16_t flags = 0, method = 0, time = 0;
  return pack(zip64_version, flags, method, time, first_of_january_1980, checksum, see_zip64,
              see_zip64, static_cast<uint16_t>(name.size()), static_cast<uint16_t>(extra.size()));
}

template <class... Size>
std::string zip64_extra(Size... sizes) {
  return pack(uint16_t{1}, uint16_t{8 * sizeof...(sizes)}, uint64_t{sizes}...);
}

/// Returns the member's entry for the directory.
std::string write_member(const StreamedArray& array, AtomicFile& out) {
  const auto contents = [&](const ByteSink& sink) {
    sink(npy_header(array));
    array.values(sink);
  };
  uint32_t checksum = 0;
  uint64_t size = 0;
  contents([&](std::string_view bytes) {
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    size += bytes.size();
  });

  const std::string name = array.name + ".npy";
  const std::string sizes = zip64_extra(size, size);
  const std::string place = zip64_extra(size, size, out.size());
  out.write("PK\3\4" + shared_fields(checksum, name, sizes) + name + sizes);
  contents([&](std::string_view bytes) { out.write(bytes); });

  const uint16_t comment_bytes = 0, disk = 0, internal_attributes = 0;
  const uint32_t external_attributes = 0;
  return "PK\1\2" + pack(zip64_version) + shared_fields(checksum, name, place) +
         pack(comment_bytes, disk, internal_attributes, external_attributes, see_zip64) + name +
         place;
}

void write_directory(const std::string& entries, uint64_t count, AtomicFile& out) {
  const uint64_t start = out.size(), size = entries.size(), record_bytes = 44;
  const uint32_t disk = 0, disks = 1;
  const uint16_t short_disk = 0, short_count = count, comment_bytes = 0;
  out.write(entries);
  out.write("PK\6\6" + pack(record_bytes, zip64_version, zip64_version, disk, disk, count, count,
                            size, start));
  out.write("PK\6\7" + pack(disk, start + size, disks));
  out.write("PK\5\6" + pack(short_disk, short_disk, short_count, short_count, see_zip64, see_zip64,
                            comment_bytes));
}

}  // namespace

void write_npz(const std::vector<StreamedArray>& arrays, AtomicFile& out) {
  std::string entries;
  for (const StreamedArray& array : arrays) entries += write_member(array, out);
  write_directory(entries, arrays.size(), out);
}

}  // namespace infermeter::can
