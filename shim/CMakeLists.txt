file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(shim SHARED ${sources} interpose/entries_${CMAKE_SYSTEM_PROCESSOR}.S
            interpose/forwarding_${CMAKE_SYSTEM_PROCESSOR}.S)
find_package(Threads REQUIRED)
target_link_libraries(shim PRIVATE core Threads::Threads)
# Thread-local variables then cost one load, and never allocate.
target_compile_options(shim PRIVATE -ftls-model=initial-exec)

# Bound at load, so that no hook ever enters the loader's lazy resolver; never unloaded, as thunks point into it.
target_link_options(shim PRIVATE -static-libgcc -Wl,--wrap=_Unwind_Find_FDE,--gc-sections,--as-needed,-z,now,-z,nodelete,-z,noexecstack
                    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# A distribution's libzstd has 75 kB of decoders for formats from before 2016, which core/formats/image.c never reaches.
foreach(format v05 v06 v07)
    foreach(function ZSTD@_createDCtx ZSTD@_freeDCtx ZSTD@_decompress_usingDict ZSTD@_getFrameParams
            ZSTD@_findFrameSizeInfoLegacy ZBUFF@_createDCtx ZBUFF@_freeDCtx ZBUFF@_decompressContinue
            ZBUFF@_decompressInitDictionary)
        string(REPLACE @ ${format} name ${function})
        target_link_options(shim PRIVATE -Wl,--wrap=${name},--defsym=__wrap_${name}=ZSTD_isError)
    endforeach()
endforeach()
# The shim runs its own file to ask NVML: see gather/nvml_helper.h.
target_link_options(shim PRIVATE -Wl,--entry=helper_start)
# Puts the small variables on one page, and not each between two large tables: every process pays for what it touches.
target_link_options(shim PRIVATE -Wl,--sort-section=alignment)
set_target_properties(shim PROPERTIES OUTPUT_NAME cudawhy LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_custom_command(TARGET shim POST_BUILD
                   COMMAND ${PROJECT_SOURCE_DIR}/cmake/weaken-imports ${CMAKE_READELF} $<TARGET_FILE:shim>)

# These run only at a failure, a start, an end or a first sight, and the shim is to stay under 1 MB.
file(GLOB cold_sources CONFIGURE_DEPENDS deliver/*.c gather/*.c fallback/*.c process/code_source.c process/embedded.c
     process/trial_load.c process/user_lines.c process/objects.c process/object_copy.c process/symbols.c
     record/call.c record/captures.c record/copies.c record/graphs.c record/last_error.c record/words.c
     record/collectives.c record/communicators.c record/held_texts.c hooks/links.c hooks/modules.c hooks/nccl.c
     hooks/contexts.c hooks/exits.c hooks/start.c hooks/cells.c interpose/late.c process/python_lines.c
     process/python_strings.c process/link_maps.c record/assertions.c record/kernels.c record/runtimes.c record/repeats.c)
set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS -Os)

# A sanitizer calls dlsym while it starts, before instrumented code can run.
set_source_files_properties(hooks/loader.c process/dlerror.c process/recent_texts.c process/next.c
                            PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)

# A stack canary adds up to 3 ns to every launch and allocation, and these hooks have no buffer to guard. Vectorising makes
# them pack a launch's shape, which only a failure needs, before the call. Without -O2, tail calls would not be jumps.
set_source_files_properties(hooks/generated.c hooks/general.c record/launches.c
                            PROPERTIES COMPILE_OPTIONS "-O2;-fno-stack-protector;-fno-tree-vectorize")
