#include "cli/check/image/manifests.h"

#include <jansson.h>

#ifdef __aarch64__
#define OWN_ARCHITECTURES "arm64 aarch64"
#else
#define OWN_ARCHITECTURES "amd64 x86_64"
#endif

enum {
    DEEPEST_INDEX = 8,
    MOST_MANIFESTS = 256
};

typedef struct {
    Arena *arena;
    const TarMembers *members;
    const char *folder;
    const Harvest *harvest;
    Manifests found;
    size_t visited;
    bool has_bare_blobs;
} ManifestReader;

static void *fail(ManifestReader *reader, const char *format, ...) PRINTF_LIKE(2);

static void *fail(ManifestReader *reader, const char *format, ...) {
    if (!reader->found.flaw) {
        reader->found.flaw = TEXT_OF_ARGUMENTS(reader->arena, format);
    }
    return NULL;
}

static const char *string_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

/* `role` is what the part is to the image. NULL if it is absent or damaged. */
static TarMember *part_named(ManifestReader *reader, const char *role, const char *name) {
    name += text_starts_with(name, "./") ? strlen("./") : 0;
    TarMember *member = member_named(reader->members, text_format(reader->arena, "%s%s", reader->folder, name));
    if (!member || member->link) {
        return fail(reader, "is an incomplete image: it lacks the %s %s", role, name);
    }
    member->is_part = true;
    const char *promised = member_promised_digest(reader->arena, member->name);
    if (promised && (!member->digest || strcmp(promised, member->digest) != 0)) {
        return fail(reader, "is a damaged image: the %s %s does not match its digest", role, name);
    }
    return member;
}

static void release_json(void *memory) {
    json_decref(*(json_t **)memory);
}

static const json_t *json_named(ManifestReader *reader, const char *role, const char *name) {
    const TarMember *member = part_named(reader, role, name);
    json_t **json = (json_t **)arena_defer(reader->arena, sizeof(json_t *), release_json);
    *json =
        member && member->json.size ? json_loadb((const char *)member->json.data, member->json.size, 0, NULL) : NULL;
    if (member && member->json.size == STREAM_WINDOW) {
        return fail(reader, "has a %s of %s or more, which is the limit", role,
                    text_size(reader->arena, STREAM_WINDOW));
    }
    return *json ? *json : fail(reader, "is a damaged image: the %s %s is not JSON", role, name);
}

static bool has(const ManifestReader *reader, const char *name) {
    return member_named(reader->members, text_format(reader->arena, "%s%s", reader->folder, name));
}

/* skopeo's own layout names each blob by its digits alone. */
static const char *blob_name(const ManifestReader *reader, const json_t *descriptor) {
    const char *name = text_join(reader->arena, text_split(reader->arena, string_at(descriptor, "digest"), ":"), "/");
    return reader->has_bare_blobs ? path_name(name) : text_format(reader->arena, "blobs/%s", name);
}

/* Builders add their attestations as images for the platform "unknown". */
static bool is_for_this_platform(ManifestReader *reader, const json_t *platform) {
    const char *system = string_at(platform, "os");
    const char *processor = string_at(platform, "architecture");
    system = system && *system ? system : "linux";
    if (strcmp(system, "linux") == 0 && (!processor || !*processor || text_has_word(OWN_ARCHITECTURES, processor))) {
        return true;
    }
    if (strcmp(system, "unknown") != 0) {
        strings_add_once(reader->arena, &reader->found.foreign,
                         text_format(reader->arena, "%s/%s", system, processor ? processor : "any"));
    }
    return false;
}

/* `stated` is the digest that the settings give for the unpacked layer, or NULL. */
static void add_layer(ManifestReader *reader, Manifest *manifest, const char *name, const char *stated) {
    TarMember *member = part_named(reader, "layer", name);
    if (!member) {
        return;
    }
    bool is_comparable = stated && member->tar_digest && text_starts_with(stated, "sha256:");
    bool is_verified = is_comparable || member_promised_digest(reader->arena, member->name);
    const char *path = text_format(reader->arena, "%s!/%s", reader->members->path, member->name);
    UnreadList unread = harvest_part(reader->harvest, member->share).unread;
    const Unread *broken = LIST_FIND(each, unread, !each->harmless && strcmp(unread_extent(each), path) == 0);
    if (broken && !(member->is_unclosed && is_verified && broken == unread.items + unread.count - 1)) {
        fail(reader, "is a damaged image: the layer %s %s", name, broken->reason);
    } else if (!member->layer) {
        fail(reader, "is a damaged image: the layer %s is not a tar", name);
    } else if (is_comparable && strcmp(stated + strlen("sha256:"), member->tar_digest) != 0) {
        fail(reader, "is a damaged image: the layer %s does not match its digest", name);
    }
    manifest->unverified += !is_verified;
    LIST_PUSH(reader->arena, &manifest->layers, member);
}

