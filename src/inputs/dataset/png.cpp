#include <png.h>

#include <string>

#include "base/error.hpp"
#include "inputs/dataset/image.hpp"

namespace infermeter {
namespace {

// It may follow the pixels, which libpng would have to decode to reach it.
std::string_view exif_chunk(std::string_view file) {
  for (const PngChunk& chunk : png_chunks(file)) {
    if (chunk.type == "eXIf") return chunk.data;
  }
  return {};
}

class PngReader {
 public:
  explicit PngReader(std::string_view bytes)
      : file_(bytes),
        rest_(bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail,
                                    [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {
    if (info_ == nullptr) throw RunError("cannot start libpng");
    png_set_read_fn(png_, this, supply);
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Image read(Decode part) {
    int passes = 0;
    bool is_plain = false;
    guarded([&] {
      // Text and profiles are of no use here, and may unpack to any size.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_read_info(png_, info_);
      is_plain = png_get_bit_depth(png_, info_) == 8 &&
                 png_get_color_type(png_, info_) != PNG_COLOR_TYPE_PALETTE &&
                 png_get_valid(png_, info_, PNG_INFO_tRNS) == 0;
      png_set_expand(png_);
      passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });
    Image image{{png_get_image_height(png_, info_), png_get_image_width(png_, info_)},
                png_get_channels(png_, info_)};
    check_image_size(image.size);
    if (png_get_bit_depth(png_, info_) == 16) image.white = UINT16_MAX;
    if (part == Decode::header || (is_plain && passes == 1 && read_plain_png_rows(file_, image)))
      return image;
    read_pixels(image, passes);
    return image;
  }

 private:
  void read_pixels(Image& image, int passes) {
    const size_t run = png_get_rowbytes(png_, info_);
    std::vector<png_byte> bytes(image.size.height * run);
    guarded([&] {
      for (int pass = 0; pass < passes; ++pass) {
        for (int64_t row = 0; row < image.size.height; ++row)
          png_read_row(png_, &bytes[row * run], nullptr);
      }
      png_read_end(png_, nullptr);
    });
    if (image.white == UINT8_MAX) return image.pixels.assign(bytes.begin(), bytes.end());
    image.pixels.resize(bytes.size() / 2);
    for (size_t at = 0; at < image.pixels.size(); ++at)
      image.pixels[at] = png_get_uint_16(&bytes[2 * at]);
  }

  // libpng leaves `steps` by a long jump, so they must own nothing.
  template <class Steps>
  void guarded(const Steps& steps) {
    if (setjmp(png_jmpbuf(png_)) != 0)
      throw InputError("the image is damaged (" + fault_ + "); replace it or remove it");
    steps();
  }

  static void fail(png_structp png, png_const_charp message) {
    static_cast<PngReader*>(png_get_error_ptr(png))->fault_ = message;
    png_longjmp(png, 1);
  }

  static void supply(png_structp png, png_bytep out, size_t size) {
    std::string_view& rest = static_cast<PngReader*>(png_get_io_ptr(png))->rest_;
    if (size > rest.size()) png_error(png, "it is cut off");
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(out), size));
  }

  std::string_view file_;
  std::string_view rest_;
  std::string fault_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

Image decode_png(std::string_view bytes, Decode part) {
  return upright(PngReader(bytes).read(part), exif_chunk(bytes));
}

}  // namespace infermeter
