#include "core/facts/owner.h"

#include "core/base/clock.h"
#include "core/facts/host.h"
#include "core/facts/root.h"

#include <sys/param.h>

enum {
    SEARCH_MILLISECONDS = 1000
};

typedef struct {
    Distribution package;
    bool has_its_size; /* the record gives the size that the file has now */
    uint64_t written;  /* when the record was, in nanoseconds */
} Claim;

typedef struct {
    Arena *arena;
    Arena *scratch; /* for one record at a time */
    const Root *root;
    const char *path;
    uint64_t deadline;
    LIST_OF(Claim) claims;
} OwnerSearch;

/* The record from the last character of `line` on, where that starts a line or is quoted. It lasts until the next
 * record is read. */
static Bytes find_in_record(OwnerSearch *search, const char *record, const char *line) {
    Bytes text = {0};
    arena_release(search->scratch);
    if (clock_milliseconds() < search->deadline) {
        root_map(search->scratch, search->root, record, &text);
    }
    for (Bytes rest = text; (rest = bytes_find(rest, bytes_of_string(line))).size; rest = bytes_from(rest, 1)) {
        if (rest.data == text.data || *line == '"' || rest.data[-1] == '\n') {
            return bytes_from(rest, strlen(line) - 1);
        }
    }
    return (Bytes){0};
}

