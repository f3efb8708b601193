#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "inputs/dataset/image.hpp"
#include "inputs/dataset/reading.hpp"

namespace infermeter {
namespace fs = std::filesystem;
namespace {

constexpr auto other_image_extensions = std::to_array<std::string_view>(
    {".avif", ".bmp", ".dcm", ".dng", ".exr", ".gif", ".heic", ".heif", ".ico", ".jp2",  ".jxl",
     ".npy",  ".pbm", ".pgm", ".pnm", ".ppm", ".psd", ".svg",  ".tga",  ".tif", ".tiff", ".webp"});

bool is_whole_number(std::string_view text) {
  return text.find_first_not_of("0123456789") == std::string_view::npos && parse_int(text);
}

// Only names are held, since a path takes several times the memory.
struct Entries {
  std::vector<std::string> images;
  std::vector<std::string> folders;
  std::vector<std::string> unreadable;  // images in other formats
};

// A file beside an image of the same stem is its original or its mask, and no further sample.
void drop_companions(Entries& entries) {
  if (entries.unreadable.empty()) return;
  std::set<Path> stems;
  for (const std::string& name : entries.images) stems.insert(Path(name).stem());
  std::erase_if(entries.unreadable,
                [&](const std::string& name) { return stems.contains(Path(name).stem()); });
}

class Lister {
 public:
  explicit Lister(Scratch& scratch) : text_(scratch), spans_(scratch) {}

  static Entries list(const Path& folder) {
    Entries entries;
    std::error_code error;
    for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
      const std::string name = at->path().filename();
      if (name.starts_with('.') || name == "__MACOSX" || name == "__pycache__") continue;
      std::error_code unknown;
      if (at->is_directory(unknown)) {
        entries.folders.push_back(name);
      } else if (holds_image(*at)) {
        entries.images.push_back(name);
      } else if (has(other_image_extensions, lower(at->path().extension().string()))) {
        entries.unreadable.push_back(name);
      }
    }
    if (error)
      throw InputError(fmt::format("cannot list {}: {}", quote(folder.string()), error.message()));
    std::ranges::sort(entries.images);
    std::ranges::sort(entries.folders);
    std::ranges::sort(entries.unreadable);
    drop_companions(entries);
    return entries;
  }

  void add(const Path& image) {
    spans_.write_number<uint64_t>(text_.size());
    spans_.write_number<uint64_t>(image.native().size());
    text_.write(image.native());
    ++count_;
  }

  /// Adds the images in a folder and below it. A link back to a folder above is not followed.
  void add_tree(const Path& folder, std::vector<Path> above) {
    if (std::ranges::any_of(above, [&](const Path& path) { return same_file(path, folder); }))
      return;
    const Entries entries = list(folder);
    for (const std::string& name : entries.images) add(folder / name);
    note_unreadable(folder, entries.unreadable);
    above.push_back(folder);
    for (const std::string& name : entries.folders) add_tree(folder / name, above);
  }

  void note_unreadable(const Path& folder, const std::vector<std::string>& names) {
    if (other_formats_ == 0 && !names.empty()) first_other_ = folder / names.front();
    other_formats_ += std::ssize(names);
  }

  const Path& first_other() const { return first_other_; }
  int64_t count() const { return count_; }
  int64_t other_formats() const { return other_formats_; }
  ImageFolder finish() {
    return {text_.finish(), Array(Tensor{ElementType::int64, {count_, 2}, spans_.finish(), {}})};
  }

 private:
  // A file that is named as an image counts whatever it holds, so that a broken one is reported.
  static bool holds_image(const fs::directory_entry& entry) {
    const std::string extension = lower(entry.path().extension().string());
    if (has_image_extension(extension)) return true;
    std::error_code unknown;
    const bool is_readable =
        entry.is_regular_file(unknown) && access(entry.path().c_str(), R_OK) == 0;
    return is_readable && is_image(map_file(entry.path()).view());
  }

