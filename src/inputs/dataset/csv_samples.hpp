#pragma once

#include <optional>
#include <vector>

#include "inputs/dataset/labels.hpp"
#include "inputs/dataset/reading.hpp"
#include "inputs/members.hpp"

namespace infermeter {

struct CsvSamples {
  std::vector<Member> members;  ///< a matrix for each input that is fed, under its name
  std::optional<ClassLabels> labels;
  int64_t rows = 0;
};

/// Reads a table with a sample in each row. Throws InputError, naming the line of a bad one.
CsvSamples read_csv_samples(const Blob& text, Reading& reading);

}  // namespace infermeter
