#include "shim/gather/arguments.h"

#include "core/knowledge/constants.h"
#include "shim/process/live_tables.h"
#include "shim/process/pointers.h"
#include "shim/record/record.h"
#include "shim/record/words.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    MOST_DIMENSIONS = 8,
    DESCRIPTOR_SIZE = 64, /* none is smaller */
    LONGEST_LOG = 1 << 20
};

/* cuBLASLt's attributes. */
enum {
    LAYOUT_TYPE,
    LAYOUT_ORDER,
    LAYOUT_ROWS,
    LAYOUT_COLUMNS,
    LAYOUT_LEADING,
    LAYOUT_BATCH
};

enum {
    PRODUCT_COMPUTE_TYPE = 0,
    PRODUCT_TRANSPOSES_A = 3,
    ORDER_BY_ROWS = 1
};

/* Of the very copy that was called. cuDNN's own entry points would open its parts, so those come first. */
static void *function_beside(Diagnosis *diagnosis, const Call *call, const char *name) {
    void *of_part = call->function->api == API_CUDNN ? loaded_function("libcudnn_", name) : NULL;
    const Object *object = diagnosis_object_at(diagnosis, call->binding->real);
    return of_part || !object ? of_part : object_function(object, name);
}

/* NULL if following it could crash. */
static void *descriptor_at(const uint64_t *word) {
    return word && memory_view((const void *)*word, DESCRIPTOR_SIZE).size == DESCRIPTOR_SIZE ? (void *)*word : NULL;
}

static const char *take_cudnn_words(Diagnosis *diagnosis, const Call *call) {
    void (*read)(char *, size_t) =
        (void (*)(char *, size_t))function_beside(diagnosis, call, "cudnnGetLastErrorString");
    char *text = arena_alloc(diagnosis->arena, LONGEST_CUDNN_WORDS);
    /* It aborts if the part that it needs is missing. */
    if (read && !status_means_missing_file(API_CUDNN, call->result)) {
        read(text, LONGEST_CUDNN_WORDS);
    }
    return text;
}

static const char *link_log(Diagnosis *diagnosis, const Call *call) {
    /* nvJitLinkCreate makes a handle even when it refuses an option, but not for other failures. */
    static const int of_options[] = {1, 2, 11, 16, 17};
    const uint64_t *pointer =
        ARRAY_FIND(result, of_options, *result == call->result) ? call_argument(call, "link_pointer") : NULL;
    uint64_t made = 0;
    void *link = descriptor_at(
        pointer && memory_read((const void *)*pointer, &made, sizeof made) ? &made : call_argument(call, "link"));
    int (*measure)(void *, size_t *) =
        (int (*)(void *, size_t *))function_beside(diagnosis, call, "nvJitLinkGetErrorLogSize");
    int (*read)(void *, char *) = (int (*)(void *, char *))function_beside(diagnosis, call, "nvJitLinkGetErrorLog");
    size_t size = 0;
    if (!link || !measure || !read || measure(link, &size) != 0 || size > LONGEST_LOG) {
        return "";
    }
    char *text = arena_alloc(diagnosis->arena, size + 1);
    return read(link, text) == 0 ? text : "";
}

const char *library_words(Diagnosis *diagnosis, const Call *call) {
    const char *text = "";
    if (call->function->api == API_CUDNN && record_is_ready()) {
        text = take_cudnn_words(diagnosis, call);
        if (*text) {
            cudnn_words_keep(text);
        }
    } else if (call->function->api == API_NVJITLINK) {
        text = link_log(diagnosis, call);
    } else if (call->function->api == API_NCCL) {
        const char *(*read)(void *) = (const char *(*)(void *))function_beside(diagnosis, call, "ncclGetLastError");
        text = read ? text_of_bytes(diagnosis->arena, memory_text(read(NULL), LONGEST_LOG)) : "";
    }
    text = text_trim(diagnosis->arena, text);
    return *text ? text : NULL;
}

static GivenValue list_of(Arena *arena, const char *name, const void *address, int64_t count, bool is_wide) {
    GivenValue list = {name, INT64_MAX, NULL};
    StringList items = {0};
    for (int64_t i = 0; i < MIN(count, MOST_DIMENSIONS); i++) {
        int64_t wide = 0;
        int32_t narrow = 0;
        if (is_wide ? memory_read((const int64_t *)address + i, &wide, sizeof wide)
                    : memory_read((const int32_t *)address + i, &narrow, sizeof narrow)) {
            list.value = MIN(list.value, wide + narrow);
            LIST_PUSH(arena, &items, text_format(arena, "%" PRId64, wide + narrow));
        }
    }
    list.text = text_format(arena, "[%s]", text_join(arena, items, ", "));
    return list;
}