static void add_claim(OwnerSearch *search, Distribution package, const char *record, bool has_its_size) {
    struct stat status = {0};
    root_stat(search->arena, search->root, record, &status);
    uint64_t written = (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
    LIST_PUSH(search->arena, &search->claims, (Claim){package, has_its_size, written});
}

/* Cuts the name at its last `separator`, and returns what followed; NULL if there is none. */
static const char *cut_last(char *name, char separator) {
    char *at = strrchr(name, separator);
    if (at) {
        *at++ = 0;
    }
    return at;
}

/* Of "nvidia_cudnn_cu12-9.1.0.70.dist-info". pip takes any case, and a dash for an underscore. */
static Distribution pip_distribution(Arena *arena, const char *record) {
    char *name = text_lower(arena, path_name(record));
    cut_last(name, '.');
    const char *version = cut_last(name, '-');
    for (char *underscore = name; (underscore = strchr(underscore, '_'));) {
        *underscore = '-';
    }
    return (Distribution){INSTALLER_PIP, name, version, .place = path_folder(arena, record)};
}

/* An upgrade that was cut short leaves records whose names start with a tilde. */
static StringList pip_records(Arena *arena, const Root *root, const char *folder) {
    return root_glob(arena, root, folder, "[A-Za-z0-9]*-*.dist-info");
}

static Distributions pip_distributions(Arena *arena, const Root *root, const char *folder) {
    Distributions all = {0};
    StringList records = pip_records(arena, root, folder);
    FOR_EACH (record, records) {
        LIST_PUSH(arena, &all, pip_distribution(arena, *record));
    }
    return all;
}

static bool is_active(const OwnerSearch *search, const char *prefix) {
    Arena *arena = search->arena;
    Host host = search->root ? host_of_tree(arena, search->root) : host_of_this_process(arena);
    StringList folders = text_split(arena, host_variable(&host, "PATH"), ":");
    const char **first = LIST_FIND(folder, folders, root_glob(arena, search->root, *folder, "python*").count);
    const char *above = first ? root_resolve(arena, search->root, path_folder(arena, *first)) : NULL;
    return above && strcmp(above, prefix) == 0;
}

/* The folder of packages is PREFIX/lib/python3.N/site-packages. */
static void find_its_pip(const OwnerSearch *search, Distribution *package, const char *installer) {
    Arena *arena = search->arena;
    const char *prefix = path_folder(arena, path_folder(arena, path_folder(arena, package->place)));
    const char *python = text_format(arena, "%s/bin/python", prefix);
    if (text_matches("/usr /usr/local", prefix) || !root_exists(arena, search->root, python)) {
        return;
    }
    bool has_pip = root_exists(arena, search->root, text_format(arena, "%s/pip", package->place));
    if (!has_pip) {
        package->tool = installer && text_starts_with(installer, "uv") ? UV : OUTSIDE_PIP;
    }
    package->python = is_active(search, prefix) && package->tool == OWN_PIP ? NULL : python;
}

/* A line of RECORD is "path,hash,size". conda's Python packages have that file too, and conda answers for them. */
static void ask_pip(OwnerSearch *search, const char *folder) {
    Arena *arena = search->arena;
    struct stat file = {0};
    root_stat(arena, search->root, search->path, &file);
    const char *start = text_format(arena, "%s,", search->path + strlen(folder) + 1);
    StringList records = pip_records(arena, search->root, folder);
    FOR_EACH (record, records) {
        const char *list = text_format(arena, "%s/RECORD", *record);
        Bytes rest = find_in_record(search, list, start);
        if (!rest.size) {
            continue;
        }
        char *line = text_of_bytes(arena, bytes_at_most(rest, 256));
        line[strcspn(line, "\r\n")] = 0;
        const char *installer = root_text(arena, search->root, text_format(arena, "%s/INSTALLER", *record));
        if (!installer || !text_starts_with(installer, "conda")) {
            Distribution package = pip_distribution(arena, *record);
            find_its_pip(search, &package, installer);
            package.is_from_no_index =
                root_exists(arena, search->root, text_format(arena, "%s/direct_url.json", *record));
            add_claim(search, package, list, strtoll(cut_last(line, ','), NULL, 10) == file.st_size);
        }
    }
}

/* conda-meta has a NAME-VERSION-BUILD.json for each package. */
static void ask_conda(OwnerSearch *search, const char *prefix) {
    Arena *arena = search->arena;
    const char *quoted = text_format(arena, "\"%s\"", search->path + strlen(prefix) + 1);
    StringList records = root_glob(arena, search->root, prefix, "conda-meta/*-*-*.json");
    FOR_EACH (record, records) {
        if (find_in_record(search, *record, quoted).size) {
            char *name = text_copy(arena, path_name(*record));
            cut_last(name, '.');
            const char *build = cut_last(name, '-');
            const char *version = cut_last(name, '-');
            add_claim(search, (Distribution){INSTALLER_CONDA, name, version, build, .place = prefix}, *record, false);
        }
    }
}

static const char *debian_version(OwnerSearch *search, const char *name) {
    Arena *arena = search->arena;
    Bytes entry = find_in_record(search, "/var/lib/dpkg/status", text_format(arena, "Package: %s\n", name));
    return labelled_value(arena, text_of_bytes(arena, bytes_at_most(entry, 2048)), "Version:");
}

/* A package may list a file under /lib that lies under /usr/lib. */
static void ask_dpkg(OwnerSearch *search) {
    Arena *arena = search->arena;
    const char *line = text_format(arena, "%s\n", search->path);
    bool may_be_merged = text_starts_with(line, "/usr/lib");
    StringList lists = root_glob(arena, search->root, "/var/lib/dpkg/info", "*.list");
    for (int merged = 0; merged <= may_be_merged && !search->claims.count; merged++) {
        const char **list =
            LIST_FIND(each, lists, find_in_record(search, *each, line + (merged ? strlen("/usr") : 0)).size);
        if (list) {
            char *name = text_copy(arena, path_name(*list));
            cut_last(name, '.');
            cut_last(name, ':');
            add_claim(search, (Distribution){INSTALLER_DEBIAN, name, .version = debian_version(search, name)}, *list,
                      false);
        }
    }
}

static void ask_npm(OwnerSearch *search, const char *modules) {
    Arena *arena = search->arena;
    const char *inside = search->path + strlen(modules) + 1;
    StringList parts = text_split(arena, inside, "/");
    parts.count = MIN(parts.count, *inside == '@' ? 2U : 1U);
    const char *name = text_join(arena, parts, "/");
    const char *record = text_format(arena, "%s/%s/package.json", modules, name);
    Bytes rest = bytes_at_most(find_in_record(search, record, "\"version\""), 64);
    StringList words = text_split(arena, text_of_bytes(arena, rest), "\":,");
    if (words.count) {
        add_claim(search, (Distribution){INSTALLER_NPM, name, .version = words.items[0]}, record, false);
    }
}

/* pip and conda may both have written a file, so all the folders above it are asked. */
static void ask_installers(OwnerSearch *search) {
    Arena *arena = search->arena;
    for (const char *folder = search->path; strlen(folder = path_folder(arena, folder)) > 1;) {
        if (strcmp(path_name(folder), "node_modules") == 0 && !search->claims.count) {
            ask_npm(search, folder);
        }
        ask_pip(search, folder);
        ask_conda(search, folder);
    }
    if (!search->claims.count && text_matches("/usr/* /lib/* /lib64/* /opt/*", search->path)) {
        ask_dpkg(search);
    }
}

static Distributions pinned_by(OwnerSearch *search, const Distribution *package) {
    Arena *arena = search->arena;
    Distributions pins = {0};
    StringList records = pip_records(arena, search->root, package->place);
    const char *start = text_format(arena, "Requires-Dist: %s", package->name);
    FOR_EACH (record, records) {
        const char *metadata = text_format(arena, "%s/METADATA", *record);
        Bytes rest = find_in_record(search, metadata, text_format(arena, "%s==", start));
        rest = rest.size ? rest : find_in_record(search, metadata, text_format(arena, "%s (==", start));
        char *line = text_of_bytes(arena, bytes_at_most(rest, 256));
        line[strcspn(line, "\n")] = 0;
        StringList words = strstr(line, "extra") ? (StringList){0} : text_split(arena, line, "= );");
        if (words.count) {
            Distribution pin = pip_distribution(arena, *record);
            pin.version = words.items[0];
            LIST_PUSH(arena, &pins, pin);
        }
    }
    arena_release(search->scratch);
    return pins;
}

static int compare_claims(const void *left, const void *right) {
    const Claim *first = left;
    const Claim *second = right;
    if (first->has_its_size != second->has_its_size) {
        return second->has_its_size - first->has_its_size;
    }
    return (second->written > first->written) - (second->written < first->written);
}

Owner owner_of(Arena *arena, const Root *root, const char *path) {
    Owner owner = {.package = jar_owner_of(arena, root, path)};
    OwnerSearch search = {.arena = arena,
                          .scratch = arena_child(arena),
                          .root = root,
                          .deadline = clock_milliseconds() + SEARCH_MILLISECONDS};
    /* uv and pnpm may link a package's files from their caches, so the file's own link is not followed at first. */
    const char *folder = root_resolve(arena, root, path_folder(arena, path));
    const char *paths[] = {folder ? text_format(arena, "%s/%s", folder, path_name(path)) : NULL,
                           root_resolve(arena, root, path)};
    for (size_t i = 0; i < COUNT_OF(paths) && !owner.package.installer && !search.claims.count; i++) {
        if (paths[i] && !(search.path && strcmp(search.path, paths[i]) == 0)) {
            search.path = paths[i];
            ask_installers(&search);
        }
    }
    arena_release(search.scratch);
    LIST_SORT(search.claims, compare_claims);
    if (search.claims.count) {
        const Claim *last = search.claims.items;
        owner.package = last->package;
        /* Two records with the file's size are of the same file, and two with one name are left from an upgrade. */
        const Claim *other = LIST_FIND(claim, search.claims,
                                       !claim->has_its_size && strcmp(claim->package.name, last->package.name) != 0);
        owner.overwritten = other ? other->package : (Distribution){0};
    }
    if (owner.package.installer == INSTALLER_PIP) {
        owner.beside = pip_distributions(arena, root, owner.package.place);
        const Package *framework = package_accompanied_by(owner.package.name);
        const Distribution *pinned = framework ? distribution_named(owner.beside, framework->pip_name) : &owner.package;
        owner.pinned_by =
            pinned && (framework || package_of(path)->companions) ? pinned_by(&search, pinned) : (Distributions){0};
    }
    return owner;
}

static Distribution distribution_copy(Arena *arena, Distribution package) {
    const char **strings[] = {&package.name, &package.version, &package.build, &package.place, &package.python};
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        *strings[i] = *strings[i] ? text_copy(arena, *strings[i]) : NULL;
    }
    return package;
}

static Distributions distributions_copy(Arena *arena, Distributions all) {
    Distributions copies = {0};
    FOR_EACH (each, all) {
        LIST_PUSH(arena, &copies, distribution_copy(arena, *each));
    }
    return copies;
}

Owner owner_copy(Arena *arena, Owner owner) {
    return (Owner){distribution_copy(arena, owner.package), distribution_copy(arena, owner.overwritten),
                   distributions_copy(arena, owner.beside), distributions_copy(arena, owner.pinned_by)};
}
