# The simulated libcuda, libcudart and libcudnn, in build/sim. They share no code with core/, whose verdicts they test.
find_package(PkgConfig REQUIRED)
pkg_check_modules(SIM_CODECS REQUIRED IMPORTED_TARGET libzstd liblz4)
find_package(Threads REQUIRED)
add_custom_target(simulator)

function(add_simulated target kind folder)
    add_library(${target} ${kind} ${ARGN})
    target_include_directories(${target} PRIVATE .)
    target_link_libraries(${target} PRIVATE nvidia_headers Threads::Threads ${CMAKE_DL_LIBS})
    set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim/${folder}
                                               ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim/${folder})
    add_dependencies(simulator ${target})
endfunction()

# Gives TARGET the soname, exports and symbol version of NVIDIA's library. VERSION_NODE is empty where that has none.
function(imitate target soname version_node exports)
    set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
    file(GENERATE OUTPUT ${script} CONTENT "${version_node} { global: ${exports}; local: *; };\n")
    set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${soname} SUFFIX "" C_VISIBILITY_PRESET default)
    target_link_options(${target} PRIVATE LINKER:--version-script=${script},-Bsymbolic)
endfunction()

file(GLOB driver_sources CONFIGURE_DEPENDS driver/*.c)
add_simulated(sim_driver SHARED . ${driver_sources})
imitate(sim_driver libcuda.so.1 "" "cu[A-Z]*")
target_link_libraries(sim_driver PRIVATE PkgConfig::SIM_CODECS)

# Only release.c differs between releases.
file(GLOB runtime_sources CONFIGURE_DEPENDS runtime/*.c)
list(FILTER runtime_sources EXCLUDE REGEX "/release.c$")
add_simulated(sim_runtime_shared OBJECT . ${runtime_sources})
add_simulated(sim_runtime_static OBJECT . ${runtime_sources})
set_target_properties(sim_runtime_shared PROPERTIES C_VISIBILITY_PRESET default)

function(add_simulated_runtime release number soname)
    foreach(kind SHARED STATIC)
        string(TOLOWER ${kind} linkage)
        add_simulated(sim_cudart_${number}_${linkage} ${kind} cudart-${release} runtime/release.c
                      $<TARGET_OBJECTS:sim_runtime_${linkage}>)
        target_compile_definitions(sim_cudart_${number}_${linkage} PRIVATE RUNTIME_RELEASE=${number})
    endforeach()
    imitate(sim_cudart_${number}_shared ${soname} ${soname} "cuda[A-Z]*; __cuda*")
    set_target_properties(sim_cudart_${number}_static PROPERTIES OUTPUT_NAME cudart_static)
endfunction()

add_simulated_runtime(10.1 10010 libcudart.so.10.1)
add_simulated_runtime(11.0 11000 libcudart.so.11.0)
add_simulated_runtime(11.8 11080 libcudart.so.11.0)
add_simulated_runtime(12.1 12010 libcudart.so.12)
add_simulated_runtime(13.0 13000 libcudart.so.13)
add_simulated_runtime(13.2 13020 libcudart.so.13)

# Like NVIDIA's, each cuDNN holds a runtime of its own.
function(add_simulated_cudnn major default_version runtime)
    add_simulated(sim_cudnn_${major} SHARED . cudnn.c)
    imitate(sim_cudnn_${major} libcudnn.so.${major} libcudnn.so.${major} "cudnn*")
    target_compile_definitions(sim_cudnn_${major} PRIVATE DEFAULT_VERSION="${default_version}")
    target_link_libraries(sim_cudnn_${major} PRIVATE sim_cudart_${runtime}_static)
endfunction()

add_simulated_cudnn(6 6.0.21 10010)
add_simulated_cudnn(7 7.6.5 10010)
add_simulated_cudnn(8 8.9.7 11080)
add_simulated_cudnn(9 9.10.2 12010)

# In a folder of its own, so that only the tests that want it find it.
add_simulated(sim_nccl SHARED nccl nccl.c)
imitate(sim_nccl libnccl.so.2 "" "nccl*")
target_link_libraries(sim_nccl PRIVATE sim_driver)
