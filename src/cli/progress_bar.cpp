#include "cli/progress_bar.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/process.hpp"
#include "base/text.hpp"
#include "report/grid.hpp"

namespace infermeter {
namespace {

constexpr Seconds before_first_drawing{0.5};
constexpr Seconds between_drawings{0.1};

std::string format_wait(Seconds time) {
  const double seconds = std::ceil(time.count());
  if (seconds < 120) return fmt::format("{:.0f} s", seconds);
  return seconds < 7200 ? fmt::format("{:.0f} min", seconds / 60)
                        : fmt::format("{:.1f} h", seconds / 3600);
}

struct ProgressBar {
  int terminal = STDERR_FILENO;
  std::string shown;
  Clock::time_point drawn_at;

  static ProgressBar& get() {
    static ProgressBar bar;
    return bar;
  }

  void put(const std::string& line) {
    if (line == shown) return;
    shown = line;
    const std::string bytes = "\r" + line + "\x1b[K";
    // A terminal that has gone must not end the work.
    [[maybe_unused]] const auto written = write(terminal, bytes.data(), bytes.size());
  }

  void draw(const Progress& progress) {
    if (progress.text.empty()) return put("");
    if (progress.elapsed < before_first_drawing || Clock::now() - drawn_at < between_drawings)
      return;
    drawn_at = Clock::now();
    // A job in the background would draw over what the user types.
    if (const pid_t in_front = tcgetpgrp(terminal); in_front > 0 && in_front != getpgrp()) return;
    constexpr size_t usual_columns = 80;
    winsize size{};
    ioctl(terminal, TIOCGWINSZ, &size);
    const size_t columns = size.ws_col > 0 ? size.ws_col : usual_columns;
    // Some terminals go to the next line once the last column is filled.
    put(progress_line(progress, std::min(columns, terminal_width) - 1));
  }
};

}  // namespace

std::string progress_line(const Progress& progress, size_t columns) {
  constexpr size_t least_for_words = 8;
  constexpr size_t least_for_bar = 50;
  std::string line;
  if (progress.done) {
    const double done = std::min(*progress.done, 0.99);
    const size_t cells = columns / 5;
    if (columns >= least_for_bar) {
      const auto filled = static_cast<size_t>(done * static_cast<double>(cells));
      line = fmt::format("[{:<{}}] ", std::string(filled, '=') + ">", cells);
    }
    line += fmt::format("{:2.0f}%  ", std::floor(100 * done));
  }
  line += progress.left ? format_wait(*progress.left) + " left"
                        : format_wait(progress.elapsed) + " so far";
  line += "  ";
  if (line.size() + least_for_words > columns) return line.substr(0, columns);
  return line + shorten(printable(progress.text), columns - line.size());
}

void start_progress_bar() {
  ProgressBar& bar = ProgressBar::get();
  bar.terminal = static_cast<int>(
      parse_int(environment_variable("INFERMETER_PROGRESS_FD")).value_or(STDERR_FILENO));
  if (isatty(bar.terminal) == 0 || environment_variable("TERM") == "dumb") return;
  set_progress_sink([&bar](const Progress& progress) { bar.draw(progress); });
}

void clear_progress_bar() { ProgressBar::get().put(""); }

}  // namespace infermeter
