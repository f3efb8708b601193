#include "backends/tvm/api.hpp"

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "runtime/locate.hpp"

namespace infermeter {
namespace {

constexpr RuntimePackage ffi_package{"tvm", "apache-tvm", "tvm_ffi/lib", "libtvm_ffi.so"};
constexpr RuntimePackage runtime_package{"tvm", "apache-tvm", "tvm/lib", "libtvm_runtime.so"};

// The user names TVM's runtime, and tvm-ffi lies beside it, or in a package beside its package.
Library load_ffi(const std::string& named) {
  if (named.empty()) return load_runtime(ffi_package, "");
  std::error_code error;
  Path place = std::filesystem::weakly_canonical(std::filesystem::absolute(named), error);
  if (!std::filesystem::is_directory(place, error)) place = place.parent_path();
  for (const Path& folder : {place, place / "..", place / "../.."}) {
    try {
      return load_runtime(ffi_package, folder);
    } catch (const UnsupportedError&) {
      continue;
    }
  }
  return load_runtime(ffi_package, "");
}

bool is_object(const TVMFFIAny& value) { return value.type_index >= kTVMFFIStaticObjectBegin; }

TVMFFIAny pointer(TVMFFITypeIndex type, void* address) {
  TVMFFIAny any{.type_index = type};
  any.v_ptr = address;
  return any;
}

}  // namespace

DLTensor& TvmValue::tensor() const {
  if (any.type_index != kTVMFFITensor) throw RunError("TVM returned something other than a tensor");
  return *TVMFFITensorGetDLTensorPtr(any.v_obj);
}

TVMFFIAny tvm_int(int64_t value) {
  TVMFFIAny any{.type_index = kTVMFFIInt};
  any.v_int64 = value;
  return any;
}

TVMFFIAny tvm_text(const char* text) { return pointer(kTVMFFIRawStr, const_cast<char*>(text)); }

TVMFFIAny tvm_device(DLDevice device) {
  TVMFFIAny any{.type_index = kTVMFFIDevice};
  any.v_device = device;
  return any;
}

TVMFFIAny tvm_tensor(DLTensor& tensor) { return pointer(kTVMFFIDLTensorPtr, &tensor); }

std::string_view text_of(const TVMFFIAny& value) {
  if (value.type_index == kTVMFFIRawStr) return value.v_c_str;
  if (value.type_index == kTVMFFISmallStr) return {value.v_bytes, value.small_str_len};
  if (value.type_index != kTVMFFIStr) return {};
  const TVMFFIByteArray& bytes = *TVMFFIBytesGetByteArrayPtr(value.v_obj);
  return {bytes.data, bytes.size};
}

TvmApi::TvmApi(const std::string& named)
    // A compiled model calls both libraries without naming them.
    : ffi_(load_ffi(named).share_symbols()),
      runtime_(load_runtime(runtime_package, named).share_symbols()) {
  global("ffi.Module.load_from_bytes.relax.VMExecutable");
  // It holds sorting, which only some models need, and they name the function that they miss.
  Library::try_load(library().parent_path() / "libtvm_runtime_extra.so");
}

// The library does not know its version.
std::string TvmApi::version() const {
  return python_version_in(library().parent_path() / "../_version.py");
}

TvmValue TvmApi::global(std::string_view name) const {
  const TVMFFIByteArray key{name.data(), name.size()};
  TVMFFIObjectHandle function = nullptr;
  check(get_global_(&key, &function));
  if (function == nullptr) {
    throw UnsupportedError(quote(library().string()) + " does not provide " + std::string(name) +
                           "; run `pip install --upgrade apache-tvm`");
  }
  return own(pointer(kTVMFFIFunction, function));
}

TvmValue TvmApi::method(const TvmValue& module, const char* name) const {
  TvmValue function = call("ffi.ModuleGetFunction", {module.any, tvm_text(name), tvm_int(0)});
  if (function.any.type_index != kTVMFFIFunction) {
    throw RunError("the TVM library has no function " + quote(name) + "; compile it again");
  }
  return function;
}

TvmValue TvmApi::callback(void* self, TVMFFISafeCallType body) const {
  TVMFFIObjectHandle function = nullptr;
  check(create_function_(self, body, [](void*) {}, &function));
  return own(pointer(kTVMFFIFunction, function));
}

TvmValue TvmApi::call(const TvmValue& function, std::initializer_list<TVMFFIAny> arguments) const {
  TVMFFIAny result{};
  call_into(function, arguments, result);
  return own(result);
}

void TvmApi::call_into(const TvmValue& function, std::span<const TVMFFIAny> arguments,
                       TVMFFIAny& result) const {
  release(result);
  check(call_(function.any.v_obj, const_cast<TVMFFIAny*>(arguments.data()),
              static_cast<int32_t>(arguments.size()), &result));
}

void TvmApi::release(TVMFFIAny& value) const {
  if (is_object(value)) drop_reference_(value.v_obj);
  value = {};
}

TvmValue TvmApi::share(const TVMFFIAny& value) const {
  if (is_object(value)) add_reference_(value.v_obj);
  return own(value);
}

TvmValue TvmApi::allocate(std::span<const int64_t> shape, DLDataType type, DLDevice device) const {
  TVMFFIAny made{};
  call_into(global("ffi.Shape"), map_list(shape, tvm_int), made);
  TVMFFIAny element{.type_index = kTVMFFIDataType};
  element.v_dtype = type;
  return call("runtime.TVMTensorAllocWithScope",
              {own(made).any, element, tvm_device(device), TVMFFIAny{}});
}

void TvmApi::check(int status) const {
  if (status == 0) return;
  TVMFFIObjectHandle raised = nullptr;
  take_error_(&raised);
  if (raised == nullptr) throw RunError("TVM failed and gave no reason");
  const TvmValue error = own(pointer(kTVMFFIError, raised));
  const TVMFFIByteArray& message = TVMFFIErrorGetCellPtr(raised)->message;
  throw RunError("TVM: " + shorten(one_line({message.data, message.size}), 400));
}

TvmValue TvmApi::own(const TVMFFIAny& value) const {
  if (!is_object(value)) return {value, nullptr};
  return {value, {value.v_obj, drop_reference_}};
}

}  // namespace infermeter
