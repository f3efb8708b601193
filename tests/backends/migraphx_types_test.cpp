#include "backends/migraphx/types.hpp"
#include "support/helpers.hpp"

namespace infermeter {
namespace {

// The bytes in a scalar of each type, by its number.
using ScalarSizes = std::vector<size_t>;
const ScalarSizes rocm_6_2 = {0, 1, 2, 4, 8, 1, 1, 2, 2, 4, 8, 4, 8, 1};
const ScalarSizes rocm_6_4 = {0, 1, 2, 4, 8, 1, 1, 2, 2, 4, 8, 4, 8, 1, 1, 1, 2, 1};
const ScalarSizes rocm_7_1 = {0, 1, 1, 2, 4, 8, 1, 1, 2, 2, 4, 8, 4, 8, 1, 1, 1, 2, 1};

MigraphxTypes types_of_release(const std::string& version, const ScalarSizes& sizes) {
  return choose_migraphx_types("libm.so", version, [&](mgx::TypeNumber type) {
    const auto number = static_cast<size_t>(type);
    return number < sizes.size() ? std::optional(sizes[number]) : std::nullopt;
  });
}

testing::AssertionResult refuses_release(const std::string& version, const ScalarSizes& sizes,
                                         const std::string& cause) {
  return throws<UnsupportedError>([&] { types_of_release(version, sizes); },
                                  "libm.so is MIGraphX " + version + ", " + cause);
}

}  // namespace

TEST(MigraphxNumbering, FollowsTheLibrary) {
  for (const char* version : {"2.12.0", "2.13.0"}) {
    const MigraphxTypes types = types_of_release(version, rocm_6_4);
    EXPECT_EQ(types.at(mgx::TypeNumber{3}), ElementType::float32);
    EXPECT_EQ(types.at(mgx::TypeNumber{16}), ElementType::bfloat16);
  }
  for (const char* version : {"2.14.0", "2.15.1", "2.30.0"}) {
    const MigraphxTypes types = types_of_release(version, rocm_7_1);
    EXPECT_EQ(types.at(mgx::TypeNumber{3}), ElementType::float16);
    EXPECT_EQ(types.at(mgx::TypeNumber{17}), ElementType::bfloat16);
    EXPECT_FALSE(types.contains(mgx::TypeNumber{1}));
  }
}

TEST(MigraphxNumbering, AReleaseBeforeBf16IsNotAskedForIt) {
  const MigraphxTypes types = types_of_release("2.10.0", rocm_6_2);
  EXPECT_EQ(types.at(mgx::TypeNumber{10}), ElementType::int64);
  EXPECT_FALSE(types.contains(mgx::TypeNumber{16}));
}

TEST(MigraphxNumbering, MustBeThatOfTheVersion) {
  EXPECT_TRUE(refuses_release("2.13.0", rocm_7_1, "but numbers its types as releases since 2.14"));
  EXPECT_TRUE(refuses_release("2.14.0", rocm_6_4, "but numbers its types as releases before 2.14"));
}

TEST(MigraphxNumbering, AnotherInsertionIsRefusedWhereverItIs) {
  for (int place = 1; place <= 17; ++place) {
    ScalarSizes sizes = rocm_7_1;
    sizes.insert(sizes.begin() + place, 1);
    EXPECT_TRUE(refuses_release("2.17.0", sizes, "but numbers its types in a way")) << place;
  }
}

TEST(MigraphxNumbering, AnUnknownVersionIsRefusedByName) {
  for (const char* version : {"2.9.0", "3.14.0", "2", "2.x"}) {
    EXPECT_TRUE(refuses_release(version, rocm_7_1, "whose interface"));
  }
}

}  // namespace infermeter
