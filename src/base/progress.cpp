#include "base/progress.hpp"

namespace infermeter {
namespace {

ProgressSink& progress_sink() {
  static ProgressSink sink = [](const Progress&) {};
  return sink;
}

}  // namespace

void set_progress_sink(ProgressSink sink) { progress_sink() = std::move(sink); }

ProgressReport::~ProgressReport() {
  if (has_spoken_) progress_sink()({});
}

void ProgressReport::say(const std::string& text, std::optional<double> done) {
  has_spoken_ = true;
  progress_sink()({text, done});
}

}  // namespace infermeter
