#include "backends/torch/python.hpp"

#include <cstdlib>

#include "base/error.hpp"

namespace infermeter {

Python::Python(const Path& library, const std::string& executable, const std::string& path)
    : library_(library),
      call_(library_.function<void*(void*)>("PyObject_CallNoArgs")),
      release_(library_.function<void(void*)>("Py_DecRef")) {
  // Extension modules call the interpreter without naming its library.
  library_.share_symbols();
  setenv("PYTHONPATH", path.c_str(), 1);
  // The program's name is how Python finds its standard library and its virtual environment.
  library_.function<void(const wchar_t*)>("Py_SetProgramName")(
      library_.function<wchar_t*(const char*, size_t*)>("Py_DecodeLocale")(executable.c_str(),
                                                                           nullptr));
  library_.function<void(int)>("Py_InitializeEx")(0);
}

Python::Object Python::import(const char* module) const {
  return own(library_.function<void*(const char*)>("PyImport_ImportModule")(module));
}

Python::Object Python::attribute(const Object& object, const char* name) const {
  return own(
      library_.function<void*(void*, const char*)>("PyObject_GetAttrString")(object.get(), name));
}

Python::Object Python::call(const Object& object, const char* method,
                            const std::string& argument) const {
  return own(library_.function<void*(void*, const char*, const char*, ...)>("PyObject_CallMethod")(
      object.get(), method, "s", argument.c_str()));
}

std::string Python::text(const Object& object) const {
  const Object string(library_.function<void*(void*)>("PyObject_Str")(object.get()), release_);
  const auto utf8 = library_.function<const char*(void*, ssize_t*)>("PyUnicode_AsUTF8AndSize");
  const char* bytes = string ? utf8(string.get(), nullptr) : nullptr;
  if (bytes == nullptr) throw RunError("PyTorch gave text that is not UTF-8");
  return bytes;
}

Python::Object Python::own(void* reference) const {
  if (reference != nullptr) return {reference, release_};
  void* type = nullptr;
  void* value = nullptr;
  void* trace = nullptr;
  for (const char* step : {"PyErr_Fetch", "PyErr_NormalizeException"}) {
    library_.function<void(void**, void**, void**)>(step)(&type, &value, &trace);
  }
  release_(trace);
  const Object kind(type, release_);
  const Object error(value, release_);
  if (!kind || !error) throw RunError("eager PyTorch failed, and gave no reason");
  throw RunError("eager PyTorch raised " + text(attribute(kind, "__name__")) + ": " + text(error));
}

}  // namespace infermeter
