#include <array>
#include <csetjmp>
#include <cstdio>
#include <string>

// clang-format off: these need <cstdio> before them, and come in this order.
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "base/error.hpp"
#include "inputs/dataset/image.hpp"

namespace infermeter {
namespace {

// A progressive file has about ten. Each costs a pass over the image, however few bytes it has.
constexpr int max_scans = 200;

// JPEG files store the inks inverted.
std::vector<uint16_t> cmyk_to_rgb(const std::vector<uint16_t>& inks) {
  std::vector<uint16_t> pixels(inks.size() / 4 * 3);
  for (size_t at = 0; at < pixels.size(); ++at)
    pixels[at] = (inks[at / 3 * 4 + at % 3] * inks[at / 3 * 4 + 3] + 127) / 255;
  return pixels;
}

class JpegReader {
 public:
  JpegReader() {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = fail;
    errors_.emit_message = warn;
    progress_.progress_monitor = count_scans;
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&jpeg_); }

  Image read(std::string_view bytes, Decode part) {
    guarded([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_.progress = &progress_;
      jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
      jpeg_save_markers(&jpeg_, JPEG_APP0 + 1, UINT16_MAX);
      jpeg_read_header(&jpeg_, TRUE);
    });
    Image image{{jpeg_.image_height, jpeg_.image_width}, jpeg_.num_components};
    check_image_size(image.size);
    if (jpeg_.data_precision != 8 || jpeg_.out_color_space == JCS_UNKNOWN)
      throw InputError("the image is not an 8-bit grey, RGB or CMYK JPEG; convert it to PNG");
    const std::string tags = exif();
    if (part == Decode::pixels) read_pixels(image);
    if (image.channels == 4) image = {image.size, 3, cmyk_to_rgb(image.pixels)};
    return upright(std::move(image), tags);
  }

 private:
  std::string exif() const {
    for (jpeg_saved_marker_ptr marker = jpeg_.marker_list; marker != nullptr;
         marker = marker->next) {
      std::string data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.starts_with("Exif")) return data;
    }
    return {};
  }

  void read_pixels(Image& image) {
    std::vector<JSAMPLE> line(image.size.width * image.channels);
    image.pixels.reserve(image.size.height * line.size());
    guarded([&] {
      jpeg_start_decompress(&jpeg_);
      while (jpeg_.output_scanline < jpeg_.output_height) {
        JSAMPROW row = line.data();
        jpeg_read_scanlines(&jpeg_, &row, 1);
        append_row(line, image);
      }
      jpeg_finish_decompress(&jpeg_);
    });
  }

  // libjpeg leaves `steps` by a long jump, so they must own nothing.
  template <class Steps>
  void guarded(const Steps& steps) {
    if (setjmp(jump_) != 0)
      throw InputError("the image is " + fault() + "; replace it or remove it");
    steps();
  }

  std::string fault() {
    if (jpeg_.input_scan_number > max_scans)
      return "past the limit of " + std::to_string(max_scans) + " scans";
    if (errors_.msg_code == JWRN_JPEG_EOF) return "cut off";
    std::array<char, JMSG_LENGTH_MAX> text{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), text.data());
    return "damaged (" + std::string(text.data()) + ")";
  }

  static JpegReader& owner(j_common_ptr jpeg) {
    return *static_cast<JpegReader*>(jpeg->client_data);
  }
  static void fail(j_common_ptr jpeg) { std::longjmp(owner(jpeg).jump_, 1); }

  // libjpeg makes up the pixels that it cannot read, and only warns. These warnings lose none.
  static void warn(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    const bool is_harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                             code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !is_harmless) fail(jpeg);
  }

  static void count_scans(j_common_ptr jpeg) {
    if (owner(jpeg).jpeg_.input_scan_number > max_scans) fail(jpeg);
  }

  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf jump_{};
};

}  // namespace

Image decode_jpeg(std::string_view bytes, Decode part) { return JpegReader().read(bytes, part); }

}  // namespace infermeter
