#include "base/progress.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <vector>

namespace infermeter {
namespace {

// A pace that was seen for less time than this says little of the rest.
constexpr Seconds least_paced_time{1};
// It keeps a pace near zero from overflowing the clock.
constexpr Seconds most_time_left{1e7};

Clock::time_point moment_after(Clock::time_point now, Seconds left) {
  return now + std::chrono::duration_cast<Clock::duration>(std::min(left, most_time_left));
}

}  // namespace

struct ProgressReport::Board {
  std::mutex mutex;
  ProgressSink sink;
  std::vector<const ProgressReport*> reports;  // the outermost first

  static Board& get() {
    static Board board;
    return board;
  }

  // The middle levels are left out, since a line has room for two.
  void publish(Clock::time_point now) const {
    if (!sink) return;
    const ProgressReport* outer = nullptr;
    const ProgressReport* inner = nullptr;
    const ProgressReport* leading = nullptr;
    for (const ProgressReport* report : reports) {
      if (report->text_.empty()) continue;
      inner = report;
      if (outer == nullptr) outer = report;
      if (leading == nullptr && report->done_) leading = report;
    }
    if (outer == nullptr) return sink({});
    Progress progress{.text = outer->text_, .elapsed = now - outer->start_.value_or(now)};
    if (inner != outer) progress.text += ": " + inner->text_;
    if (inner != leading && inner->done_)
      progress.text += fmt::format(" ({:.0f}%)", std::floor(100 * *inner->done_));
    if (leading != nullptr) {
      progress.done = leading->done_;
      if (leading->end_ && *leading->end_ > now) progress.left = *leading->end_ - now;
    }
    sink(progress);
  }
};

void set_progress_sink(ProgressSink sink) {
  auto& board = ProgressReport::Board::get();
  const std::scoped_lock lock(board.mutex);
  board.sink = std::move(sink);
}

void refresh_progress() {
  auto& board = ProgressReport::Board::get();
  const std::scoped_lock lock(board.mutex);
  board.publish(Clock::now());
}

ProgressReport::ProgressReport() {
  Board& board = Board::get();
  const std::scoped_lock lock(board.mutex);
  board.reports.push_back(this);
}

ProgressReport::~ProgressReport() {
  Board& board = Board::get();
  const std::scoped_lock lock(board.mutex);
  std::erase(board.reports, this);
  if (start_) board.publish(Clock::now());
}

void ProgressReport::say(const std::string& text, std::optional<double> done) {
  Board& board = Board::get();
  const std::scoped_lock lock(board.mutex);
  if (!board.sink) return;
  const auto now = Clock::now();
  // The share of no items at all is not a number.
  done = done && std::isfinite(*done) ? std::optional(std::clamp(*done, 0.0, 1.0)) : std::nullopt;
  end_.reset();
  if (done && (!done_ || *done < paced_from_ || *done < *done_ / 2)) {
    // The work has begun, or has gone back for another pass.
    paced_since_ = now;
    paced_from_ = *done;
  } else if (done && *done > paced_from_ && now - paced_since_ >= least_paced_time) {
    end_ = moment_after(now, Seconds(now - paced_since_) * (1 - *done) / (*done - paced_from_));
  }
  text_ = text;
  done_ = done;
  start_ = start_.value_or(now);
  board.publish(now);
}

void ProgressReport::say_left(const std::string& text, Seconds left) {
  Board& board = Board::get();
  const std::scoped_lock lock(board.mutex);
  const auto now = Clock::now();
  const Seconds spent = now - start_.value_or(now);
  text_ = text;
  done_ = left > Seconds(0) ? spent / (spent + left) : 1.0;
  start_ = start_.value_or(now);
  end_ = moment_after(now, std::max(left, Seconds(0)));
  board.publish(now);
}

}  // namespace infermeter
