cmake_minimum_required(VERSION 3.18)
project(cudawhy VERSION 0.2.0 LANGUAGES C ASM)

option(CUDAWHY_TESTS "Build the tests (needs Check)" OFF)
option(CUDAWHY_WERROR "Treat warnings as errors" OFF)
option(CUDAWHY_STATIC "Link the command with static libraries, so that it needs only glibc" OFF)
set(CUDAWHY_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE CUDAWHY_VERSION="${PROJECT_VERSION}")
add_compile_options(-ffunction-sections -fdata-sections -Wall -Wextra -Wshadow -Wformat=2 -Wvla -Wundef
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes;-Wwrite-strings>")
if(CUDAWHY_WERROR)
    add_compile_options(-Werror)
endif()
if(CUDAWHY_SANITIZE)
    add_compile_options(-fsanitize=${CUDAWHY_SANITIZE} -fno-sanitize-recover=all)
    add_link_options(-fsanitize=${CUDAWHY_SANITIZE})
endif()

include(cmake/NvidiaHeaders.cmake)

add_subdirectory(core)
add_subdirectory(shim)
add_subdirectory(cli)
add_subdirectory(packaging)

if(CUDAWHY_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
