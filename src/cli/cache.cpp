#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/flags.hpp"
#include "cli/screenful.hpp"
#include "cli/values.hpp"

namespace infermeter {
namespace {

struct Cache {
  CacheSettings settings;
  JsonOutput output;
  bool clears = false;

  int run() const {
    output.check({});
    const ArtifactCache cache(settings);
    const int64_t before = clears ? cache.usage().entries : 0;
    if (clears) cache.clear();
    const auto [entries, bytes] = cache.usage();
    const int64_t removed = std::max<int64_t>(before - entries, 0);
    Screenful screen(output.is_verbose());
    if (clears) screen.add("removed " + plural(removed, "entry", "entries"));
    constexpr size_t lines_for_path = 10;
    screen.add(fmt::format("{}: {}, {}", cache.folder().string(),
                           plural(entries, "entry", "entries"), format_bytes(bytes)),
               lines_for_path);
    screen.finish(output, format_json({{"schema", 1},
                                       {"cache_folder", cache.folder().string()},
                                       {"entries", entries},
                                       {"size_bytes", static_cast<int64_t>(bytes)},
                                       {"removed", removed}}));
    if (clears && entries > 0)
      throw RunError("some entries could not be removed; check the folder's permissions");
    return exit_ok;
  }
};

}  // namespace

Command cache_command(const Context& /*context*/) {
  const auto cache = std::make_shared<Cache>();
  const Flag action{"ACTION", "ACTION",
                    "show to say where it is and what it holds, or clear to empty it",
                    [cache](const std::string& word) {
                      cache->clears = read_choice("the action", word, "show,clear") == "clear";
                    }};
  return {"cache",
          "Show or clear the cache of compiled models",
          {"cache show", "cache clear", "cache show --cache-dir build/cache --json -"},
          {{"Cache", {action, cache_flags(cache->settings).flags.front()}}, cache->output.flags()},
          [cache] { return cache->run(); }};
}

}  // namespace infermeter
