#pragma once

#include <map>
#include <string>

#include "base/files.hpp"
#include "base/writing.hpp"
#include "graph/core/model.hpp"

namespace infermeter {

struct ModelFile {
  Model model;
  Blob bytes;
  std::map<Path, Blob> external_files;
  std::string absence{};  ///< why some weights are hollow, where they were allowed to be
};

/// Work on the graph alone goes on without the weights' bytes, and must never run or save it.
enum class WeightBytes { needed, optional };

/// Reads an ONNX file's graph, with its functions inlined, and maps its weights without reading
/// them. Throws InputError with one line that names the file, the fault and the remedy.
ModelFile load_onnx(const Path& path);
/// The same for bytes in memory, taking external data from beside `path`.
ModelFile parse_onnx(const Blob& bytes, const Path& path,
                     WeightBytes weights = WeightBytes::needed);

/// Reads a serialised TensorProto, as in a `.pb` file. The name may be empty. Throws InputError.
std::pair<std::string, Tensor> parse_onnx_tensor(const Blob& bytes, const Path& path);

/// Where a tensor's bytes lie outside the graph.
struct ExternalRange {
  std::string location;  ///< empty for the model's own file
  int64_t offset = 0;
  int64_t length = 0;
};

/// A model's large tensors, streamed to one external-data file. Any number of variants of that
/// model, saved in the same folder, can share it.
class WeightFile {
 public:
  /// It leaves out what `base` holds, which must outlive it.
  WeightFile(const Model& model, const Path& path, const WeightFile* base = nullptr);
  /// Writes into a file that the caller commits.
  WeightFile(const Model& model, const Path& path, AtomicFile& file);

  static bool belongs_outside(const Tensor& tensor);
  /// Where this very tensor's bytes were written, if they were.
  std::optional<ExternalRange> place_of(const Tensor& tensor) const;

 private:
  struct Entry {
    Blob bytes;  // held so that no other tensor can come to have its address
    size_t offset;
  };
  void write(const Model& model, AtomicFile& file);

  Path path_;
  const WeightFile* base_ = nullptr;
  std::map<const char*, Entry> entries_;
};

/// Tensors that `weights` holds are referred to; the rest are inside.
void write_onnx(const Model& model, const WeightFile* weights, AtomicFile& file);
/// The same into a scratch file.
void save_onnx(const Model& model, const Path& path, const WeightFile* weights = nullptr);

}  // namespace infermeter