  Spool text_;
  Spool spans_;
  int64_t count_ = 0;
  int64_t other_formats_ = 0;
  Path first_other_;
};

std::optional<ClassLabels> add_classes(const Path& root, const std::vector<std::string>& folders,
                                       Lister& lister, Reading& reading) {
  const bool are_numbers = std::ranges::all_of(folders, is_whole_number);
  LabelWriter writer(reading.scratch, "sample");
  // Copies from two systems can leave one class in two folders, a Unicode form in each.
  std::map<std::string, size_t> places;
  std::vector<std::string> names;
  std::vector<std::string> empty;
  for (const std::string& folder : folders) {
    const size_t place = places.try_emplace(composed(folder), names.size()).first->second;
    if (place == names.size()) names.push_back(folder);
    const int64_t first = lister.count();
    lister.add_tree(root / folder, {root});
    if (lister.count() == first) empty.push_back(folder);
    const double label = are_numbers ? *parse_double(folder) : static_cast<double>(place);
    for (int64_t sample = first; sample < lister.count(); ++sample)
      writer.add_number(label, sample);
  }
  if (lister.count() == 0) return std::nullopt;
  ClassLabels labels = writer.finish();
  labels.folders = names;
  if (!are_numbers) labels.class_names = names;
  const auto is_split = [](const std::string& name) {
    return has(split("train val valid validation test", " "), lower(name));
  };
  if (reading.request.labels.empty() && std::ranges::all_of(names, is_split))
    reading.doubts.push_back("the folders " + quote_list(names) +
                             " are splits of a data set, not its classes; give one of them");
  if (!empty.empty()) reading.warnings.push_back("there are no images in " + quote_list(empty));
  return labels;
}

void add_flat(const Path& root, std::vector<std::string> names, Lister& lister) {
  const auto stem = [](std::string_view name) { return name.substr(0, name.rfind('.')); };
  if (std::ranges::all_of(names, is_whole_number, stem))
    std::ranges::stable_sort(names, {},
                             [&](std::string_view name) { return *parse_int(stem(name)); });
  for (const std::string& name : names) lister.add(root / name);
}

}  // namespace

Path ImageFolder::path(int64_t index) const {
  const auto span = to_ints(spans_.rows(std::span(&index, 1), 2));
  return text_.view(span[0], span[1]);
}

StoredSamples list_images(const Path& path, Reading& reading) {
  Lister lister(reading.scratch);
  if (std::error_code error; !fs::is_directory(path, error)) {
    lister.add(path);
    return {.images = lister.finish()};
  }
  Entries entries = Lister::list(path);
  std::optional<ClassLabels> labels = add_classes(path, entries.folders, lister, reading);
  if (!labels || !reading.request.labels.empty()) {
    add_flat(path, std::move(entries.images), lister);
    // At the top, an array is more likely the labels than an image.
    std::erase_if(entries.unreadable,
                  [](const std::string& name) { return name.ends_with(".npy"); });
    lister.note_unreadable(path, entries.unreadable);
  } else if (!entries.images.empty() || !entries.unreadable.empty()) {
    append(entries.images, entries.unreadable);
    reading.warnings.push_back(fmt::format("skipped {} in no class's folder: {}",
                                           plural(std::ssize(entries.images), "image"),
                                           quote_list(entries.images, 4)));
  }
  if (lister.count() == 0) {
    throw InputError(
        "it holds no samples; give a folder of PNG or JPEG images or of test_data_set_N folders, "
        "or a file");
  }
  if (lister.other_formats() > 0) {
    reading.doubts.push_back(
        fmt::format("{} in formats other than PNG and JPEG cannot be read, such as {}; convert "
                    "them to PNG, or move them out of the folder",
                    plural(lister.other_formats(), "image"), quote(lister.first_other().string())));
  }
  return {.images = lister.finish(), .labels = std::move(labels)};
}

}  // namespace infermeter
