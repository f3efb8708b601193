#pragma once

// The one place that says which of a user's files an output may replace.

#include <string_view>
#include <vector>

#include "base/writing.hpp"
#include "sources/model_source.hpp"

namespace infermeter {

enum class Content {
  json,  ///< a result, a trace, or what another command prints with --json
  csv,
  markdown,
  html,
  onnx,
  checked_by_owner  ///< such as a profile, which is read before it is added to
};

/// Throws InputError unless `output` can be written, is none of the files `in_use`, and holds
/// nothing but earlier content of this kind.
void check_output_path(const Path& output, Content content, const std::vector<Path>& in_use);
/// Throws InputError if `-o OUTPUT NEXT` may be what a shell made of `-o *.onnx`, so that OUTPUT is
/// another of the user's models and was never meant to be replaced.
void check_not_from_pattern(const Path& output, const Path& next);
/// Looks again at what is there, since another command may have written it. Throws RunError.
void write_output(const Path& output, Content content, std::string_view bytes);

/// Whether a model that was made from `source` is saved with its weights in a second file.
bool keeps_weights_outside(const ModelSource& source, const Model& model);
/// Where the weights of a model go when they stay outside it. That is beside the file itself.
Path weights_path(const Path& model);
/// Throws InputError unless the weights of `model` can be written without harm to another model.
void check_weights_path(const Path& model, const std::vector<Path>& in_use);
/// Adds an ONNX file to the group, after its weights if they go outside.
void add_model(FileGroup& files, const Model& model, bool has_weights_outside, const Path& output);

}  // namespace infermeter
