find_package(PkgConfig REQUIRED)
pkg_check_modules(CLI_LIBRARIES REQUIRED IMPORTED_TARGET libarchive jansson)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/cli/main\\.c$")
add_library(commands STATIC ${sources})
target_link_libraries(commands PUBLIC core PkgConfig::CLI_LIBRARIES Threads::Threads)

add_executable(cli main.c)
target_link_libraries(cli PRIVATE commands)
target_link_options(cli PRIVATE -Wl,--gc-sections,--as-needed)
set_target_properties(cli PROPERTIES OUTPUT_NAME cudawhy RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