static void add_tensor(Diagnosis *diagnosis, const Call *call, const char *name, Given *given) {
    typedef int Describe(void *descriptor, int room, int *type, int *first, int *second, int *third);
    Arena *arena = diagnosis->arena;
    bool is_filter = text_matches("wDesc dwDesc", name);
    Describe *describe = (Describe *)function_beside(
        diagnosis, call, is_filter ? "cudnnGetFilterNdDescriptor" : "cudnnGetTensorNdDescriptor");
    void *descriptor = descriptor_at(call_argument(call, name));
    int type = 0;
    int format = 0;
    int count = 0;
    int sizes[MOST_DIMENSIONS] = {0};
    int strides[MOST_DIMENSIONS] = {0};
    if (!describe || !descriptor) {
        return;
    }
    if ((is_filter ? describe(descriptor, MOST_DIMENSIONS, &type, &format, &count, sizes)
                   : describe(descriptor, MOST_DIMENSIONS, &type, &count, sizes, strides)) != 0) {
        take_cudnn_words(diagnosis, call); /* that reason is not for the program */
        return;
    }
    LIST_PUSH(arena, &given->tensors,
              text_format(arena, "%.*s: %s %s%s%s", (int)(strlen(name) - strlen("Desc")), name,
                          constant_text(arena, "dataType", type), list_of(arena, name, sizes, count, false).text,
                          is_filter ? "" : ", strides ",
                          is_filter ? "" : list_of(arena, name, strides, count, false).text));
}

typedef int ReadAttribute(void *descriptor, int attribute, void *out, size_t size, size_t *written);

/* -1 if it cannot be read. */
static int64_t attribute_of(ReadAttribute *read, void *descriptor, int attribute, size_t size) {
    int64_t value = 0;
    size_t written = 0;
    return read && descriptor && read(descriptor, attribute, &value, size, &written) == 0 ? value : -1;
}

static int64_t product_attribute(Diagnosis *diagnosis, const Call *call, int attribute) {
    return attribute_of((ReadAttribute *)function_beside(diagnosis, call, "cublasLtMatmulDescGetAttribute"),
                        descriptor_at(call_argument(call, "computeDesc")), attribute, sizeof(int32_t));
}

static void add_matrix(Diagnosis *diagnosis, const Call *call, const char *name, Given *given) {
    ReadAttribute *read = (ReadAttribute *)function_beside(diagnosis, call, "cublasLtMatrixLayoutGetAttribute");
    void *layout = descriptor_at(call_argument(call, name));
    int64_t operation = name[0] <= 'B' ? product_attribute(diagnosis, call, PRODUCT_TRANSPOSES_A + name[0] - 'A') : 0;
    int64_t order = attribute_of(read, layout, LAYOUT_ORDER, sizeof(int32_t));
    /* Tiled orders have other rules. */
    if (operation >= 0 && (order == 0 || order == ORDER_BY_ROWS)) {
        LIST_PUSH(diagnosis->arena, &given->matrices,
                  (GivenMatrix){name[0], attribute_of(read, layout, LAYOUT_ROWS, sizeof(int64_t)),
                                attribute_of(read, layout, LAYOUT_COLUMNS, sizeof(int64_t)),
                                attribute_of(read, layout, LAYOUT_LEADING, sizeof(int64_t)),
                                attribute_of(read, layout, LAYOUT_TYPE, sizeof(int32_t)),
                                attribute_of(read, layout, LAYOUT_BATCH, sizeof(int32_t)), operation > 0,
                                order == ORDER_BY_ROWS});
    }
}

static void add_value(Arena *arena, const char *name, int64_t value, Given *given) {
    LIST_PUSH(arena, &given->values, (GivenValue){name, value, constant_text(arena, name, value)});
}

Given call_given(Diagnosis *diagnosis, const Call *call) {
    Arena *arena = diagnosis->arena;
    Given given = {0};
    StringList names = text_split(arena, call_parameters(call->function->name), " ");
    bool has_wide_sizes = text_matches("*64 cufftXtMakePlanMany", call->function->name);
    const uint64_t *rank = call_argument(call, "rank");
    for (size_t i = 0; call->details.arguments && i < names.count; i++) {
        const char *name = names.items[i];
        uint64_t word = call->details.arguments[i];
        if (strcmp(name, "computeDesc") == 0) {
            int64_t type = product_attribute(diagnosis, call, PRODUCT_COMPUTE_TYPE);
            if (type >= 0) {
                add_value(arena, "computeType", type, &given);
            }
        } else if (text_ends_with(name, "Desc")) {
            add_tensor(diagnosis, call, name, &given);
        } else if (text_ends_with(name, "layout")) {
            add_matrix(diagnosis, call, name, &given);
        } else if (text_ends_with(name, "[]")) {
            const char *stem = text_split(arena, name, "[").items[0];
            LIST_PUSH(arena, &given.values, list_of(arena, stem, (const void *)word, (int)*rank, has_wide_sizes));
        } else if (!text_matches("_ link *_pointer", name)) {
            bool is_wide = has_wide_sizes && text_matches("[mnk] ld? batch*", name);
            add_value(arena, name, is_wide ? (int64_t)word : (int32_t)word, &given);
        }
    }
    return given;
}
