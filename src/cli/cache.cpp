#include <fmt/format.h>

#include <memory>

#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/flags.hpp"
#include "cli/values.hpp"

namespace infermeter {
namespace {

struct Cache {
  CacheSettings settings;
  bool clears = false;

  int run() const {
    const ArtifactCache cache(settings);
    if (clears) cache.clear();
    const auto [entries, bytes] = cache.usage();
    print(fmt::format("{}: {}, {}\n", printable(cache.folder().string()),
                      plural(entries, "entry", "entries"), format_bytes(bytes)));
    if (clears && entries > 0)
      throw RunError("some entries could not be removed; check the folder's permissions");
    return exit_ok;
  }
};

}  // namespace

Command cache_command(const Context& /*context*/) {
  const auto cache = std::make_shared<Cache>();
  const Flag action{"ACTION", "ACTION", "show or clear", [cache](const std::string& word) {
                      cache->clears = read_choice("the action", word, "show,clear") == "clear";
                    }};
  return {"cache",
          "Show or clear the cache of compiled models",
          {"cache show", "cache clear"},
          {{"Cache", {action, cache_flags(cache->settings).flags.front()}}},
          [cache] { return cache->run(); }};
}

}  // namespace infermeter
