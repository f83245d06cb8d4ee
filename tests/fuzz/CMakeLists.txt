# Each fuzz_NAME.c is a program. With CUDAWHY_SANITIZE=fuzzer-no-link,... and clang it is a libFuzzer target; otherwise
# it is a property test, which tries a fixed series of mutations.
add_library(fuzz_helpers OBJECT fuzz.c)
target_link_libraries(fuzz_helpers PUBLIC commands)
add_library(fuzz_main OBJECT seeded_main.c)
target_link_libraries(fuzz_main PUBLIC core)

set(seeds ${CMAKE_CURRENT_BINARY_DIR}/seeds)
add_test(NAME fuzz_seeds COMMAND python3 -B -m fuzz.seeds ${seeds} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests)
set_tests_properties(fuzz_seeds PROPERTIES FIXTURES_SETUP seeds)

function(add_fuzz_target name mutations)
    add_executable(fuzz_${name} fuzz_${name}.c)
    target_link_libraries(fuzz_${name} PRIVATE fuzz_helpers)
    if(CUDAWHY_SANITIZE MATCHES fuzzer)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else()
        target_link_libraries(fuzz_${name} PRIVATE fuzz_main)
        add_dependencies(unit_tests fuzz_${name})
        add_test(NAME properties_of_${name} COMMAND fuzz_${name} ${seeds}/${name} ${mutations})
        set_tests_properties(properties_of_${name} PROPERTIES FIXTURES_REQUIRED seeds)
    endif()
endfunction()

add_fuzz_target(formats 10000)
add_fuzz_target(words 1500)
add_fuzz_target(check 1000)
add_fuzz_target(logs 1000)
add_fuzz_target(machine 300)
