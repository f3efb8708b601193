#include "base/scratch.hpp"
#include "cli/outputs.hpp"
#include "support/helpers.hpp"

namespace infermeter {
namespace {

// Returns the bytes that were written while a file grew by `row_bytes` for each row.
double bytes_for_saving(size_t rows, size_t row_bytes) {
  static size_t size;
  static double written;
  const Scratch scratch;
  Outputs outputs;
  outputs.add({Content::json, scratch.folder() / "r.json", [](const Result&) {
                 written += static_cast<double>(size);
                 return std::string(size, ' ');
               }});
  written = 0;
  for (size = row_bytes; size <= rows * row_bytes; size += row_bytes) outputs.save_progress({});
  return written;
}

TEST(SavingProgress, ASmallFileIsSavedEachTime) { EXPECT_EQ(bytes_for_saving(4, 1000), 10'000); }

TEST(SavingProgress, ALargeFileCostsNoMoreThanItsRowsAndTheirTime) {
  const auto start = Clock::now();
  const double written = bytes_for_saving(300, 4000);
  EXPECT_LT(written, 300 * 40e3 + Seconds(Clock::now() - start).count() * bytes_per_mb);
}

}  // namespace
}  // namespace infermeter
