#include "base/lists.hpp"
#include "base/text.hpp"
#include "report/formats.hpp"
#include "report/kernels.hpp"
#include "report/rows.hpp"

namespace infermeter {
namespace {

std::string bullets(const std::vector<std::string>& sentences, std::string_view lead = {}) {
  std::string out;
  for (const std::string& sentence : sentences) {
    if (!sentence.empty()) out.append("- ").append(lead).append(markdown_text(sentence) + "\n");
  }
  return out;
}

// A kind that has several wordings lists them beneath it.
std::string message_bullets(const Messages& messages, std::string_view lead = {}) {
  std::string out;
  for (const Message& message : messages) {
    out += bullets({message.whole()}, lead);
    if (message.wordings.size() == 1) continue;
    for (const RowText& wording : message.wordings) out += "  " + bullets({wording.whole()});
  }
  return out;
}

// The first is the answer, and stands out.
std::string paragraphs(const std::vector<std::string>& sentences) {
  if (sentences.empty()) return "";
  std::string out = "**" + markdown_text(sentences.front()) + "**\n";
  for (size_t i = 1; i < sentences.size(); ++i) out += "\n" + markdown_text(sentences[i]) + "\n";
  return out;
}

}  // namespace

std::string write_markdown(const Result& result) {
  const ResultView view = view_of(result);
  Grid grid = {view.numbers};
  for (const Grid& part : {view.labels, view.headline, view.details, view.extras})
    append(grid, part);
  std::vector<std::string> blocks = {paragraphs(view.answer), bullets(view.heading),
                                     markdown_table(grid),
                                     view.classes.empty() ? "" : markdown_table(view.classes),
                                     bullets(view.findings) + message_bullets(view.failures) +
                                         message_bullets(view.warnings, "Warning: ") +
                                         bullets(view.notes) + message_bullets(view.routine)};
  for (const KernelTable& table : kernel_tables(result, {})) {
    blocks.insert(blocks.end(), {"**" + markdown_text(table.title) + "**\n",
                                 markdown_table(table.grid), bullets({table.note})});
  }
  std::erase(blocks, "");
  return join(blocks, "\n");
}

}  // namespace infermeter
