#include "prepare/scoring/boxes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <optional>
#include <string>

#include "prepare/scoring/top_choices.hpp"

namespace infermeter {
namespace {

constexpr double least_confidence = 0.5;
constexpr double least_overlap = 0.5;
// More boxes than this are a grid of candidates, of which most are background.
constexpr int64_t most_finished_boxes = 300;
constexpr int64_t scored_row = 6;  // corners, a score and a class

// Where the reference's outputs hold their boxes. Ours are read in the same way.
struct BoxLayout {
  std::string boxes;
  std::string scores{};
  std::string labels{};
  bool has_corners = true;  // or else a centre and a size
  std::optional<int64_t> background{};
};

struct Box {
  std::array<double, 4> corners;
  double score;
  int64_t label;

  double area() const { return (corners[2] - corners[0]) * (corners[3] - corners[1]); }
};

bool overlaps(const Box& a, const Box& b) {
  double common = 1;
  for (size_t side = 0; side < 2; ++side) {
    common *= std::max(std::min(a.corners[side + 2], b.corners[side + 2]) -
                           std::max(a.corners[side], b.corners[side]),
                       0.0);
  }
  return a.label == b.label && common >= least_overlap * (a.area() + b.area() - common);
}

int64_t rows_of(const Tensor& boxes) { return boxes.size() / boxes.shape.back(); }

bool holds_in_rows(const Tensor& tensor, int64_t width, const std::function<bool(int64_t)>& test) {
  for (int64_t first = 0; first < tensor.size(); first += width) {
    if (!test(first)) return false;
  }
  return true;
}

bool is_share(double value) { return value >= 0 && value <= 1; }

bool holds_boxes(const std::string& name, const Tensor& tensor, bool suppresses) {
  if (!is_floating(tensor.type) || tensor.shape.size() < 2) return false;
  if (tensor.shape.back() == 4) return suppresses || mentions(name, "box");
  return tensor.shape.back() == scored_row && (suppresses || tensor.shape.size() == 3) &&
         holds_in_rows(tensor, scored_row, [&](int64_t first) {
           const double label = value_at(tensor, first + 5);
           return is_share(value_at(tensor, first + 4)) && label == std::floor(label);
         });
}

// A score for each box and class, with either as the last axis.
double score_at(const Tensor& scores, int64_t rows, int64_t row, int64_t label) {
  const int64_t classes = scores.size() / rows;
  const bool is_by_box = scores.shape.empty() || scores.shape.back() == classes;
  return value_at(scores, is_by_box ? row * classes + label : label * rows + row);
}

std::optional<int64_t> find_background(const Tensor& scores, int64_t rows) {
  for (int64_t label = 0; rows > most_finished_boxes && label < scores.size() / rows; ++label) {
    int64_t confident = 0;
    for (int64_t row = 0; row < rows; ++row)
      confident += score_at(scores, rows, row, label) >= least_confidence ? 1 : 0;
    if (2 * confident > rows) return label;
  }
  return std::nullopt;
}

std::optional<BoxLayout> find_layout(const TensorMap& outputs, bool suppresses) {
  const auto found = std::ranges::find_if(outputs, [&](const auto& output) {
    return holds_boxes(output.first, output.second, suppresses);
  });
  if (found == outputs.end() || found->second.size() == 0) return std::nullopt;
  const Tensor& boxes = found->second;
  const int64_t rows = rows_of(boxes);
  BoxLayout layout{found->first};
  layout.has_corners = holds_in_rows(boxes, boxes.shape.back(), [&](int64_t first) {
    return !(value_at(boxes, first + 2) < value_at(boxes, first)) &&
           !(value_at(boxes, first + 3) < value_at(boxes, first + 1));
  });
  if (boxes.shape.back() == scored_row) return layout;
  for (const auto& [name, tensor] : outputs) {
    if (name == layout.boxes || tensor.size() == 0 || tensor.size() % rows != 0) continue;
    if (tensor.size() == rows && (is_integer(tensor.type) || mentions(name, "label class")) &&
        !mentions(name, "num count score")) {
      layout.labels = name;
    } else if (is_floating(tensor.type) && (suppresses || mentions(name, "score conf prob")) &&
               holds_in_rows(tensor, 1,
                             [&](int64_t at) { return is_share(value_at(tensor, at)); })) {
      layout.scores = name;
      layout.background = find_background(tensor, rows);
    }
  }
  // Without scores, only the graph's own suppression shows that the boxes are finds.
  return layout.scores.empty() && !suppresses ? std::nullopt : std::optional(layout);
}

std::vector<Box> confident_boxes(const TensorMap& outputs, const BoxLayout& layout) {
  const auto output = [&](const std::string& name) {
    const auto found = outputs.find(name);
    return found != outputs.end() && is_numeric(found->second.type) ? &found->second : nullptr;
  };
  const Tensor* boxes = output(layout.boxes);
  const Tensor* scores = output(layout.scores);
  const Tensor* labels = output(layout.labels);
  if (boxes == nullptr || boxes->shape.empty() || boxes->shape.back() < 4) return {};
  const int64_t rows = rows_of(*boxes);
  const int64_t width = boxes->shape.back();
  std::vector<Box> found;
  for (int64_t row = 0; row < rows; ++row) {
    const auto at = [&](int64_t column) { return value_at(*boxes, row * width + column); };
    Box box{{at(0), at(1), at(2), at(3)}, 1, 0};
    if (!layout.has_corners)
      box.corners = {at(0) - at(2) / 2, at(1) - at(3) / 2, at(0) + at(2) / 2, at(1) + at(3) / 2};
    if (width == scored_row) box = {box.corners, at(4), int_at(*boxes, row * width + 5)};
    if (labels != nullptr && row < labels->size()) box.label = int_at(*labels, row);
    const int64_t classes = scores != nullptr ? scores->size() / rows : 1;
    for (int64_t label = 0; label < classes; ++label) {
      if (scores != nullptr) box.score = score_at(*scores, rows, row, label);
      if (classes > 1) box.label = label;
      if (label != layout.background && box.score >= least_confidence && box.area() > 0)
        found.push_back(box);
    }
  }
  return found;
}

// The most confident of each cluster.
std::vector<Box> without_repeats(std::vector<Box> boxes) {
  std::ranges::stable_sort(boxes, std::greater(), &Box::score);
  std::vector<Box> kept;
  for (const Box& box : boxes) {
    if (std::ssize(kept) == most_finished_boxes) break;
    if (std::ranges::none_of(kept, [&](const Box& other) { return overlaps(box, other); }))
      kept.push_back(box);
  }
  return kept;
}

}  // namespace

BoxMatch match_boxes(const TensorMap& got, const TensorMap& want, bool suppresses) {
  const std::optional<BoxLayout> layout = find_layout(want, suppresses);
  if (!layout) return {};
  std::vector<Box> ours = without_repeats(confident_boxes(got, *layout));
  BoxMatch match;
  for (const Box& wanted : without_repeats(confident_boxes(want, *layout))) {
    ++match.wanted;
    const auto twin =
        std::ranges::find_if(ours, [&](const Box& box) { return overlaps(box, wanted); });
    if (twin == ours.end()) continue;
    ++match.found;
    ours.erase(twin);
  }
  return match;
}

}  // namespace infermeter
