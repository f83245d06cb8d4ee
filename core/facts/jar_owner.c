/* A JVM loads native code from a copy that it has unpacked, so the jar is known by the copy's folder or by its size. */
#include "core/facts/host.h"
#include "core/facts/owner.h"
#include "core/facts/root.h"
#include "core/formats/zip.h"

#include <errno.h>

/* The folders under which Maven, Coursier, Gradle and Ivy keep a jar, as GROUP/ARTIFACT/... */
static const char *const repositories[] = {"/.m2/repository/", "/maven2/", "/files-2.1/", "/.ivy2/cache/"};

/* Names and versions may both hold dashes and digits, as in "nd4j-cuda-10.2-1.0.0-beta7". The version is taken to start
 * at the first part that has three numbers, or else at the last that has two. */
static size_t artifact_length(const char *name) {
    const char *version = NULL;
    for (const char *dash = name; *dash && (dash = strchr(dash + 1, '-'));) {
        bool is_whole = version && version_read(version + 1, NULL).parts == 3;
        version = version_read(dash + 1, NULL).parts >= 2 && !is_whole ? dash : version;
    }
    return version ? (size_t)(version - name) : 0;
}

/* `name` is ARTIFACT-VERSION[-CLASSIFIER]. */
static Distribution split_name(Arena *arena, const char *name, size_t length) {
    char *version = text_copy(arena, name + length + 1);
    char *classifier = strstr(version, "-linux");
    classifier = classifier ? classifier : strstr(version, "-cuda");
    if (classifier) {
        *classifier++ = 0;
    }
    return (Distribution){INSTALLER_MAVEN, text_of_bytes(arena, bytes_of(name, length)), version, .build = classifier};
}

/* The folders of a repository give the group, and then the artifact. */
static Distribution in_repository(Arena *arena, const char *jar, const char *name) {
    for (size_t i = 0; i < COUNT_OF(repositories); i++) {
        const char *start = strstr(jar, repositories[i]);
        StringList folders = text_split(arena, start ? path_folder(arena, start + strlen(repositories[i])) : NULL, "/");
        while (folders.count > 1) {
            const char *artifact = folders.items[--folders.count];
            if (text_starts_with(name, text_format(arena, "%s-", artifact))) {
                Distribution package = split_name(arena, name, strlen(artifact));
                package.name = text_format(arena, "%s:%s", text_join(arena, folders, "."), artifact);
                return package;
            }
        }
    }
    return (Distribution){0};
}

/* Maven puts META-INF/maven/GROUP/ARTIFACT/pom.xml into what it builds. */
static const char *group_by_contents(Arena *arena, Bytes directory, const char *artifact) {
    const char *pattern = text_format(arena, "META-INF/maven/*/%s/pom.xml", artifact);
    for (ZipEntry entry; zip_next(&directory, &entry);) {
        const char *name = bytes_start_with(entry.name, "META-INF/maven/") ? text_of_bytes(arena, entry.name) : "";
        if (text_matches(pattern, name)) {
            return path_name(path_folder(arena, path_folder(arena, name)));
        }
    }
    return NULL;
}

static Bytes directory_of(Arena *arena, const Root *root, const char *jar) {
    Bytes file;
    return root_map(arena, root, jar, &file) ? zip_directory(file) : (Bytes){0};
}

/* `inside` is the file's path in the jar. */
static Distribution of_jar(Arena *arena, const Root *root, const char *jar, const char *inside) {
    const char *name = text_of_bytes(arena, bytes_of(path_name(jar), strlen(path_name(jar)) - strlen(".jar")));
    Distribution package = in_repository(arena, jar, name);
    if (package.installer || !artifact_length(name)) {
        return package;
    }
    /* JavaCPP's own artifacts have two or three versions in a row. */
    const char *preset = strstr(inside, "org/bytedeco/");
    size_t length = preset ? strcspn(preset += strlen("org/bytedeco/"), "/") : 0;
    bool is_preset = length && strncmp(name, preset, length) == 0 && name[length] == '-';
    package = split_name(arena, name, is_preset ? length : artifact_length(name));
    const char *group =
        is_preset ? "org.bytedeco" : group_by_contents(arena, directory_of(arena, root, jar), package.name);
    package.name = group ? text_format(arena, "%s:%s", group, package.name) : package.name;
    return package;
}

