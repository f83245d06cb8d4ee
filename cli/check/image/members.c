#include "cli/check/image/members.h"

#include "cli/check/archive_ends.h"

enum {
    DIGEST_DIGITS = 64,
    DEEPEST_IMAGE = 3, /* folders, in a tar */
    MOST_LINKS = 8,
    MOST_JSON = 32 << 20
};

TarMembers members_begin(Arena *arena, const Harvest *harvest, const char *path) {
    return (TarMembers){.arena = arena, .path = path, .start = harvest_mark(harvest)};
}

static bool starts_with_a_digest(const char *name) {
    return strspn(name, "0123456789abcdef") == DIGEST_DIGITS;
}

const char *member_promised_digest(Arena *arena, const char *name) {
    const char *digits = path_name(name);
    bool is_labelled = text_starts_with(digits, "sha256:");
    digits += is_labelled ? strlen("sha256:") : 0;
    if (starts_with_a_digest(digits) && (!digits[DIGEST_DIGITS] || strcmp(digits + DIGEST_DIGITS, ".json") == 0)) {
        return text_of_bytes(arena, bytes_of(digits, DIGEST_DIGITS));
    }
    return is_labelled || text_matches("blobs/sha256/* */blobs/sha256/*", name) ? digits : NULL;
}

bool name_is_an_images(const char *name) {
    const char *slash = strchr(name, '/');
    return text_has_word("oci-layout", name) || text_matches("blobs/sha[0-9][0-9][0-9]/*", name) ||
           (slash && strcmp(slash, "/layer.tar") == 0) ||
           (starts_with_a_digest(name) && text_matches("*.tar *.tar.gz", name));
}

static size_t folders_in(const char *name) {
    size_t folders = 0;
    for (; (name = strchr(name, '/')); name++) {
        folders++;
    }
    return folders;
}

/* The deepest parts of an image lie in "blobs/sha256". */
static bool is_near_the_top(const char *name) {
    return folders_in(name) <= DEEPEST_IMAGE + 2;
}

/* Docker's manifest may give the settings any name, but they lie beside it. */
static bool may_be_json(const char *name) {
    return text_matches("manifest.json index.json config.json blobs/* */blobs/sha*/*", name) ||
           (!strchr(name, '/') && text_ends_with(name, ".json"));
}

void member_begin(TarMember *member, Stream *stream, bool is_tar, bool is_unpacked) {
    if (!is_near_the_top(member->name)) {
        return;
    }
    bool is_promised = member_promised_digest(stream->arena, member->name);
    Bytes start = stream_peek(stream, 0, 1);
    /* An empty layer is nothing but the blocks that close a tar. */
    if (start.size && !start.data[0] && tar_is_blank(stream_peek(stream, 0, STREAM_WINDOW / 2))) {
        member->layer = layer_new(member->among->arena);
        is_tar = true;
    }
    if (!is_unpacked && !is_tar && (is_promised || may_be_json(member->name)) && start.size &&
        bytes_find(bytes_of_string("{[ \n"), bytes_at_most(stream_peek(stream, 0, 1), 1)).size &&
        member->among->json_size < MOST_JSON) {
        Bytes text = stream_peek(stream, 0, STREAM_WINDOW);
        member->json = bytes_of(arena_copy(member->among->arena, text.data, text.size), text.size);
        member->among->json_size += text.size;
    }
    member->is_tar |= is_tar;
    if (is_promised ? !is_unpacked : is_tar) {
        stream_begin_digest(stream);
    }
}

void member_end(TarMember *member, Stream *stream, bool is_unpacked) {
    bool is_packed = member->was_unpacked && !is_unpacked;
    const char *digest = stream_end_digest(member->among->arena, stream);
    member->was_unpacked |= is_unpacked;
    member->digest = is_unpacked ? NULL : digest;
    member->tar_digest = member->is_tar && !is_packed ? digest : member->tar_digest;
}

static bool is_worth_keeping(const TarMember *member) {
    return is_near_the_top(member->name) &&
           (member->is_tar || member->json.size || member->digest ||
            text_matches("*.tar *.tar.* *.tgz manifest.json index.json oci-layout blobs/*", member->name));
}

void members_add(TarMembers *members, const TarMember *member) {
    if (is_worth_keeping(member)) {
        LIST_PUSH(members->arena, &members->all, *member);
        members->all.items[members->all.count - 1].name = text_copy(members->arena, member->name);
    }
}

/* `docker save` writes a layer that comes twice as a link to the first: "../1f.../layer.tar". */
void members_add_link(TarMembers *members, LayerEntry link) {
    TarMember member = {.name = link.name, .share = {members->start, members->start}};
    if (!is_worth_keeping(&member)) {
        return;
    }
    const char *folder = link.kind == TAR_LINK ? path_folder(members->arena, link.name) : ".";
    for (; text_starts_with(link.target, "../"); link.target += strlen("../")) {
        folder = path_folder(members->arena, folder);
    }
    link.target += text_starts_with(link.target, "./") ? strlen("./") : 0;
    member.link = strcmp(folder, ".") == 0 ? text_copy(members->arena, link.target)
                                           : text_format(members->arena, "%s/%s", folder, link.target);
    members_add(members, &member);
}

TarMember *member_named(const TarMembers *members, const char *name) {
    TarMember *found = NULL;
    for (int links = 0; name && links < MOST_LINKS; links++) {
        found = NULL;
        FOR_EACH (member, members->all) {
            found = strcmp(member->name, name) == 0 ? member : found;
        }
        name = found ? found->link : NULL;
    }
    return found;
}

bool manifest_is_an_images(Bytes text) {
    return bytes_find(text, bytes_of_string("\"Layers\"")).size ||
           (bytes_find(text, bytes_of_string("\"layers\"")).size &&
            bytes_find(text, bytes_of_string("\"schemaVersion\"")).size &&
            bytes_find(text, bytes_of_string("image.")).size);
}

static bool lists_images(const TarMember *member) {
    const char *name = path_name(member->name);
    return strcmp(name, "manifest.json") == 0
               ? manifest_is_an_images(member->json)
               : strcmp(name, "index.json") == 0 && bytes_find(member->json, bytes_of_string("\"manifests\"")).size;
}

const char *members_image_folder(const TarMembers *members, bool may_be_a_layer) {
    const TarMember *list = LIST_FIND(
        member, members->all, lists_images(member) && folders_in(member->name) <= (may_be_a_layer ? 0 : DEEPEST_IMAGE));
    if (list) {
        return text_of_bytes(members->arena, bytes_of(list->name, (size_t)(path_name(list->name) - list->name)));
    }
    /* A layer may hold files with any name, so there only a digest in a name shows an image. */
    const TarMember *manifest = may_be_a_layer ? NULL : member_named(members, "manifest.json");
    bool has_lost_manifest = manifest && !manifest->json.size && LIST_FIND(member, members->all, member->is_tar);
    return has_lost_manifest || LIST_FIND(member, members->all,
                                          name_is_an_images(member->name) &&
                                              (!may_be_a_layer || starts_with_a_digest(member->name) ||
                                               (!strchr(member->name, '.') && member->digest)))
               ? ""
               : NULL;
}
