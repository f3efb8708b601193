#pragma once

#include "inputs/dataset/image_folder.hpp"
#include "inputs/dataset/labels.hpp"
#include "inputs/dataset/table.hpp"

namespace infermeter {

/// Adds the label in a cell, which is a number or a name.
void add_label(LabelWriter& writer, const Table& table, const CsvRow& row, size_t column);

/// Reads a text file with a label, a key and a label, or a one-hot row on each line. `column`, if
/// not empty, says where the label is. A key counts up, or is the name of the image in that place.
/// Throws InputError.
ClassLabels read_csv_labels(const Blob& text, const std::string& column, const ImageFolder* images,
                            Scratch& scratch);

}  // namespace infermeter
