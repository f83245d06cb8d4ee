#include "cli/check/image/layer.h"

/* Images have up to a million files, so a name is kept without the start that it shares with the one before.
 * In the log, this is followed by the rest of the name and by the target, each with its NUL. */
typedef struct __attribute__((packed)) {
    uint8_t kind;
    uint16_t shared;
    uint32_t file; /* counted from 1; 0 for none */
} Logged;

struct Layer {
    Text log;
    Text last_name;
    LIST_OF(LayerFile) files;
};

Layer *layer_new(Arena *arena) {
    return arena_copy(arena, &(Layer){.log.arena = arena, .last_name.arena = arena}, sizeof(Layer));
}

static void set_name(Text *name, size_t shared, const char *rest) {
    name->length = shared;
    text_add_bytes(name, bytes_of(rest, strlen(rest) + 1));
}

void layer_add(Layer *layer, LayerEntry entry) {
    Arena *arena = layer->log.arena;
    const char *last = text_string(&layer->last_name);
    const char *target = entry.target ? entry.target : "";
    Logged logged = {.kind = (uint8_t)entry.kind};
    while (last[logged.shared] && last[logged.shared] == entry.name[logged.shared] && logged.shared < UINT16_MAX) {
        logged.shared++;
    }
    if (memcmp(&entry.share.from, &entry.share.to, sizeof entry.share.to) != 0) {
        LIST_PUSH(arena, &layer->files, (LayerFile){.share = entry.share, .path_length = entry.path_length});
        logged.file = (uint32_t)layer->files.count;
    }
    const char *rest = entry.name + logged.shared;
    text_add_bytes(&layer->log, bytes_of(&logged, sizeof logged));
    text_add_bytes(&layer->log, bytes_of(rest, strlen(rest) + 1));
    text_add_bytes(&layer->log, bytes_of(target, strlen(target) + 1));
    set_name(&layer->last_name, logged.shared, rest);
}

bool layer_next(const Layer *layer, LayerCursor *cursor, LayerEntry *entry) {
    Logged logged;
    if (!bytes_read(bytes_of(layer->log.data, layer->log.length), cursor->offset, &logged, sizeof logged)) {
        return false;
    }
    const char *rest = layer->log.data + cursor->offset + sizeof logged;
    const char *target = rest + strlen(rest) + 1;
    cursor->offset = (size_t)(target + strlen(target) + 1 - layer->log.data);
    set_name(&cursor->name, logged.shared, rest);
    *entry = (LayerEntry){(TarKind)logged.kind, text_string(&cursor->name), target,
                          .file = logged.file ? &layer->files.items[logged.file - 1] : NULL};
    return true;
}
