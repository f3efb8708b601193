#include "result/warning_kinds.hpp"
#include "support/helpers.hpp"

namespace infermeter {

TEST(Warnings, KeepTheirKindAndAreSaidOnce) {
  static constexpr WarningKind too_slow{"{} took {:.1f} s", "raise {}"};
  Record record;
  for (const double seconds : {2.0, 3.0, 2.0}) record.warn(too_slow, "loading", seconds, "--time");
  record.warn(warning::general, "{braces} stay");
  EXPECT_EQ(record.warnings.texts(),
            (std::vector<std::string>{"loading took 2.0 s; raise --time",
                                      "loading took 3.0 s; raise --time", "{braces} stay"}));
  EXPECT_EQ(record.warnings.begin()->kind, &too_slow);
}

}  // namespace infermeter