/* Temporary copies get digits, and may lose the "lib": libxgboost4j123.so, cudf123.so. */
static bool may_be_a_copy(Arena *arena, const char *copy, Bytes entry_name) {
    const char *name = path_name(text_of_bytes(arena, entry_name));
    name += text_starts_with(name, "lib") ? strlen("lib") : 0;
    return strstr(name, ".so") && strstr(copy, text_of_bytes(arena, bytes_of(name, strcspn(name, "."))));
}

/* A JVM keeps open the jars that it has read from. Its class path may have more. */
static StringList jars_of_this_process(Arena *arena) {
    Host host = host_of_this_process(arena);
    StringList paths = text_split(arena, host_variable(&host, "CLASSPATH"), ":");
    StringList links = root_names(arena, NULL, "/proc/self/fd");
    FOR_EACH (link, links) {
        const char *target = root_link_target(arena, NULL, text_format(arena, "/proc/self/fd/%s", *link));
        LIST_PUSH(arena, &paths, target ? target : "");
    }
    StringList arguments =
        text_matches("java", program_invocation_short_name) ? host_arguments(&host) : (StringList){0};
    FOR_EACH (argument, arguments) {
        StringList items = text_split(arena, *argument, ":");
        LIST_APPEND(arena, &paths, items)
    }
    return LIST_FILTER(arena, path, paths, text_ends_with(*path, ".jar"));
}

static Distribution among_own_jars(Arena *arena, const char *path) {
    struct stat copy;
    StringList jars = root_stat(arena, NULL, path, &copy) ? jars_of_this_process(arena) : (StringList){0};
    Arena *scratch = arena_child(arena);
    FOR_EACH (jar, jars) {
        Bytes directory = directory_of(scratch, NULL, *jar);
        for (ZipEntry entry; zip_next(&directory, &entry);) {
            if (entry.size == copy.st_size && may_be_a_copy(scratch, path_name(path), entry.name)) {
                return of_jar(arena, NULL, *jar, text_of_bytes(scratch, entry.name));
            }
        }
        arena_release(scratch);
    }
    return (Distribution){0};
}

/* DJL's folder is ENGINE/VERSION[-DATE]-FLAVOUR-linux-PROCESSOR. */
static Distribution of_djl_folder(Arena *arena, const char *inside) {
    StringList folders = text_split(arena, inside, "/");
    const char *classifier = folders.count > 2 ? strstr(folders.items[1], "linux-") : NULL;
    StringList parts = text_split(arena, classifier ? folders.items[1] : NULL, "-");
    const char **flavour = LIST_FIND(part, parts, text_matches("cu[0-9]* cpu", *part));
    if (!flavour) {
        return (Distribution){0};
    }
    const char *engine = folders.items[0];
    return (Distribution){INSTALLER_MAVEN, text_format(arena, "ai.djl.%s:%s-native-%s", engine, engine, *flavour),
                          parts.items[0], .build = classifier};
}

Distribution jar_owner_of(Arena *arena, const Root *root, const char *path) {
    const char *djl = strstr(path, "/.djl.ai/");
    if (djl) {
        return of_djl_folder(arena, djl + strlen("/.djl.ai/"));
    }
    /* JavaCPP names a folder after the jar. */
    const char *end = NULL;
    for (const char *at = path; (at = strstr(at, ".jar"));) {
        at += strlen(".jar");
        end = *at == '/' || text_starts_with(at, "!/") ? at : end;
    }
    Distribution named =
        end ? of_jar(arena, root, text_of_bytes(arena, bytes_of(path, (size_t)(end - path))), end) : (Distribution){0};
    Distribution open =
        root || (named.name && strchr(named.name, ':')) ? (Distribution){0} : among_own_jars(arena, path);
    return open.installer ? open : named;
}
