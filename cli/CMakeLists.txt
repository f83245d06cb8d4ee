find_package(PkgConfig REQUIRED)
pkg_check_modules(CLI_LIBRARIES REQUIRED IMPORTED_TARGET libarchive jansson libcrypto zlib)
find_package(Threads REQUIRED)

set(libraries PkgConfig::CLI_LIBRARIES)
if(CUDAWHY_STATIC)
    # libarchive needs these two only for writing to disk and for xar, and distributions lack a static libacl.
    list(REMOVE_ITEM CLI_LIBRARIES_STATIC_LDFLAGS -lacl -lxml2)
    set(libraries -Wl,-Bstatic ${CLI_LIBRARIES_STATIC_LDFLAGS} -Wl,-Bdynamic)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/cli/main\\.c$")
add_library(commands STATIC ${sources})
target_include_directories(commands PUBLIC ${CLI_LIBRARIES_INCLUDE_DIRS})
target_link_libraries(commands PUBLIC core ${libraries} Threads::Threads)

# `cudawhy explain` prints from the reference page, which is built in.
set(findings_page ${PROJECT_SOURCE_DIR}/docs/findings.md)
set_source_files_properties(explain/catalogue.c PROPERTIES OBJECT_DEPENDS ${findings_page}
                                                           COMPILE_DEFINITIONS FINDINGS_PAGE="${findings_page}")

add_executable(cli main.c)
target_link_libraries(cli PRIVATE commands)
target_link_options(commands INTERFACE -Wl,--gc-sections,--as-needed)
set_target_properties(cli PROPERTIES OUTPUT_NAME cudawhy RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
