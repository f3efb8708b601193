#include <cmath>
#include <limits>

#include "inputs/files.hpp"

namespace infermeter {

using enum ElementType;
using Arrays = DataSetTest;

namespace {

const std::string three_labels = npy_file(make_int_list({2, 0, 1}));

int64_t mapped_kb() {
  const std::string status = read_system_file("/proc/self/status");
  return std::stoll(status.substr(status.find("RssFile:") + 8)) +
         std::stoll(status.substr(status.find("RssShmem:") + 9));
}

}  // namespace

TEST_F(Arrays, EveryContainerGivesTheSameSamples) {
  const Tensor pixels = counting({3, 2, 2}, uint8);
  const std::string idx = idx_file(pixels);
  for (const std::string& bytes :
       {npy_file(pixels), npy_file(counting({3, 4}, float64)), npy_file(counting({12}, int16)),
        npy_file(counting({3, 1, 1, 2, 2}, float16)), idx, gzipped(idx),
        gzipped(idx.substr(0, 9)) + gzipped(idx.substr(9)), npz_file({{"any", npy_file(pixels)}}),
        npz_file({{"x", npy_file(pixels)}}, false),
        std::string(R"({"x": [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]})")}) {
    const DataSet data = open({save("data", bytes)}, {1, 2, 2});
    EXPECT_EQ(values(data), values_of(pixels));
    EXPECT_EQ(values_of(data.read(Ints{2, 0}).at("x")), (Values{8, 9, 10, 11, 0, 1, 2, 3}));
    EXPECT_EQ(data.read(Ints{1}).at("x").shape, (Shape{1, 1, 2, 2}));
    EXPECT_FALSE(data.has_labels());
    EXPECT_TRUE(data.warnings().empty());
  }
}

TEST_F(Arrays, BigEndianColumnMajorArraysAreReadInBlocks) {
  const std::string small = {0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6};
  EXPECT_EQ(values(open({save("a", npy_file(">i2", {2, 3}, small, true))}, {3})),
            (Values{1, 3, 5, 2, 4, 6}));
  const int64_t rows = 140'000;
  const Tensor stored = counting({rows * 4}, int64);
  const DataSet data =
      open({save("b", npy_file("<i8", {rows, 2, 2}, stored.bytes.view(), true))}, {2, 2});
  EXPECT_EQ(to_ints(data.read(Ints{rows - 1}).at("x")),
            (Ints{rows - 1, 3 * rows - 1, 2 * rows - 1, 4 * rows - 1}));
}

TEST_F(Arrays, OpenSizesTakeTheDatasAndOneSampleNeedsNoAxis) {
  const auto shape = [&](const Shape& stored, const Shape& sample) {
    const DataSet data = open({save("a.npy", npy_file(counting(stored)))}, sample);
    EXPECT_EQ(data.size() * element_count(data.inputs().at(0).shape), element_count(stored));
    return data.read(every_index(data)).at("x").shape;
  };
  EXPECT_EQ(shape({5, 7}, {-1}), (Shape{5, 7}));
  EXPECT_EQ(shape({7}, {-1}), (Shape{1, 7}));
  EXPECT_EQ(shape({5, 6, 7}, {1, -1, -1}), (Shape{5, 1, 6, 7}));
  EXPECT_EQ(shape({3, 6, 7}, {3, 6, 7}), (Shape{1, 3, 6, 7}));
  EXPECT_EQ(shape({5, 6, 7}, {42}), (Shape{5, 42}));
  EXPECT_EQ(shape({5}, {}), (Shape{5}));
}

TEST_F(Arrays, ChannelsMoveByTransposingAndNothingIsScrambled) {
  const std::string path = save("a.npy", npy_file(counting({1, 2, 2, 3})));
  const DataSet first = open({path}, {3, 2, 2});
  EXPECT_EQ(values(first), (Values{0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11}));
  EXPECT_TRUE(warns(first, "transposed from NHWC to NCHW"));
  const DataSet last = open({path}, {2, 3, 2});
  EXPECT_EQ(values(last), (Values{0, 6, 1, 7, 2, 8, 3, 9, 4, 10, 5, 11}));
  EXPECT_TRUE(warns(last, "transposed from NCHW to NHWC"));
  EXPECT_TRUE(throws([&] { open({path}, {12}).check_beyond_doubt(); }, "--layout"));
  const Values unmoved = values_of(counting({12}));
  EXPECT_EQ(values(open({.data = path, .preparation = {.layout = "chw"}}, {12})), values(first));
  EXPECT_EQ(values(open({.data = path, .preparation = {.layout = "hwc"}}, {12})), unmoved);
  const std::string flat = save("flat.npy", npy_file(counting({1, 12})));
  EXPECT_EQ(values(open({.data = flat, .preparation = {.layout = "hwc"}}, {3, 2, 2})),
            values(first));
  EXPECT_EQ(values(open({.data = flat, .preparation = {.layout = "chw"}}, {3, 2, 2})), unmoved);
  EXPECT_TRUE(refuses({path}, {3, 4}, "is 1x2x2x3, but a sample is 3x4"));
  EXPECT_TRUE(refuses({save("b.npy", npy_file(counting({5, 2, 3})))}, {3, 2}, "a sample is 3x2"));
}

TEST_F(Arrays, GoToTheInputsOfTheirNames) {
  const std::vector<SampleSpec> inputs = {
      {"a", float32, {2}}, {"b", int64, {2}}, {"rate", int64, {}}};
  const std::string pairs = npy_file(counting({3, 2}));
  const DataSet data = open_for({save("a.npz", npz_file({{"b", pairs},
                                                         {"notes", npy_file("|O", {3}, "")},
                                                         {"rate", npy_file(counting({}))},
                                                         {"y", three_labels}}))},
                                inputs);
  ASSERT_EQ(data.inputs().size(), 2);
  EXPECT_EQ(values(data, "b"), (Values{0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(values(data, "rate"), (Values{0, 0, 0}));
  EXPECT_EQ(labels(data), (Ints{2, 0, 1}));
  EXPECT_TRUE(warns(data, "for no input: 'notes'"));

  const std::string lone = save("lone.npy", pairs);
  EXPECT_EQ(open_for({"b=" + lone}, inputs).inputs().at(0).name, "b");
  EXPECT_EQ(open_for({save("b.npy", pairs)}, inputs).inputs().at(0).name, "b");
  EXPECT_EQ(open_for({lone}, {inputs[0], {"state", float32, {9}}}).inputs().at(0).name, "a");
  const auto fails = [&](const std::string& argument, std::string_view part) {
    return throws([&] { open_for({argument}, inputs); }, part);
  };
  EXPECT_TRUE(fails(lone, "pass NAME=FILE with one of 'a' (2), 'b' (2)"));
  EXPECT_TRUE(fails("c=" + lone, "'c' in"));
  EXPECT_TRUE(fails(save("c.npz", npz_file({{"p", pairs}, {"q", pairs}})), "none is an input"));
  EXPECT_TRUE(fails(save("d.npz", npz_file({{"a", pairs}, {"b", npy_file(counting({1, 2}))}})),
                    "3 samples of 'a' but 1 of 'b'"));
}

TEST_F(Arrays, PreparationFindsTheChannels) {
  DataRequest request{.data = save("a.npy", npy_file(counting({1, 6}, uint8))),
                      .preparation = {.scale = 2, .mean = {0, 6}, .deviation = {1, 4}}};
  EXPECT_EQ(values(open(request, {2, 1, 3})), (Values{0, 2, 4, 0, 0.5, 1}));
  EXPECT_EQ(values(open(request, {1, 3, 2})), (Values{0, -1, 4, 0, 8, 1}));
  EXPECT_EQ(values(open_for(request, {{"x", float16, {2, 3}}})), (Values{0, 2, 4, 0, 0.5, 1}));
  EXPECT_TRUE(refuses(request, {6}, "--mean has 2 values"));
  EXPECT_TRUE(throws([&] { open_for(request, {{"x", int32, {6}}}); }, "floating-point inputs"));
  request.preparation = {.scale = 20000};
  EXPECT_TRUE(
      throws([&] { open_for(request, {{"x", float16, {6}}}); }, "holds 4, which once prepared"));
  request.preparation = {.deviation = {0}};
  EXPECT_TRUE(refuses(request, {6}, "--std holds 0"));
  request.preparation = {.resize = {8}};
  EXPECT_TRUE(refuses(request, {6}, "not to arrays"));
}

TEST_F(Arrays, IntegersStayExactOrAreRefused) {
  const Ints large = {1, (int64_t{1} << 53) + 1};
  const std::string path = save("a.npy", npy_file(make_int_tensor(uint64, {2, 1}, large)));
  EXPECT_EQ(to_ints(open_for({path}, {{"x", int64, {1}}}).read(Ints{0, 1}).at("x")), large);
  EXPECT_TRUE(throws([&] { open_for({path}, {{"x", int32, {1}}}); },
                     "sample 1 of 'x' holds 9007199254740993"));
}

TEST_F(Arrays, FaultsAreNamed) {
  const auto fails = [&](std::string_view bytes, std::string_view part) {
    return refuses({save("data", bytes)}, {2}, part);
  };
  const float infinity = std::numeric_limits<float>::infinity();
  EXPECT_TRUE(fails(npy_file(floats({2, 2}, {0, 0, 0, NAN})), "sample 1 of 'x' holds NaN"));
  EXPECT_TRUE(
      fails(npy_file(floats({2, 2}, {0, -infinity, 0, 0})), "sample 0 of 'x' holds infinity"));
  EXPECT_TRUE(fails(npy_file("<f4", {0, 2}, ""), "no samples"));
  EXPECT_TRUE(fails(npy_file("<f4", {int64_t{1} << 60, 2}, "1234"), "cut off"));
  EXPECT_TRUE(fails(npy_file("|O", {2}, ""), "pickled"));
  EXPECT_TRUE(fails("\x80\x04\x95", "pickled"));
  EXPECT_TRUE(fails("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"));
  EXPECT_TRUE(fails("", "it is empty"));
  const std::string idx = idx_file(counting({3, 2}, uint8));
  EXPECT_TRUE(fails(idx.substr(0, idx.size() - 1), "cut off"));
  EXPECT_TRUE(fails(idx + "x", "1 byte more"));
  EXPECT_TRUE(fails(gzipped(idx).substr(0, gzipped(idx).size() - 3), "cut off"));
  EXPECT_TRUE(fails(npz_file({{"labels", three_labels}}), "no samples"));
  EXPECT_TRUE(fails(npz_file({{"x", npy_file(counting({4, 2}))}, {"labels", three_labels}}),
                    "4 samples, but it holds 3 labels"));
}

TEST_F(Arrays, TheDigestFollowsSamplesLabelsAndPreparation) {
  const DataRequest plain{save("a.npy", npy_file(counting({3, 2}))), save("l", "0\n1\n2\n")};
  const std::string digest = open(plain, {2}).digest();
  EXPECT_EQ(open(plain, {2}).digest(), digest);
  EXPECT_NE(open({save("b.npy", npy_file(noise({3, 2}))), plain.labels}, {2}).digest(), digest);
  EXPECT_NE(open({plain.data, save("m", "0\n1\n1\n")}, {2}).digest(), digest);
  EXPECT_NE(open({plain.data, plain.labels, "", {.scale = 2}}, {2}).digest(), digest);
}

TEST_F(Arrays, AFileOfOverFourBillionElementsStaysOutOfMemory) {
  const int64_t length = int64_t{1} << 14;
  const int64_t count = (int64_t{5} << 30) / length;
  const std::string header = npy_file("|u1", {count, length}, "");
  const std::string path = save("sparse.npy", header);
  std::filesystem::resize_file(path, header.size() + count * length);
  const DataSet data = open_for({path}, {{"x", uint8, {length}}});
  ASSERT_EQ(data.size(), count);
  const int64_t before_kb = mapped_kb();
  for (int64_t step = 1; step <= 3000; ++step) data.read(Ints{step, count - step});
  EXPECT_LT(mapped_kb() - before_kb, 32 << 10);
}

TEST_F(Arrays, DamageIsRefusedOrGivesWholeSamples) {
  const auto read = [&](const std::string& bytes) {
    const DataSet data = open({save("data", bytes)}, {-1});
    const Tensor all = data.read(every_index(data)).at("x");
    EXPECT_EQ(all.bytes.size(), 4 * all.size());
    if (data.has_labels()) {
      EXPECT_EQ(std::ssize(labels(data)), data.size());
    }
  };
  const std::string idx = idx_file(counting({3, 4}, uint8));
  const std::string npy = npy_file(">f4", {3, 2}, std::string(24, 'A'), true);
  for (const std::string& bytes :
       {idx, gzipped(idx), npy, npz_file({{"x", npy}, {"y", three_labels}})})
    EXPECT_GT(count_refusals(bytes, read, 300), 100);
}

}  // namespace infermeter
