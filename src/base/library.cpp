#include "base/library.hpp"

#include <dlfcn.h>
#include <link.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {

Library::Library(const Path& file) : handle_(dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) throw UnsupportedError(dlerror());
}

std::optional<Library> Library::try_load(const Path& file) try {
  return Library(file);
} catch (const UnsupportedError&) {
  return std::nullopt;
}

bool Library::is_loaded(const char* name) {
  return dlopen(name, RTLD_LAZY | RTLD_NOLOAD) != nullptr;
}

const Library& Library::share_symbols() const {
  dlopen(path().c_str(), RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
  return *this;
}

Path Library::path() const {
  link_map* entry = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&entry)) == 0 ? entry->l_name : "";
}

void* Library::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) {
    throw UnsupportedError(quote(path().string()) + " has no function " + name +
                           ", so it is another library or too old");
  }
  return address;
}

}  // namespace infermeter
