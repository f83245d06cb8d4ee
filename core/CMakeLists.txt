# Linked statically so that the shim is one file that needs only glibc.
find_library(ZSTD_ARCHIVE libzstd.a REQUIRED)
find_library(LZ4_ARCHIVE liblz4.a REQUIRED)
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_path(LZ4_INCLUDE_DIR lz4.h REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(core STATIC ${sources})
target_include_directories(core PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(core SYSTEM PRIVATE ${ZSTD_INCLUDE_DIR} ${LZ4_INCLUDE_DIR})
target_link_libraries(core PUBLIC nvidia_headers ${ZSTD_ARCHIVE} ${LZ4_ARCHIVE} ${CMAKE_DL_LIBS})

# In the shim only failures reach these, and the shim is to stay under 1 MB.
file(GLOB_RECURSE cold_sources CONFIGURE_DEPENDS rules/*.c report/*.c knowledge/*.c facts/*.c formats/d[uwy]*.c
     formats/source_lines.c formats/assertion.c formats/xid_line.c base/mangled.c base/escape.c base/nearest.c base/version.c)
list(FILTER cold_sources EXCLUDE REGEX "/record.c$")
set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS -Os)

# The shim runs these only inside a diagnosis, which nothing unwinds. Debuggers still get their frames from -g.
list(FILTER cold_sources INCLUDE REGEX "/core/(rules|facts|formats)/|/core/report/(finding|writer|json)")
list(FILTER cold_sources EXCLUDE REGEX "/record_file.c$")
set_property(SOURCE ${cold_sources} APPEND PROPERTY COMPILE_OPTIONS -fno-asynchronous-unwind-tables -fno-unwind-tables)
