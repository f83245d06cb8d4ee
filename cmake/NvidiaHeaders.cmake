# Defines nvidia_headers: CUDA's and cuDNN's headers, from an installed toolkit or else from conda-forge.
# Nothing of NVIDIA's is linked.

# Sets VARIABLE to a folder whose HEADER matches the regular expression NEW_ENOUGH.
function(find_nvidia_headers variable header new_enough package)
    find_path(${variable} ${header} HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES include)
    if(EXISTS ${${variable}}/${header})
        file(STRINGS ${${variable}}/${header} match REGEX "${new_enough}")
    endif()
    if(match)
        return()
    endif()
    if(${variable})
        message(NOTICE "${${variable}} has no ${header} of the release that is needed, so conda-forge's is used.")
    endif()
    execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/fetch ${package} OUTPUT_VARIABLE prefix
                    OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed)
    if(failed)
        message(FATAL_ERROR "No recent ${header} is installed, and fetching one failed. Set -D${variable}=FOLDER.")
    endif()
    file(GLOB found ${prefix}/include/${header} ${prefix}/targets/*/include/${header})
    list(GET found 0 path)
    get_filename_component(folder ${path} DIRECTORY)
    set(${variable} ${folder} CACHE PATH "Folder of ${header}" FORCE)
endfunction()

find_nvidia_headers(CUDA_INCLUDE_DIR cuda.h "#define CUDA_VERSION 13" cuda-headers)
find_nvidia_headers(CUDNN_INCLUDE_DIR cudnn_version.h "#define CUDNN_MAJOR 9" cudnn-headers)

add_library(nvidia_headers INTERFACE)
target_include_directories(nvidia_headers SYSTEM INTERFACE ${CUDA_INCLUDE_DIR} ${CUDNN_INCLUDE_DIR})
