#include <png.h>

#include "inputs/files.hpp"

namespace infermeter {

using namespace std::string_literals;

namespace {

std::string grey_png(char value, ImageSize size = {1, 1}) {
  return png_file(size, PNG_FORMAT_GRAY, std::string(size.height * size.width, value));
}

Image random_image(ImageSize size) {
  Random random(1);
  Image image{size, 3, std::vector<uint8_t>(size.height * size.width * 3)};
  for (uint8_t& pixel : image.pixels) pixel = random.next();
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
  EXPECT_TRUE(warns(named, "skipped 1 image in formats other"));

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
  EXPECT_TRUE(refuses({folder("flat"), save("l", "10.png 0\n9.png 1\n")}, {1, 1, 1},
                      "line 1 is for '10.png', but the image in that place is '9.png'"));
  const std::string digest = plain.digest();
  save("flat/9.png", grey_png(8));
  EXPECT_NE(plain.digest(), digest);
}

TEST_F(Images, EveryKindOfPixelBecomesRedGreenAndBlue) {
  const auto colour = [&](const std::string& file) {
    return values(open({save("a", file)}, {3, 1, 1}));
  };
  const Values rgb = {10, 20, 30};
  EXPECT_EQ(colour(png_file({1, 1}, PNG_FORMAT_RGB, "\x0A\x14\x1E")), rgb);
  EXPECT_EQ(colour(png_file({1, 1}, PNG_FORMAT_RGBA, "\x0A\x14\x1E\x05")), rgb);
  EXPECT_EQ(colour(png_file({1, 1}, PNG_FORMAT_RGB_COLORMAP, "\x01", "abc\x0A\x14\x1E")), rgb);
  EXPECT_EQ(colour(png_file({1, 1}, PNG_FORMAT_LINEAR_RGB, "\x01\x0A\x02\x14\x03\x1E")), rgb);
  EXPECT_EQ(colour(png_file({1, 1}, PNG_FORMAT_GA, "\x0A\x05")), (Values{10, 10, 10}));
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

// The expected pixels are Pillow's.
TEST(Resize, AveragesOverAllThatAPixelCovers) {
  const Image row{{1, 7}, 1, {0, 255, 10, 200, 30, 90, 250}};
  EXPECT_EQ(resize(row, {1, 3}).pixels, (std::vector<uint8_t>{111, 112, 134}));
  const Image column{{3, 1}, 1, {0, 255, 10}};
  EXPECT_EQ(resize(column, {7, 1}).pixels, (std::vector<uint8_t>{0, 36, 146, 255, 150, 45, 10}));
}

TEST_F(Images, SizesFollowTheRequestOrTheInput) {
  DataRequest request{save("sizes/a.png", png_file({1, 6}, PNG_FORMAT_GRAY, "\1\2\3\4\5\6"))};
  EXPECT_TRUE(warns(open(request, {1, 2, 2}), "resized 1 image to 2x2, which distorts 1"));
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
