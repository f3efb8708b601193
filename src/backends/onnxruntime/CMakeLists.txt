find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h
  PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)
add_layer(backends/onnxruntime HOT USES runtime/gpu)
target_include_directories(infermeter_backends_onnxruntime SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
file(READ ${ONNXRUNTIME_INCLUDE_DIR}/onnxruntime_session_options_config_keys.h header)
string(REGEX MATCHALL "=[ \n]*\"[a-z]+\\.[a-z0-9_.]+\"" keys "${header}")
string(REGEX REPLACE "[=\" \n]" "" keys "${keys}")
list(JOIN keys " " keys)
# A key is a switch where its paragraph tells of the value "1", and of no higher one.
string(REGEX REPLACE "[][;\\]" "" paragraphs "${header}")
string(REGEX REPLACE "\r?\n\r?\n" ";" paragraphs "${paragraphs}")
list(FILTER paragraphs INCLUDE REGEX "\"1\"")
list(FILTER paragraphs EXCLUDE REGEX "\"[2-9]\"|_(config|level)\"")
string(REGEX MATCHALL "=[ \n]*\"[a-z]+\\.[a-z0-9_.]+\"" switches "${paragraphs}")
string(REGEX REPLACE "[=\" \n]" "" switches "${switches}")
list(JOIN switches " " switches)
target_compile_definitions(infermeter_backends_onnxruntime PRIVATE
  ORT_API_MANUAL_INIT INFERMETER_ORT_KEYS="${keys}" INFERMETER_ORT_SWITCHES="${switches}")
embed_files(infermeter_backends_onnxruntime HEADER backends/onnxruntime/session.hpp
  FUNCTION trial_files FILES trial.onnx)
