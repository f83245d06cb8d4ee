#include "core/knowledge/collectives.h"

#include "core/base/text.h"

static const struct ItemType {
    const char *name;
    unsigned size;
} types[] = {{"int8", 1},    {"uint8", 1},   {"int32", 4},   {"uint32", 4},   {"int64", 8},    {"uint64", 8},
             {"float16", 2}, {"float32", 4}, {"float64", 8}, {"bfloat16", 2}, {"fp8_e4m3", 1}, {"fp8_e5m2", 1}};

const char *collective_name(unsigned kind) {
    static const char *const names[COLLECTIVE_KIND_COUNT] = {"all-reduce", "all-gather", "reduce-scatter", "all-to-all",
                                                             "broadcast",  "reduce",     "gather",         "scatter"};
    return kind < COUNT_OF(names) ? names[kind] : "collective";
}

bool collective_reduces(const char *name) {
    return text_has_word("all-reduce reduce-scatter reduce", name);
}

const char *nccl_type_name(unsigned type) {
    return type < COUNT_OF(types) ? types[type].name : "items";
}

unsigned nccl_type_size(const char *name) {
    const struct ItemType *known = ARRAY_FIND(type, types, strcmp(type->name, name) == 0);
    return known ? known->size : 0;
}
