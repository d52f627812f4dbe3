# Every build compiles the targets, so that they keep up. Only the preset "fuzz" links them.
muster_library(fuzz PUBLIC muster_cel)
if(MUSTER_FUZZ)
  add_executable(cel_fuzzer cel_fuzzer.cc)
  target_link_libraries(cel_fuzzer PRIVATE muster_cel)
  target_link_options(cel_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
