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
    bool some_left_out; /* of the others, for an error of their own */
} Comparison;

static Comparison compare_with(const Census *census, const Cause *cause, size_t trait, bool only_healthy) {
    Comparison comparison = {0};
    size_t own = 0;
    FOR_EACH (process, cause->processes) {
        const Value *value = (*process)->traits[trait];
        if (!value || comparison.theirs.count > MOST_VALUES) {
            return (Comparison){0};
        }
        strings_add_once(census->arena, &comparison.theirs, value->text);
        own += !(only_healthy && (*process)->failed);
    }
    FOR_EACH (value, census->values[trait]) {
        size_t processes = (*value)->processes - (only_healthy ? (*value)->failed : 0);
        comparison.others += processes;
        if (strings_contain(comparison.theirs, (*value)->text)) {
            comparison.others_alike += processes;
        } else if (processes && census->values[trait].count <= comparison.theirs.count + MOST_VALUES) {
            LIST_PUSH(census->arena, &comparison.instead, (*value)->text);
        }
    }
    comparison.others -= own;
    comparison.others_alike -= own;
    return comparison;
}

/* One bad driver or image often shows as two causes, and each would hide what sets the other apart. */
static Comparison compare(const Census *census, const Cause *cause, size_t trait) {
    Comparison all = compare_with(census, cause, trait, false);
    Comparison healthy = compare_with(census, cause, trait, true);
    healthy.some_left_out = healthy.others < all.others;
    return healthy.others ? healthy : all;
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
    const char *which = comparison->some_left_out ? " without an error" : "";
    text_add(&text, "%s %s; ", title, text_series(arena, comparison->theirs, "or"));
    if (comparison->others_alike) {
        text_add(&text, "%zu of the %zu others%s have ", unlike, comparison->others, which);
    } else if (unlike == 1) {
        text_add(&text, "the other%s has ", which);
    } else {
        text_add(&text, "the %zu others%s have ", unlike, which);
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
