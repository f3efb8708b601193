#include <png.h>
#include <zlib.h>

#include "inputs/files.hpp"

namespace infermeter {

using namespace std::string_literals;

namespace {

std::string grey_png(char value, ImageSize size = {1, 1}) {
  return png_file(size, PNG_FORMAT_GRAY, std::string(size.height * size.width, value));
}

Image random_image(ImageSize size) {
  Random random(1);
  Image image{size, 3, std::vector<uint16_t>(size.height * size.width * 3)};
  for (uint16_t& pixel : image.pixels) pixel = random.integer(0, UINT8_MAX);
  return image;
}

}  // namespace

class Images : public DataSetTest {
 protected:
  std::string folder(const std::string& name) const { return scratch.folder() / name; }
};

TEST_F(Images, FoldersGiveTheLabels) {
  save("named/dog/b.PNG", grey_png(3));
  save("named/dog/more/misnamed.jpg", grey_png(4));
  save("named/cat/z.png", grey_png(2));
  save("named/cat/no extension", grey_png(1));
  for (const char* other : {"cat/._z.png", "cat/notes.txt", ".cache/a.png", "cow/a.bmp"})
    save("named/"s + other, "other");
  std::filesystem::create_directory_symlink("..", folder("named/dog/up"));
  const DataSet named = open({folder("named")}, {1, 1, 1});
  EXPECT_EQ(values(named), (Values{1, 2, 3, 4}));
  EXPECT_EQ(labels(named), (Ints{0, 0, 2, 2}));
  EXPECT_EQ(named.class_names(), (std::vector<std::string>{"cat", "cow", "dog"}));
  EXPECT_TRUE(warns(named, "1 image in formats other"));
  EXPECT_TRUE(throws([&] { named.check_beyond_doubt(); }, "a.bmp'; convert them to PNG"));
  save("named/cow/a.png", grey_png(5));
  save("named/logo.svg", "other");
  open({folder("named")}, {1, 1, 1}).check_beyond_doubt();

  save("numbered/10/a.png", grey_png(1));
  save("numbered/9/a.png", grey_png(2));
  EXPECT_EQ(labels(open({folder("numbered")}, {1, 1, 1})), (Ints{10, 9}));
}

TEST_F(Images, AFlatFolderTakesItsLabelsFromAFile) {
  save("flat/10.png", grey_png(10));
  save("flat/9.png", grey_png(9));
  const DataSet plain = open({folder("flat")}, {1, 1, 1});
  EXPECT_FALSE(plain.has_labels());
  EXPECT_EQ(values(plain), (Values{9, 10}));
  EXPECT_EQ(labels(open({folder("flat"), save("l", "9.png 1\n10.png 0\n")}, {1, 1, 1})),
            (Ints{1, 0}));
  EXPECT_EQ(labels(open({folder("flat"), save("l", "10.png 0\n9.png 1\n")}, {1, 1, 1})),
            (Ints{1, 0}));
  EXPECT_TRUE(refuses({folder("flat"), save("l", "10.png 0\n8.png 1\n")}, {1, 1, 1},
                      "9.png', and names its samples as in '10.png'"));
  const std::string digest = plain.digest();
  save("flat/9.png", grey_png(8));
  EXPECT_NE(open({folder("flat")}, {1, 1, 1}).digest(), digest);
}

TEST_F(Images, EveryKindOfPixelBecomesRedGreenAndBlue) {
  const auto colour = [&](const std::string& file) {
    return values(open({save("a", file)}, {3, 1, 1}));
  };
  const Values rgb = {10, 20, 30};
  EXPECT_EQ(colour(png_file({1, 1}, PNG_FORMAT_RGB, "\x0A\x14\x1E")), rgb);
  EXPECT_EQ(colour(png_file({1, 1}, PNG_FORMAT_RGBA, "\x0A\x14\x1E\xFF")), rgb);
  EXPECT_EQ(colour(png_file({1, 1}, PNG_FORMAT_RGB_COLORMAP, "\x01", "abc\x0A\x14\x1E")), rgb);
  EXPECT_EQ(colour(png_file({1, 1}, PNG_FORMAT_LINEAR_RGB, "\x0A\x0A\x14\x14\x1E\x1E")), rgb);
  EXPECT_EQ(colour(png_file({1, 1}, PNG_FORMAT_GA, "\x0A\xFF")), (Values{10, 10, 10}));
  for (const std::string& file :
       {jpeg_file({{1, 1}, 3, {10, 20, 30}}), jpeg_file({{1, 1}, 3, {10, 20, 30}}, true),
        jpeg_file({{1, 1}, 4, {20, 40, 60, 128}})}) {
    for (size_t at = 0; at < 3; ++at) EXPECT_NEAR(colour(file).at(at), rgb[at], 1);
  }
  EXPECT_EQ(colour(jpeg_file({{1, 1}, 1, {77}})), (Values{77, 77, 77}));
}

TEST_F(Images, TheInputGivesTheLayout) {
  DataRequest request{save("a.png", png_file({2, 1}, PNG_FORMAT_RGB, "\x0A\x14\x1E\x28\x32\x3C"))};
  EXPECT_EQ(values(open(request, {3, 2, 1})), (Values{10, 40, 20, 50, 30, 60}));
  EXPECT_EQ(values(open(request, {2, 1, 3})), (Values{10, 20, 30, 40, 50, 60}));
  EXPECT_EQ(values(open(request, {1, 2, 1})), (Values{18, 48}));
  EXPECT_EQ(open(request, {-1, -1, 3}).inputs().at(0).shape, (Shape{2, 1, 3}));
  EXPECT_TRUE(refuses(request, {5, 2, 2}, "1 or 3 channels"));
  request.preparation = {.scale = 0.5, .mean = {15, 0, 0}, .bgr = true};
  EXPECT_EQ(values(open(request, {3, 2, 1})), (Values{0, 15, 10, 25, 5, 20}));
}

TEST_F(Images, LabelsFindTheImagesThatTheyName) {
  for (const int number : {1, 2, 10})
    save("val/img" + std::to_string(number) + ".png", grey_png(static_cast<char>(number)));
  for (
      const char* text :
      {"img2.png,1\nimg10.png,2\nimg1.png,0\n", "1,img2\n2,img10\n0,img1\n",
       "split,label,photo\nval,1,img2.png\nval,2,img10.png\nval,0,img1.png\n",
       ",image_id,breed\n0,img2,1\n1,img10,2\n2,img1,0\n",
       "photo,breed\nimg2.png,b\nimg10.png,c\nimg1.png,a\n", "id,label\n2,1\n10,2\n1,0\n",
       "train/img1.png 2\nval/img2.png 1\nval/img10.png 2\nval/img1.png 0\n",
       "file,label\nC:\\val\\img2.JPG,1\nC:\\val\\img10.png,2\nC:\\val\\img1.png,0\n",
       "image,a,b,c\nimg2,0,1,0\nimg10,0,0,1\nimg1,1,0,0\n",
       R"({"img2.png": 1, "img10.png": 2, "img1.png": 0})",
       R"([{"file": "img2.png", "label": 1}, {"file": "img10.png", "label": 2}, {"file": "img1.png", "label": 0}])"}) {
    const DataSet data = open({folder("val"), save("l", text)}, {1, 1, 1});
    EXPECT_EQ(values(data), (Values{1, 10, 2}));
    EXPECT_EQ(labels(data), (Ints{0, 2, 1})) << text;
    data.check_beyond_doubt();
  }
  EXPECT_TRUE(refuses({folder("val"), save("l", "img1 0\nimg1 1\nimg2 1\nimg10 2\n")}, {1, 1, 1},
                      "more than one sample"));
  const DataSet unnamed = open({folder("val"), save("l", "0\n1\n2\n")}, {1, 1, 1});
  EXPECT_TRUE(throws([&] { unnamed.check_beyond_doubt(); }, "by name but not by number"));
}

TEST_F(Images, AreTurnedAsTheirOrientationSays) {
  const std::vector<std::vector<uint16_t>> shown = {
      {1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1}, {4, 5, 6, 1, 2, 3},
      {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3}, {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
  const Image stored{{2, 3}, 1, shown.front()};
  const auto exif = [](char turn) {
    return "II*\0\x08\0\0\0\1\0\x12\1\3\0\1\0\0\0"s + turn + "\0\0\0\0\0\0\0"s;
  };
  for (char turn = 1; turn <= 8; ++turn) {
    EXPECT_EQ(upright(stored, exif(turn)).pixels, shown[turn - 1]);
    EXPECT_EQ(upright(stored, exif(turn)).size.height, turn < 5 ? 2 : 3);
  }
  const std::string file = jpeg_file(stored).insert(2,
                                                    "\xFF\xE1\0\x22"
                                                    "Exif\0\0"s +
                                                        exif(6));
  EXPECT_EQ(open({save("a.jpg", file)}, {1, -1, -1}).inputs().at(0).shape, (Shape{1, 3, 2}));
  const std::string chunk = "eXIf" + exif(6);
  const auto sum =
      __builtin_bswap32(crc32(0, reinterpret_cast<const Bytef*>(chunk.data()), chunk.size()));
  std::string png = png_file(stored.size, PNG_FORMAT_GRAY, "\1\2\3\4\5\6");
  png.insert(png.size() - 12,
             "\0\0\0\x1A"s + chunk + std::string(reinterpret_cast<const char*>(&sum), sizeof sum));
  EXPECT_EQ(decode_image(png, Decode::pixels).pixels, shown[5]);
}

TEST_F(Images, WhatIsTransparentShowsTheBackground) {
  DataRequest request{save("a.png", png_file({1, 3}, PNG_FORMAT_GA, "\x07\x00\x00\x33\x09\xFF"s))};
  EXPECT_EQ(values(open(request, {1, 1, 3})), (Values{255, 204, 9}));
  request.data = save("b.png", png_file({1, 3}, PNG_FORMAT_GA, "\x07\x00\xFF\x33\xFF\xFF"s));
  EXPECT_TRUE(throws([&] { values(open(request, {1, 1, 3})); }, "--background"));
  request.preparation.background = "black";
  EXPECT_EQ(values(open(request, {1, 1, 3})), (Values{0, 51, 255}));
}

TEST_F(Images, SixteenBitsAreKept) {
  DataRequest request{save("a.png", png_file({1, 2}, PNG_FORMAT_LINEAR_Y, "\x02\x01\xFF\xFF"))};
  const auto as = [&](ElementType type) {
    return values(open_for(request, {{"x", type, {1, 1, 2}}}));
  };
  EXPECT_EQ(as(ElementType::uint16), (Values{258, 65535}));
  EXPECT_EQ(as(ElementType::uint8), (Values{1, 255}));
  EXPECT_EQ(as(ElementType::float32), (Values{258.0F / 257, 255}));
  for (const double white : {255, 65535}) {
    request.preparation.scale = 1 / white;
    EXPECT_NEAR(as(ElementType::float32).front(), 258.0 / 65535, 1e-8);
  }
  request.preparation = {.pixel_bits = 16};
  EXPECT_EQ(as(ElementType::float32), (Values{258, 65535}));
}

// The expected pixels are Pillow's.
TEST(Resize, AveragesOverAllThatAPixelCovers) {
  const Image row{{1, 7}, 1, {0, 255, 10, 200, 30, 90, 250}};
  EXPECT_EQ(resize(row, {1, 3}).pixels, (std::vector<uint16_t>{111, 112, 134}));
  const Image column{{3, 1}, 1, {0, 255, 10}};
  EXPECT_EQ(resize(column, {7, 1}).pixels, (std::vector<uint16_t>{0, 36, 146, 255, 150, 45, 10}));
}

TEST_F(Images, SizesFollowTheRequestOrTheInput) {
  DataRequest request{save("sizes/a.png", png_file({1, 6}, PNG_FORMAT_GRAY, "\1\2\3\4\5\6"))};
  EXPECT_TRUE(throws([&] { open(request, {1, 2, 2}).check_beyond_doubt(); },
                     "pass --resize 2x2 to stretch"));
  open(request, {1, 2, 12}).check_beyond_doubt();
  request.preparation = {.crop = {1}};
  EXPECT_EQ(values(open(request, {1, -1, -1})), Values{3});
  EXPECT_TRUE(refuses(request, {1, 2, 2}, "--crop gives 1x1"));
  request.preparation = {.crop = {2}};
  EXPECT_TRUE(refuses(request, {1, 2, 2}, "too small to crop"));
  request.preparation = {.resize = {2}};
  EXPECT_EQ(open(request, {1, -1, -1}).inputs().at(0).shape, (Shape{1, 2, 12}));
  EXPECT_TRUE(warns(open(request, {1, 2, 2}), "cropped 1 image to 2x2"));
  request.preparation = {.resize = {9000}};
  EXPECT_TRUE(refuses(request, {1, 2, 2}, "past the limit of 100 million pixels"));
  save("sizes/b.png", grey_png(1));
  EXPECT_TRUE(refuses({folder("sizes")}, {1, -1, -1}, "b.png': it comes to 1x1"));
}

TEST_F(Images, ABrokenFileIsNamedAndNeverFilledIn) {
  const Image image = random_image({32, 32});
  const std::string png =
      png_file(image.size, PNG_FORMAT_RGB, std::string(image.pixels.begin(), image.pixels.end()));
  for (const std::string& file : {jpeg_file(image), jpeg_file(image, true), png}) {
    const DataSet data = open({save("cut.jpg", file.substr(0, file.size() * 3 / 4))}, {3, 8, 8});
    EXPECT_TRUE(throws([&] { values(data); }, "cut.jpg': the image is"));
    EXPECT_TRUE(throws([&] { values(data); }, "cut off"));
  }
  save("bad/cat/a.jpg", "<html>");
  EXPECT_TRUE(refuses({folder("bad")}, {3, 8, 8}, "a.jpg': it is not a PNG or JPEG"));
  save("bad/cat/a.jpg", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_TRUE(refuses({folder("bad")}, {3, 8, 8}, "git lfs pull"));
  save("none/a.txt", "");
  EXPECT_TRUE(refuses({folder("none")}, {3, 8, 8}, "no samples"));
}

TEST(ImageFiles, DamageIsRefusedOrGivesAWholeImage) {
  const auto read = [](const std::string& bytes) {
    const Image image = decode_image(bytes, Decode::pixels);
    EXPECT_EQ(std::ssize(image.pixels), image.size.height * image.size.width * image.channels);
  };
  const Image image = random_image({9, 9});
  for (const std::string& file : {jpeg_file(image), jpeg_file(image, true), grey_png(7, {9, 9})})
    EXPECT_GT(count_refusals(file, read), 100);
}

}  // namespace infermeter
