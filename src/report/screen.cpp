#include "report/screen.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr size_t longest_quotation = 1000;

// The length in bytes of the longest start of valid UTF-8 text that is no wider than `width`.
size_t bytes_within(std::string_view text, size_t width) {
  size_t end = 0;
  while (end < text.size()) {
    size_t next = end + 1;
    while (next < text.size() && (static_cast<unsigned char>(text[next]) & 0xC0U) == 0x80) ++next;
    const size_t more = text_width(text.substr(end, next - end));
    if (more > width) break;
    width -= more;
    end = next;
  }
  return end;
}

// Where the phrase that starts the text ends.
size_t end_of_phrase(std::string_view text) {
  const auto end_of_word = [&](size_t from) { return std::min(text.find(' ', from), text.size()); };
  const size_t open = text.starts_with('(') ? 1 : 0;
  if (open < text.size() && contains("'`", text.substr(open, 1))) {
    const size_t close = text.substr(0, longest_quotation).find(text[open], open + 1);
    if (close != std::string_view::npos) return end_of_word(close);
  }
  const size_t end = end_of_word(0);
  const bool takes_value =
      text.starts_with("--") && end + 1 < text.size() &&
      contains("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789", text.substr(end + 1, 1));
  return takes_value ? end_of_word(end + 1) : end;
}

}  // namespace

std::vector<std::string_view> phrases_of(std::string_view text) {
  std::vector<std::string_view> phrases;
  for (text = trim(text); !text.empty(); text = trim(text.substr(phrases.back().size())))
    phrases.push_back(text.substr(0, end_of_phrase(text)));
  return phrases;
}

size_t count_lines(std::string_view text) {
  return static_cast<size_t>(std::ranges::count(text, '\n'));
}

std::string wrap_whole(std::string_view text) {
  constexpr size_t indent = 2;
  std::string out;
  size_t used = 0;
  const auto start_line = [&](size_t spaces) {
    out.append("\n").append(spaces, ' ');
    used = spaces;
  };
  const std::string safe = printable(text);
  std::vector<std::string> words;
  for (const std::string_view phrase : phrases_of(safe)) {
    const bool stays_whole = indent + text_width(phrase) <= terminal_width;
    append(words, stays_whole ? std::vector{std::string(phrase)} : split(phrase, " "));
  }
  std::erase(words, "");
  for (std::string_view word : words) {
    const size_t width = text_width(word);
    const bool fits_a_line = indent + width <= terminal_width;
    if (used > 0 && used + 1 + (fits_a_line ? width : 2) > terminal_width) {
      start_line(indent);
    } else if (used > 0) {
      out += ' ';
      ++used;
    }
    while (true) {
      const std::string_view piece = word.substr(0, bytes_within(word, terminal_width - used));
      out += piece;
      used += text_width(piece);
      word.remove_prefix(piece.size());
      if (word.empty()) break;
      start_line(2 * indent);
    }
  }
  return out + "\n";
}

std::string cut_to_lines(std::string_view text, size_t lines, std::string_view lead) {
  constexpr size_t longest_word = 60;
  const auto fits = [&](const std::string& tried) {
    return count_lines(wrap_whole(std::string(lead) + tried)) <= lines;
  };
  std::string line = printable(one_line(text));
  if (fits(line)) return line;
  // Paths and names give way first, as the words around them say more.
  const auto words =
      map_list(split(line, " "), [](const auto& word) { return shorten(word, longest_word); });
  line = join(words, " ");
  if (fits(line)) return line;

  // Each end gets the same room, and the start has what the end does not need.
  for (size_t room = lines * terminal_width; room > 0; room -= std::min<size_t>(room, 8)) {
    size_t head = 0;
    size_t tail = words.size();
    size_t left = room;
    for (; tail > 0 && text_width(words[tail - 1]) + room / 2 < left; --tail)
      left -= text_width(words[tail - 1]) + 1;
    for (; head < tail && text_width(words[head]) < left; ++head)
      left -= text_width(words[head]) + 1;
    std::vector<std::string> kept(words.begin(), words.begin() + static_cast<ptrdiff_t>(head));
    if (head < tail) kept.emplace_back("[...]");
    kept.insert(kept.end(), words.begin() + static_cast<ptrdiff_t>(tail), words.end());
    line = join(kept, " ");
    if (fits(line)) break;
  }
  return line;
}

Grid fit_grid(Grid grid, size_t width) {
  constexpr size_t least_width = 8;
  size_t total = grid_width(grid);
  if (total <= width) return grid;
  std::vector<size_t> widths =
      map_list(grid, [](const Column& column) { return column.is_text ? column.width() : 0; });
  for (; total > width && std::ranges::max(widths) > least_width; --total)
    --*std::ranges::max_element(widths);
  for (size_t index = 0; index < grid.size(); ++index) {
    if (!grid[index].is_text) continue;
    grid[index].title = shorten(grid[index].title, widths[index]);
    for (std::string& cell : grid[index].cells) cell = shorten(printable(cell), widths[index]);
  }
  return grid;
}

}  // namespace infermeter
