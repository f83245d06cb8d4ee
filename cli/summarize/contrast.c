#include "cli/summarize/contrast.h"

enum {
    MOST_VALUES = 3,
    /* A launcher kills the other ranks when one fails, so a few like the failing ones may not have got that far. */
    TOLERATED_ONE_IN = 4
};

typedef struct {
    StringList theirs; /* the values that the cause's processes have; empty if they are many, or one is unknown */
    size_t others;     /* the other processes of which the trait is known */
    size_t others_alike;
    StringList instead; /* the values that only the others have; empty if they are many */
} Comparison;

static Comparison compare(const Census *census, const Cause *cause, size_t trait) {
    Comparison comparison = {0};
    FOR_EACH (process, cause->processes) {
        const Value *value = (*process)->traits[trait];
        if (!value || comparison.theirs.count > MOST_VALUES) {
            return (Comparison){0};
        }
        strings_add_once(census->arena, &comparison.theirs, value->text);
    }
    FOR_EACH (value, census->values[trait]) {
        comparison.others += (*value)->processes;
        if (strings_contain(comparison.theirs, (*value)->text)) {
            comparison.others_alike += (*value)->processes;
        } else if (census->values[trait].count <= comparison.theirs.count + MOST_VALUES) {
            LIST_PUSH(census->arena, &comparison.instead, (*value)->text);
        }
    }
    comparison.others -= cause->processes.count;
    comparison.others_alike -= cause->processes.count;
    return comparison;
}

/* Values that each process has to itself are no pattern. */
static bool stands_out(const Comparison *comparison, size_t processes) {
    size_t values = comparison->theirs.count;
    return (values == 1 || (values <= MOST_VALUES && 2 * values <= processes)) &&
           comparison->others_alike * TOLERATED_ONE_IN <= comparison->others;
}

static const char *sentence(Arena *arena, const char *title, const Comparison *comparison) {
    Text text = {.arena = arena};
    size_t unlike = comparison->others - comparison->others_alike;
    text_add(&text, "%s %s; ", title, text_series(arena, comparison->theirs, "or"));
    if (comparison->others_alike) {
        text_add(&text, "%zu of the %zu others have ", unlike, comparison->others);
    } else if (unlike == 1) {
        text_add(&text, "the other has ");
    } else {
        text_add(&text, "the %zu others have ", unlike);
    }
    text_add(&text, "%s", comparison->instead.count ? text_series(arena, comparison->instead, "or") : "another");
    return text_string(&text);
}

StringList contrast_of(const Census *census, const Cause *cause) {
#define X(key, title) title,
    static const char *const titles[TRAIT_COUNT] = {TRAITS(X)};
#undef X
    Arena *arena = census->arena;
    StringList sentences = {0};
    bool compared = false;
    for (size_t trait = 0; trait < TRAIT_COUNT; trait++) {
        Comparison comparison = compare(census, cause, trait);
        compared |= comparison.others > 0;
        if (comparison.others && stands_out(&comparison, cause->processes.count)) {
            LIST_PUSH(arena, &sentences, sentence(arena, titles[trait], &comparison));
        }
    }
    if (compared && !sentences.count) {
        LIST_PUSH(arena, &sentences, "nothing that the logs show of the GPU, the driver, the kernel or the system");
    }
    return sentences;
}
