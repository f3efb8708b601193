#include "base/scratch.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdlib>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/writing.hpp"

namespace infermeter {
namespace {

constexpr std::string_view folder_prefix = "infermeter-scratch-";
// Made once the folder is locked, so a folder that has it and is not locked has lost its owner.
constexpr const char* owner_mark = "owned";

Descriptor lock_folder(const Path& folder) {
  Descriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  return lock && flock(lock.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(lock) : Descriptor();
}

void remove_abandoned(const Path& parent) {
  for (const Path& folder : list_folder(parent)) {
    struct stat mark{};
    if (!folder.filename().string().starts_with(folder_prefix) ||
        lstat((folder / owner_mark).c_str(), &mark) != 0 || mark.st_uid != getuid()) {
      continue;
    }
    std::error_code ignored;
    if (const Descriptor lock = lock_folder(folder)) std::filesystem::remove_all(folder, ignored);
  }
}

}  // namespace

Scratch::Scratch() {
  const char* chosen = std::getenv("TMPDIR");
  const Path parent =
      std::filesystem::absolute(chosen != nullptr && *chosen != 0 ? chosen : "/tmp");
  remove_abandoned(parent);
  std::string pattern = parent / (std::string(folder_prefix) + "XXXXXX");
  if (mkdtemp(pattern.data()) == nullptr) {
    throw InputError(fmt::format("cannot make a folder in {}: {}; set TMPDIR to a writable folder",
                                 quote(parent.string()), errno_text()));
  }
  folder_ = pattern;
  lock_ = lock_folder(folder_);
  if (lock_) AtomicFile(folder_ / owner_mark).commit(Durability::scratch);
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
  remove_abandoned(folder_.parent_path());
}

Path Scratch::new_path(std::string_view suffix) {
  return folder_ / fmt::format("{}{}", ++paths_given_, suffix);
}

}  // namespace infermeter
