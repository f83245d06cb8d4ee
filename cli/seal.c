#include "cli/seal.h"

#include "core/base/hash.h"

#include <stdio.h>

#define SEAL_KEY ",\"seal\":\""

enum {
    LENGTH_DIGITS = 6,
    SEAL_SIZE = sizeof SEAL_KEY - 1 + LENGTH_DIGITS + 8 + 2,
    MOST_HALVES = 4096
};

/* `size` is that of all before it. */
static void write_seal(char seal[SEAL_SIZE + 1], size_t size, uint64_t hash) {
    snprintf(seal, SEAL_SIZE + 1, SEAL_KEY "%06x%08x\"}", (unsigned)(size & 0xffffff), (uint32_t)(hash ^ hash >> 32));
}

const char *seal_record(Arena *arena, const char *record) {
    char seal[SEAL_SIZE + 1];
    size_t size = strlen(record) - strlen("}\n");
    write_seal(seal, size, hash_add(0, record, size));
    return text_format(arena, "%.*s%s\n", (int)size, record, seal);
}

/* Whether `end` makes a sealed record of the half. The seal itself may have been cut. */
static bool completes(struct Half half, Bytes end) {
    size_t total = half.text.size + end.size;
    if (total <= SEAL_SIZE || !end.data) {
        return false;
    }
    size_t in_half = end.size < SEAL_SIZE ? SEAL_SIZE - end.size : 0;
    char seal[SEAL_SIZE + 1];
    write_seal(seal, total - SEAL_SIZE,
               in_half ? hash_add(0, half.text.data, total - SEAL_SIZE)
                       : hash_add(half.hash, end.data, end.size - SEAL_SIZE));
    return (!in_half || memcmp(half.text.data + total - SEAL_SIZE, seal, in_half) == 0) &&
           memcmp(end.data + end.size + in_half - SEAL_SIZE, seal + in_half, SEAL_SIZE - in_half) == 0;
}

/* The length of the record whose seal ends the line; 0 if no whole seal does. */
static size_t sealed_length(Bytes line) {
    Bytes seal = bytes_from(line, line.size - SEAL_SIZE);
    char digits[LENGTH_DIGITS + 1] = "";
    return bytes_start_with(seal, SEAL_KEY) && bytes_read(seal, strlen(SEAL_KEY), digits, LENGTH_DIGITS)
               ? strtoul(digits, NULL, 16) + SEAL_SIZE
               : 0;
}

/* How much of the line's end completes the half; 0 if none does. */
static size_t end_for(struct Half half, Bytes line, size_t length) {
    size_t rest = length - half.text.size;
    if (length > half.text.size && rest <= line.size && completes(half, bytes_from(line, line.size - rest))) {
        return rest;
    }
    for (size_t size = 1; size < SEAL_SIZE && size <= line.size; size++) {
        bool starts_a_seal = bytes_u8(half.text, half.text.size - (SEAL_SIZE - size)) == ',';
        if (starts_a_seal && completes(half, bytes_from(line, line.size - size))) {
            return size;
        }
    }
    return 0;
}

/* What stands before a record is the start of another, unless it is a launcher's tag. It may lack only its newline. */
static void keep_half(Mender *mender, Text *whole, Bytes text) {
    if (text.size && sealed_length(text) == text.size) {
        text_add_bytes(whole, text);
        mender->newlines_to_come++;
    } else if (bytes_start_with(text, "{") && mender->halves.count < MOST_HALVES) {
        Bytes copy = bytes_of(arena_copy(mender->arena, text.data, text.size), text.size);
        LIST_PUSH(mender->arena, &mender->halves, (struct Half){copy, hash_add(0, text.data, text.size)});
    }
}

Bytes seal_mend(Mender *mender, Arena *scratch, Bytes line) {
    Bytes bare = bytes_at_most(line, line.size - (bytes_u8(line, line.size - 1) == '\r'));
    size_t length = sealed_length(bare);
    size_t size = length ? end_for((struct Half){0}, bare, length) : 0;
    struct Half *half = size ? NULL : LIST_FIND(known, mender->halves, (size = end_for(*known, bare, length)));
    if (!size && !mender->newlines_to_come) {
        return line;
    }
    mender->newlines_to_come -= !size;
    Text whole = {.arena = scratch};
    if (half) {
        text_add_bytes(&whole, half->text);
        *half = mender->halves.items[--mender->halves.count];
    }
    text_add_bytes(&whole, bytes_from(bare, bare.size - size));
    keep_half(mender, &whole, bytes_at_most(bare, bare.size - size));
    return bytes_of(text_string(&whole), whole.length);
}
