# What building the program needs. tools/set_up.sh adds the runtimes, the linters and the tests' tools.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - ccache=4.14
  - cli11=2.7.2
  - cmake=4.4.4
  - cxx-compiler=2.0.0
  - eigen=3.4.0
  - fmt=12.2.0
  - gxx=15.3.0
  - libjpeg-turbo=3.2.0
  - libonnx=1.22.0
  - libpng=1.6.59
  - libprotobuf=7.35.1
  - libutf8proc=2.11.3
  - libzip=1.12.1
  - ninja=1.13.2
  - nlohmann_json=3.12.0
  - onnxruntime-cpp=1.24.2=*cpu # for its headers; the library that runs is the wheel's
  - pip=26.2.1
  - pugixml=1.15
  - python=3.12
  - rapidjson=1.1.0.post20250205
  - unordered_dense=4.8.1
  - utfcpp=4.09
  - xxhash=0.8.3
  - zlib=1.3.2
