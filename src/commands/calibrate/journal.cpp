#include "commands/calibrate/journal.hpp"

#include <algorithm>
#include <array>

#include "base/decode_text.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/writing.hpp"

namespace infermeter {
namespace {

constexpr std::string_view heading = "infermeter calibration journal\n";

std::string line_of(const JournalEntry& entry) {
  const Timing& timing = entry.timing;
  Json kernels = Json::array();
  for (const Kernel& kernel : timing.kernels) {
    kernels.push_back(
        Json::array({kernel.name, kernel.op, kernel.ms, kernel.outputs, kernel.launches}));
  }
  const Json json = {{"setting", entry.setting},
                     {"theme", entry.family},
                     {"seed", entry.seed},
                     {"nodes", entry.nodes},
                     {"spent_s", entry.spent_s},
                     {"whole_ms", or_null(timing.whole_ms)},
                     {"speeds",
                      {timing.kernels_speed.before_ms, timing.kernels_speed.after_ms,
                       timing.whole_speed.before_ms, timing.whole_speed.after_ms}},
                     {"pooled",
                      {timing.kernels_speed.pooled_before_ms, timing.kernels_speed.pooled_after_ms,
                       timing.whole_speed.pooled_before_ms, timing.whole_speed.pooled_after_ms}},
                     {"kernels", kernels}};
  return json.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
}

JournalEntry read_entry(std::string_view line) {
  constexpr int max_nesting = 8;
  check_json_nesting(line, max_nesting);
  const Json json = Json::parse(line);
  JournalEntry entry{json.at("setting"), json.at("theme"), json.at("seed"), json.at("nodes"),
                     json.at("spent_s")};
  const Json& speeds = json.at("speeds");
  Timing& timing = entry.timing;
  const auto pooled = json.value("pooled", std::array<double, 4>{});
  timing.kernels_speed = {speeds.at(0), speeds.at(1), pooled[0], pooled[1]};
  timing.whole_speed = {speeds.at(2), speeds.at(3), pooled[2], pooled[3]};
  if (!json.at("whole_ms").is_null()) timing.whole_ms = json.at("whole_ms").get<double>();
  for (const Json& kernel : json.at("kernels")) {
    timing.kernels.push_back({kernel.at(0), kernel.at(1), "", kernel.at(2),
                              kernel.at(3).get<std::vector<Shape>>(), "", kernel.at(4)});
  }
  return entry;
}

}  // namespace

Journal::Journal(Path path) : path_(std::move(path)) {
  check_writable(path_);
  if (!std::filesystem::exists(path_)) return;
  const Blob bytes = map_file(path_);
  const std::string_view text = bytes.view();
  if (heading.starts_with(text)) return;
  if (!text.starts_with(heading)) {
    throw InputError(quote(path_.string()) + " is in the way of the journal; move it");
  }
  sound_bytes_ = heading.size();
  for (size_t end = 0; (end = text.find('\n', sound_bytes_)) != std::string_view::npos;) {
    try {
      entries_.push_back(read_entry(text.substr(sound_bytes_, end - sound_bytes_)));
    } catch (const std::exception&) {
      return;
    }
    sound_bytes_ = end + 1;
  }
}

std::vector<JournalEntry> Journal::entries_for(const std::string& setting) const {
  std::vector<JournalEntry> found;
  std::ranges::copy_if(entries_, std::back_inserter(found),
                       [&](const JournalEntry& entry) { return entry.setting == setting; });
  return found;
}

void Journal::forget(const std::string& start) {
  std::erase_if(entries_,
                [&](const JournalEntry& entry) { return entry.setting.starts_with(start); });
  file_.close();
  file_.clear();
  std::string text(heading);
  for (const JournalEntry& entry : entries_) text += line_of(entry);
  sound_bytes_ = entries_.empty() ? 0 : text.size();
  if (entries_.empty()) {
    std::filesystem::remove(path_);
  } else {
    write_file(path_, text);
  }
}

void Journal::add(JournalEntry entry) {
  if (!file_.is_open()) {
    std::error_code absent;
    std::filesystem::resize_file(path_, sound_bytes_, absent);
    file_.open(path_, std::ios::app);
    if (sound_bytes_ == 0) file_ << heading;
  }
  file_ << line_of(entries_.emplace_back(std::move(entry)));
  if (!file_.flush()) throw RunError("cannot write " + quote(path_.string()) + ": " + errno_text());
}

}  // namespace infermeter
