#include "inputs/files.hpp"

#include <jpeglib.h>
#include <png.h>
#include <zip.h>
#include <zlib.h>

#include <cstdlib>
#include <map>

#include "inputs/stored_array.hpp"

namespace infermeter {

Tensor counting(Shape shape, ElementType type) {
  return make_tensor(type, std::move(shape), [](int64_t i) { return static_cast<double>(i); });
}

std::string npy_file(std::string_view descr, const Shape& shape, std::string_view data,
                     bool column_major) {
  std::string header = "{'descr': '" + std::string(descr) + "', 'fortran_order': ";
  header += column_major ? "True, 'shape': (" : "False, 'shape': (";
  for (const int64_t size : shape) header += std::to_string(size) + ",";
  header += "), }\n";
  return std::string(npy_magic) + std::string{1, 0, static_cast<char>(header.size()), 0} + header +
         std::string(data);
}

std::string npy_file(const Tensor& tensor) {
  const std::string code(1, name_of(tensor.type).front());
  return npy_file("<" + code + std::to_string(traits(tensor.type).bits / 8), tensor.shape,
                  tensor.bytes.view());
}

std::string npz_file(const std::vector<std::pair<std::string, std::string>>& members,
                     bool deflated) {
  Scratch scratch;
  const Path path = scratch.new_path(".npz");
  zip_t* archive = zip_open(path.c_str(), ZIP_CREATE, nullptr);
  for (const auto& [name, bytes] : members) {
    const zip_int64_t index =
        zip_file_add(archive, (name + ".npy").c_str(),
                     zip_source_buffer(archive, bytes.data(), bytes.size(), 0), 0);
    zip_set_file_compression(archive, index, deflated ? ZIP_CM_DEFLATE : ZIP_CM_STORE, 0);
  }
  zip_close(archive);
  return std::string(map_file(path).view());
}

std::string idx_file(const Tensor& bytes) {
  std::string file{0, 0, 8, static_cast<char>(bytes.shape.size())};
  for (const int64_t size : bytes.shape) {
    for (const int shift : {24, 16, 8, 0}) file += static_cast<char>(size >> shift);
  }
  return file + std::string(bytes.bytes.view());
}

std::string gzipped(std::string_view bytes) {
  Scratch scratch;
  const Path path = scratch.new_path(".gz");
  gzFile file = gzopen(path.c_str(), "wb1");
  gzwrite(file, std::string(bytes).c_str(), bytes.size());
  gzclose(file);
  return std::string(map_file(path).view());
}

std::string png_file(ImageSize size, unsigned format, std::string_view pixels,
                     std::string_view palette) {
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(size.width),
                  .height = static_cast<png_uint_32>(size.height),
                  .format = format,
                  .colormap_entries = static_cast<png_uint_32>(palette.size() / 3)};
  std::string file(pixels.size() * 2 + 2000, '\0');
  size_t length = file.size();
  EXPECT_TRUE(png_image_write_to_memory(&image, file.data(), &length, 0,
                                        std::string(pixels).c_str(), 0,
                                        std::string(palette).c_str()));
  file.resize(length);
  return file;
}

std::string jpeg_file(const Image& image, bool progressive) {
  const std::map<int64_t, J_COLOR_SPACE> spaces = {{1, JCS_GRAYSCALE}, {3, JCS_RGB}, {4, JCS_CMYK}};
  jpeg_compress_struct jpeg{};
  jpeg_error_mgr errors{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_compress(&jpeg);
  unsigned char* bytes = nullptr;
  unsigned long length = 0;
  jpeg_mem_dest(&jpeg, &bytes, &length);
  jpeg.image_height = image.size.height;
  jpeg.image_width = image.size.width;
  jpeg.input_components = static_cast<int>(image.channels);
  jpeg.in_color_space = spaces.at(image.channels);
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, 100, TRUE);
  if (progressive) jpeg_simple_progression(&jpeg);
  jpeg_start_compress(&jpeg, TRUE);
  std::vector<uint8_t> pixels(image.pixels.begin(), image.pixels.end());
  for (int64_t row = 0; row < image.size.height; ++row) {
    JSAMPROW start = &pixels[row * image.size.width * image.channels];
    jpeg_write_scanlines(&jpeg, &start, 1);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  std::string file(bytes, bytes + length);
  std::free(bytes);
  return file;
}

}  // namespace infermeter
