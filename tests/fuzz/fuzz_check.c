/* `cudawhy check` on one file: once from disk, and once streamed out of a tar, which takes the other set of readers. */
#include "cli/commands.h"
#include "tests/fuzz/fuzz.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <pthread.h>

static bool fuzzing;

/* Without threads `check` reads the file itself, several times faster. libFuzzer starts its own before any input. */
__typeof__(pthread_create) __real_pthread_create, __wrap_pthread_create;
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument) {
    return fuzzing ? EAGAIN : __real_pthread_create(thread, attributes, start, argument);
}

static Bytes tarred(Arena *arena, Bytes contents) {
    size_t room = contents.size + 4096;
    size_t size = 0;
    void *tar = arena_alloc(arena, room);
    struct archive *archive = archive_write_new();
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, "libgpu.so");
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_size(entry, (la_int64_t)contents.size);
    archive_write_set_format_ustar(archive);
    archive_write_open_memory(archive, tar, room, &size);
    archive_write_header(archive, entry);
    archive_write_data(archive, contents.data, contents.size);
    archive_entry_free(entry);
    REQUIRE(archive_write_free(archive) == ARCHIVE_OK);
    return bytes_of(tar, size);
}

void fuzz_input(Arena *arena, Bytes input) {
    fuzzing = true;
    command_output(arena, command_check, "check", "--gpu=61,90", "--driver=12.2", "--verbose",
                   file_holding(arena, input), NULL);
    const char *streamed = command_output(arena, command_check, "check", "--gpu=86", "--json",
                                          file_holding(arena, tarred(arena, input)), NULL);
    require_json_output(arena, streamed);
}
