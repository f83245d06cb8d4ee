/* `cudawhy doctor --root` on a tree of /proc, /sys and /etc files and libraries, which are the parts of the input. */
#include "cli/commands.h"
#include "core/facts/installed.h"
#include "core/facts/rank.h"
#include "tests/fuzz/fuzz.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define SEPARATOR "\n--\n"
#define CUDNN_HEADER "/opt/include/cudnn_version.h"

static const char *const files[] = {"/proc/self/environ",
                                    "/proc/self/cmdline",
                                    "/proc/self/status",
                                    "/proc/sys/kernel/osrelease",
                                    "/proc/driver/nvidia/version",
                                    "/proc/driver/nvidia/gpus/0000:01:00.0/information",
                                    "/sys/bus/pci/devices/0000:01:00.0/vendor",
                                    "/sys/bus/pci/devices/0000:01:00.0/device",
                                    "/sys/bus/pci/devices/0000:01:00.0/class",
                                    "/dev/kmsg",
                                    "/proc/uptime",
                                    "/etc/os-release",
                                    "/etc/ld.so.conf",
                                    CUDNN_HEADER,
                                    "/etc/ld.so.cache",
                                    "/opt/lib/libcudart.so.12",
                                    "/opt/lib/libcuda.so.1",
                                    "/dev/nvidiactl",
                                    "/dev/nvidia0"};

static char root[] = P_tmpdir "/cudawhy-fuzz-XXXXXX";

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_tree(void) {
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

__attribute__((constructor)) static void make_folders(void) {
    SCOPED_ARENA(arena);
    REQUIRE(mkdtemp(root) && atexit(remove_tree) == 0);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        for (const char *slash = files[i]; (slash = strchr(slash + 1, '/'));) {
            mkdir(text_format(&arena, "%s%.*s", root, (int)(slash - files[i]), files[i]), S_IRWXU);
        }
    }
}

static void write_files(Arena *arena, Bytes rest) {
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        Bytes next = bytes_find(rest, bytes_of_string(SEPARATOR));
        const char *path = text_format(arena, "%s%s", root, files[i]);
        /* ext4 would flush a file that is truncated and written again. */
        remove(path);
        FILE *file = fopen(path, "w");
        REQUIRE(file && (rest.size == next.size || fwrite(rest.data, rest.size - next.size, 1, file)));
        fclose(file);
        rest = bytes_from(next, strlen(SEPARATOR));
    }
}

void fuzz_input(Arena *arena, Bytes input) {
    write_files(arena, input);
    if (input.size % 2) {
        command_output(arena, command_doctor, "doctor", "--root", root, NULL);
    } else {
        require_json_output(arena, command_output(arena, command_doctor, "doctor", "--json", "--root", root, NULL));
    }
    Host host = host_of_tree(arena, root_in_folder(arena, root));
    require_string(process_rank(&host));
    installed_header_version(loader_new(arena, host.root, NULL), CUDNN_HEADER, FAMILY_CUDNN);
}
