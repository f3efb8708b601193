#include "inputs/titles.hpp"

#include <map>
#include <string>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

const std::map<std::string, Title> title_kinds = [] {
  const std::map<Title, std::string_view> rows = {
      {Title::index, "# index idx level0"},
      {Title::id,
       "id ids file files filename filenames fname path paths filepath image images img "
       "imagename imagepath imagefile"},
      {Title::maybe_id, "key row sample uid uuid"},
      {Title::maybe_labels, "y class category classid categoryid"},
      {Title::labels, "label labels target targets labelid"}};
  std::map<std::string, Title> kinds;
  for (const auto& [kind, titles] : rows) {
    for (const std::string& title : split(titles, " ")) kinds[title] = kind;
  }
  return kinds;
}();

}  // namespace

Title title_kind(std::string_view title) {
  const std::string spelled = lower(trim(title));
  if (spelled.empty() || spelled.starts_with("unnamed: ")) return Title::index;
  const bool ends_in_id = spelled.ends_with("_id") || spelled.ends_with(" id") ||
                          title.ends_with("Id") || title.ends_with("ID");
  return entry_or(title_kinds, join(split(spelled, " _-"), ""),
                  ends_in_id ? Title::maybe_id : Title::other);
}

}  // namespace infermeter