/* `settings_name` may be NULL. */
static void add_image(ManifestReader *reader, const char *tag, const char *settings_name, StringList layers) {
    const json_t *settings = settings_name ? json_named(reader, "configuration", settings_name) : NULL;
    if (!is_for_this_platform(reader, settings)) {
        return;
    }
    Manifest manifest = {.tag = tag, .working_folder = string_at(json_object_get(settings, "config"), "WorkingDir")};
    const json_t *start = json_object_get(json_object_get(settings, "config"), "Entrypoint");
    start = json_array_size(start) ? start : json_object_get(json_object_get(settings, "config"), "Cmd");
    manifest.program = json_string_value(json_array_get(start, 0));
    const json_t *digests = json_object_get(json_object_get(settings, "rootfs"), "diff_ids");
    const json_t *variables = json_object_get(json_object_get(settings, "config"), "Env");
    if (json_array_size(digests) && json_array_size(digests) != layers.count) {
        fail(reader, "is a damaged image: its manifest lists %s, and its configuration %zu",
             text_count(reader->arena, layers.count, "layer"), json_array_size(digests));
    }
    for (size_t i = 0; i < layers.count; i++) {
        add_layer(reader, &manifest, layers.items[i], json_string_value(json_array_get(digests, i)));
    }
    for (size_t i = 0; i < json_array_size(variables); i++) {
        const char *variable = json_string_value(json_array_get(variables, i));
        LIST_PUSH(reader->arena, &manifest.environment, variable ? variable : "");
    }
    LIST_PUSH(reader->arena, &reader->found.own, manifest);
}

static bool may_read_another(ManifestReader *reader) {
    if (++reader->visited > MOST_MANIFESTS) {
        fail(reader, "has more than %d manifests, which is the limit", MOST_MANIFESTS);
    }
    return !reader->found.flaw;
}

static void read_dockers(ManifestReader *reader, const json_t *images) {
    for (size_t i = 0; i < json_array_size(images) && may_read_another(reader); i++) {
        const json_t *image = json_array_get(images, i);
        const json_t *listed = json_object_get(image, "Layers");
        StringList layers = {0};
        for (size_t j = 0; j < json_array_size(listed); j++) {
            const char *name = json_string_value(json_array_get(listed, j));
            LIST_PUSH(reader->arena, &layers, name ? name : "(without a name)");
        }
        if (!listed) {
            fail(reader, "is a damaged image: its manifest lists no layers");
        }
        add_image(reader, json_string_value(json_array_get(json_object_get(image, "RepoTags"), 0)),
                  string_at(image, "Config"), layers);
    }
}

/* Signatures and bills of materials are stored as manifests too, and their layers are no tars. */
static void read_ocis(ManifestReader *reader, const json_t *manifest, const char *tag) {
    const json_t *listed = json_object_get(manifest, "layers");
    const json_t *settings = json_object_get(manifest, "config");
    StringList layers = {0};
    bool has_files = false;
    for (size_t i = 0; i < json_array_size(listed); i++) {
        const char *type = string_at(json_array_get(listed, i), "mediaType");
        has_files |= !type || strstr(type, "tar");
        LIST_PUSH(reader->arena, &layers, blob_name(reader, json_array_get(listed, i)));
    }
    if (has_files) {
        add_image(reader, tag, settings ? blob_name(reader, settings) : NULL, layers);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_INDEX bounds it */
static void read_index(ManifestReader *reader, const json_t *index, const char *outer_tag, int depth) {
    const json_t *listed = json_object_get(index, "manifests");
    for (size_t i = 0; i < json_array_size(listed) && depth < DEEPEST_INDEX && may_read_another(reader); i++) {
        const json_t *descriptor = json_array_get(listed, i);
        const char *tag = string_at(json_object_get(descriptor, "annotations"), "org.opencontainers.image.ref.name");
        if (is_for_this_platform(reader, json_object_get(descriptor, "platform"))) {
            const json_t *manifest = json_named(reader, "manifest", blob_name(reader, descriptor));
            read_index(reader, manifest, tag ? tag : outer_tag, depth + 1);
            read_ocis(reader, manifest, tag ? tag : outer_tag);
        }
    }
}

Manifests manifests_read(const TarMembers *members, const char *folder, const Harvest *harvest) {
    ManifestReader reader = {members->arena, members, folder, harvest, .visited = 0};
    /* Docker writes both, and its index also lists the platforms that it has not saved. */
    if (has(&reader, "manifest.json") || !(has(&reader, "index.json") || has(&reader, "oci-layout"))) {
        const json_t *manifest = json_named(&reader, "list of images", "manifest.json");
        reader.has_bare_blobs = true;
        read_dockers(&reader, manifest);
        read_ocis(&reader, manifest, NULL);
    } else {
        read_index(&reader, json_named(&reader, "list of images", "index.json"), NULL, 0);
    }
    if (!reader.found.own.count && reader.found.foreign.count) {
        fail(&reader, "is an image for %s, and only files for Linux on " OWN_PROCESSOR " are read",
             text_series(reader.arena, reader.found.foreign, "and"));
    } else if (!reader.found.own.count) {
        fail(&reader, "is a damaged image, or none: it lists no layers of files");
    }
    return reader.found;
}
